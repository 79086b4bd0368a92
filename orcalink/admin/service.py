"""Installs, shows, restarts and removes the service that starts a part at login."""

import asyncio
import getpass
import os
import re
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from host_agent.system.processes import end_leftovers
from orcalink.admin import layout, systems
from orcalink.admin.service_start import ServiceStart
from orcalink.admin.systems import Command, Service
from orcalink.errors import StartError
from orcalink.local_control import ask_host
from orcalink.monitoring.settings import MonitoringSettings
from orcalink.process import announce
from orcalink.settings import tables
from orcalink.settings.file import SettingsFile
from orcalink.setup.checks import in_use
from relay.private import write_private

TABLES = {  # that each part reads
    "up": ("gateway", "channels", "people", "host", "monitoring"),
    "gateway": ("gateway", "channels", "people", "monitoring"),
    "host": ("host", "monitoring"),
    "relay": ("relay", "monitoring"),
}
# A service starts with almost nothing. These find programs, files, the network and the screen.
SURROUNDINGS = re.compile(
    r"PATH|SHELL|LANG|XDG_(CONFIG|DATA|CACHE|STATE)_HOME|CLAUDE_CONFIG_DIR|CODEX_HOME"
    r"|(?i:(HTTPS?|ALL|NO)_PROXY)|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS"
    r"|(WAYLAND_)?DISPLAY|XAUTHORITY"
)
MODEL_ACCESS = re.compile(r"\w+_(API_KEY|AUTH_TOKEN|OAUTH_TOKEN|BASE_URL)")
COMMAND_SECONDS = 120  # a stop waits for the service to end


def install(file: SettingsFile, part: str) -> None:
    """Saves this terminal's surroundings, and has the system start the part with them."""
    _check_settings(file, part)
    service, saved = _service(file, part), _launch_file(file, part)
    if why := _failure(service.probe):
        raise StartError(f"No service can be installed here ({why}). {service.otherwise}")
    launch = ServiceStart(
        arguments=[part, *(["--config", str(file.path)] if file.path.exists() else [])],
        folder=Path.cwd(),  # the project, where the settings name none
        variables=_variables(file, part, os.environ),
        log=None if service.journal else saved.with_suffix(".log"),
    )
    _stop(service)
    try:
        write_private(saved, launch.model_dump_json().encode())
        write_private(service.file, service.content)
    except OSError as error:
        raise StartError(f"Cannot write {error.filename}: {error.strerror}.") from None
    for command in service.start:
        if why := _failure(command):
            raise StartError(f"{service.file} is written, but did not start ({why}).")
    announce(f"Installed {service.file}. Check it with: orcalink service status {part}")
    announce(f"It has your present {', '.join(launch.variables)}. Install again when they change.")
    left = sorted(filter(MODEL_ACCESS.fullmatch, os.environ.keys() - launch.variables.keys()))
    if left and "host" in TABLES[part]:
        announce(
            f"It does not have {', '.join(left)}. If a harness needs one, add to its table "
            f'env = {{ {left[0]} = "${{{left[0]}}}" }} and install again.'
        )
    announce(service.caveat)


def status(file: SettingsFile, part: str | None) -> None:
    """Reports on the service of one part, or else on all that are installed."""
    services = {each: _service(file, each) for each in ([part] if part else TABLES)}
    installed = {each: service for each, service in services.items() if service.file.exists()}
    if not installed:
        raise StartError(f"Not installed. Run: orcalink service install {part or '|'.join(TABLES)}")
    failing = []
    for each, service in installed.items():
        report = _run(service.status)
        announce(report.stdout.strip())
        announce(f"Its log: {service.journal or _launch_file(file, each).with_suffix('.log')}")
        failing += [each] if report.returncode else []
    if failing:
        raise StartError(f"Not running: {', '.join(failing)}. The log says why.")


def restart(file: SettingsFile, part: str) -> None:
    """Into the installed version and the present settings. A host's turns go on meanwhile."""
    _check_settings(file, part)
    service, folder = _service(file, part), tables.data_dir(file) / "host"
    if part in systems.RUN_AGENTS:
        _spare_agents(service)
        if sys.platform != "win32" and in_use(folder) and asyncio.run(_restart_host(folder)):
            announce("Restarted. Running turns have gone on.")
            return
    if not service.file.exists():
        raise StartError(f"Not installed. Run: orcalink service install {part}")
    if why := [_failure(command) for command in service.restart][-1]:
        raise StartError(f"It did not restart ({why}).")
    announce(f"Restarted. Check it with: orcalink service status {part}")


async def _restart_host(folder: Path) -> bool:
    """Has it restart itself, as a service or in a terminal. False if it is too old for that."""
    if not (started := (await ask_host(folder, "status")).started):
        return False
    state = await ask_host(folder, "restart")
    while state.started == started:
        state = await ask_host(folder, "status")
    return True


def _spare_agents(service: Service) -> None:
    """Brings an installed unit up to date, if it would have systemd end them with the host."""
    old, new = systems.ENDS_ALL.encode(), systems.SPARES_AGENTS.encode()
    if service.file.exists() and old in (content := service.file.read_bytes()):
        write_private(service.file, content.replace(old, new))
        _run(systems.RELOAD_UNITS)


def uninstall(file: SettingsFile, part: str) -> None:
    service = _service(file, part)
    if not service.file.exists():
        announce(f"No {part} service is installed.")
        return
    why = _stop(service)
    if part in systems.RUN_AGENTS and not in_use(folder := tables.data_dir(file) / "host"):
        end_leftovers(folder)  # of a host that was down, and so could not end them
    service.file.unlink()
    _launch_file(file, part).unlink(missing_ok=True)
    announce(f"Removed {service.file}. Your settings and data stay.")
    if why:
        announce(f"It may still be running ({why}).")


def _check_settings(file: SettingsFile, part: str) -> None:
    """Reads the part's settings now, so that a fault shows in the terminal and not in a log."""
    from orcalink.run_gateway import GatewayConfig
    from orcalink.run_host import UNPAIRED, HostConfig
    from orcalink.run_up import owner_of

    match part:
        case "up":
            owner_of(file, GatewayConfig.read(file), HostConfig.read(file))
        case "gateway":
            GatewayConfig.read(file)
        case "relay":
            file.load(tables.RelaySettings, "relay")
            MonitoringSettings.read(file)
        case "host" if not HostConfig.read(file).pairing_file.exists():
            raise StartError(UNPAIRED)


def _variables(file: SettingsFile, part: str, environment: Mapping[str, str]) -> dict[str, str]:
    read = file.variables("data_dir", *TABLES[part])
    wanted = (name for name in environment if name in read or SURROUNDINGS.fullmatch(name))
    return {name: environment[name] for name in sorted(wanted)}


def _launch_file(file: SettingsFile, part: str) -> Path:
    """Where a service's surroundings are saved: in a folder that agents are kept out of."""
    folder = tables.data_dir(file) / ("gateway" if part == "up" else part)
    return folder / layout.SERVICE / f"{part}.json"


def _service(file: SettingsFile, part: str) -> Service:
    saved = _launch_file(file, part)
    arguments = "-P", "-m", "orcalink.care.launch", str(saved)
    if sys.platform == "win32":
        windowless = str(Path(sys.executable).with_name("pythonw.exe"))
        return systems.logon_task(part, (windowless, *arguments), saved.parent, getpass.getuser())
    if sys.platform == "darwin":
        return systems.launchd(part, (sys.executable, *arguments), Path.home(), os.getuid())
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return systems.systemd(part, (sys.executable, *arguments), config_home)


def _stop(service: Service) -> str:
    """Stops it, and returns why the last step failed, if it did."""
    return [_failure(command) for command in service.stop][-1]


def _failure(command: Command) -> str:
    report = _run(command)
    return f"{' '.join(command)}: {report.stdout.strip()}" if report.returncode else ""


def _run(command: Command) -> subprocess.CompletedProcess[str]:
    try:
        return subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=COMMAND_SECONDS,
        )
    except OSError as error:
        return subprocess.CompletedProcess(command, 1, error.strerror)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, f"no answer in {COMMAND_SECONDS} s")
