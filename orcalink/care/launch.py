"""What a service runs: it takes on the surroundings that were saved for it, and starts a part.

The variables are in a private file under `data_dir`, so no system's own files hold a secret.
"""

import os
import sys
from pathlib import Path

from orcalink.admin.service_start import ServiceStart


def main(file: Path) -> None:
    launch = ServiceStart.model_validate_json(file.read_bytes())
    if launch.log:
        if launch.log.exists():
            launch.log.replace(launch.log.with_suffix(".old"))
        sys.stdout = sys.stderr = launch.log.open("w", buffering=1, encoding="utf-8")
    os.environ.update(launch.variables)
    os.chdir(launch.folder)
    from orcalink.cli import app  # not before: defaults follow the environment

    app(launch.arguments, prog_name="orcalink")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
