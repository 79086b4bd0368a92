"""`orcalink pair`: a new workstation gets its settings, and only then spends its invite."""

import asyncio
from collections.abc import Mapping, Sequence
from pathlib import Path

from tomlkit import TOMLDocument

from host_agent.settings import HostSettings
from orcalink.process import announce, claim
from orcalink.run_host import HostConfig, join
from orcalink.settings.file import SettingsFile
from orcalink.setup import checks, projects
from orcalink.setup.editing import command_line, document_at, save, table_in
from relay.invite import Invite

NO_AGENT = "No coding agent is ready. Until one is logged in, each message is a shell command."


def describe_workstation(
    document: TOMLDocument, name: str, folders: Sequence[str], environment: Mapping[str, str]
) -> None:
    """Fills in `[host]`: asks for the projects, and finds the harnesses."""
    chosen, settings = projects.gather(folders), HostSettings()
    announce("\nLooking for coding agents…")
    found = asyncio.run(checks.check_harnesses(settings, environment))
    for harness, finding in found.items():
        checks.show(harness, [finding])
    host = table_in(document, "host")
    host["name"] = name.strip() or settings.name
    if ready := [harness for harness, finding in found.items() if finding.level == "ok"]:
        host["harness"] = ready[0]
    else:
        announce(NO_AGENT)
    projects.put(document, chosen)


def write_settings(
    path: Path, name: str, folders: Sequence[str], environment: Mapping[str, str]
) -> None:
    """Writes the settings. A file that is there changes only as far as the flags say."""
    if path.exists():
        if not (name or folders):
            return
        file = SettingsFile.read(path, environment)
        served = HostConfig.read(file).settings.projects
        document = document_at(path)
        if name:
            table_in(document, "host")["name"] = name.strip()
        if folders:
            # The same flags come again when a first invite was refused.
            listed = {(key, served[key].path.resolve()) for key in file.written("host", "projects")}
            chosen = projects.gather(folders).items()
            projects.put(document, dict(each for each in chosen if each not in listed))
    else:
        describe_workstation(document := TOMLDocument(), name, folders, environment)
    save(document, path)
    announce(f"Wrote {path}")


async def run_pair(config: HostConfig, invite: Invite) -> None:
    with claim(config.folder):
        pairing = await join(config, invite)
        pairing.save(config.pairing_file)
    start = command_line("host", config.settings_file)
    announce(f"{config.settings.name} now serves {pairing.owner}. Start it with: {start}")
