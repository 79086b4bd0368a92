"""`orcalink doctor`: one line for each thing that has to work, with the fix for each failure."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from channels.protocol import Finding
from host_agent.errors import HostError
from orcalink.admin.layout import STORES
from orcalink.errors import StartError
from orcalink.monitoring.settings import MonitoringSettings
from orcalink.process import announce
from orcalink.run_gateway import GatewayConfig
from orcalink.run_host import HostConfig
from orcalink.settings.file import SettingsFile
from orcalink.settings.tables import RelaySettings, data_dir
from orcalink.setup import checks, connectivity
from relay.errors import LinkError
from storage.migrate import StoreError

NO_AGENT = "No coding agent is ready. Log in to one, or install Claude Code, Codex or Pi."
NO_ADMIN = "No admin has an account in the settings. Run `orcalink init`, or add one to [people]."


class Report:
    failures = 0

    def add(self, subject: str, *findings: Finding) -> None:
        self.failures += sum(finding.level == "fail" for finding in findings)
        checks.show(subject, findings)

    @contextmanager
    def trying(self, subject: str) -> Iterator[None]:
        """An error that names its remedy is one more line, and the other checks go on."""
        try:
            yield
        except (StartError, HostError, LinkError, StoreError) as error:
            self.add(subject, *(Finding("fail", line) for line in str(error).splitlines()))


async def run_doctor(file: SettingsFile) -> None:
    """Checks the parts that the file sets up. With none, that is what `orcalink up` would run."""
    report, folder = Report(), data_dir(file) / "host"
    if file.path.exists():
        report.add("settings", Finding("ok", f"Read {file.path}"))
    else:
        report.add("settings", Finding("note", "There is no file. `orcalink init` writes one."))
    gateway = bool(file.tables.keys() & {"gateway", "channels", "people"})
    host = "host" in file.tables or (folder / "pairing.json").exists()
    if "relay" in file.tables:
        with report.trying("settings"):
            file.load(RelaySettings, "relay")
            MonitoringSettings.read(file)
    elif not (gateway or host):
        gateway = host = True
    secrets = set[str]()
    if gateway:
        with report.trying("settings"):
            config = GatewayConfig.read(file)
            secrets.update(config.secrets)
            await _check_gateway(report, config)
    if host or checks.in_use(folder):
        with report.trying("settings"):
            await _check_host(report, HostConfig.read(file), secrets, own_gateway=gateway)
    if report.failures:
        raise StartError(f"{report.failures} to mend. Then run this again.")
    announce("Nothing to mend.")


async def _check_gateway(report: Report, config: GatewayConfig) -> None:
    # One in a container or under another user has another folder, but the same address.
    health = await connectivity.health_of(config.settings)
    running = health is not None or checks.in_use(config.folder)
    if health:
        troubled = [f"{name} is failing. Its log has the cause." for name in health.failing]
        findings = [Finding("fail", f"It is running, but {each}") for each in troubled]
        well = "It is standing by." if health.standby else "It is running, and receiving."
        report.add("gateway", *findings or [Finding("ok", well)])
    elif running:
        why = f"It is running, but silent at {config.settings.listen}. Restart it."
        report.add("gateway", Finding("fail", why))
    else:
        report.add("gateway", Finding("note", "It is not running."))
    running |= await _check_store(report, config)
    if config.settings.relay_url:
        report.add("relay", await connectivity.check_relay(config.settings.relay_url))
    for name, choice in config.channels.items():
        if running and choice.kind.setup.exclusive:
            report.add(name, Finding("note", "The running gateway holds it: see its line above."))
        else:
            around = checks.surroundings(config.folder, name)
            report.add(name, *await checks.check_channel(choice, around))
    if not any(person.role == "admin" and person.accounts for person in config.people.values()):
        report.add("people", Finding("fail", NO_ADMIN))


async def _check_store(report: Report, config: GatewayConfig) -> bool:
    """Returns whether it shows a gateway to be active, perhaps on another machine."""
    if not (url := config.settings.database_url):
        report.add("store", await asyncio.to_thread(checks.check_sqlite, config.sqlite))
        return False
    from storage.postgres.leader_lock import is_held  # and with it psycopg

    with report.trying("store"):
        config.refuse_unmoved()
        held = await asyncio.to_thread(is_held, url.get_secret_value())
        who = "a gateway is active on it" if held else "no gateway is active on it"
        report.add("store", Finding("ok", f"PostgreSQL answers, and {who}."))
        return held
    return False


async def _check_host(
    report: Report, config: HostConfig, secrets: set[str], *, own_gateway: bool
) -> None:
    if not own_gateway or config.pairing_file.exists() or checks.in_use(config.folder):
        with report.trying("link"):
            report.add("link", await connectivity.check_link(config))
    store = config.folder / STORES["host"]
    report.add("host store", await asyncio.to_thread(checks.check_sqlite, store))
    environment = config.environment(secrets)
    with report.trying("harnesses"):
        found = await checks.check_harnesses(config.settings, environment)
        for name, finding in found.items():
            report.add(name, finding)
        if not config.settings.harness and all(each.level == "note" for each in found.values()):
            report.add("harnesses", Finding("fail", NO_AGENT))
    report.add("git", await asyncio.to_thread(checks.check_git, environment))
    for name, project in config.settings.projects.items():
        report.add(f"project {name}", checks.check_project(project.path))
    async for subject, finding in checks.check_features(config.settings, environment):
        report.add(subject, finding)
