"""`python -m bench [NAME...]` prints each figure beside its baseline, and exits 1 on a miss."""

import argparse
import asyncio
import tempfile
from importlib import import_module
from pathlib import Path

USUAL = (
    "turn",
    "first",
    "large",
    "chats",
    "idle",
    "sandbox",
    "relay",
    "sharing",
    "fleet",
    "history",
    "standby",
)
ON_REQUEST = ("soak",)


def main() -> int:
    known = (*USUAL, *ON_REQUEST)
    parser = argparse.ArgumentParser("python -m bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names or USUAL
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no {unknown[0]}; choose from {', '.join(known)}")
    missed = False
    for name in names:
        with tempfile.TemporaryDirectory(prefix=f"orcalink-{name}-") as folder:
            for figure in asyncio.run(import_module(f"bench.{name}").measure(Path(folder))):
                print(figure, flush=True)
                missed |= figure.missed
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
