"""`orcalink service`, with a stand-in for systemctl so that no real service is touched."""

import plistlib
import shlex
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import aiohttp
import pytest

from orcalink.admin import systems
from tests.support.deployment import ORCALINK
from tests.support.programs import program
from tests.support.waiting import free_port, until

ODD = "a \"b\" 'c' 100%h $HOME \\n & <注>"
TOKEN = f"invented {ODD}\nsecond line"
SYSTEMCTL = """#!/bin/sh
echo "$*" >> "$HOME/calls"
[ "$2" != "$FAILS" ] || { echo "Failed to connect to bus"; exit 1; }
"""


class User:
    def __init__(self, folder):
        self.home, tools = folder / ODD, folder / "bin"
        for each in (self.home, tools):
            each.mkdir()
        (tools / "systemctl").write_text(SYSTEMCTL)
        (tools / "systemctl").chmod(0o700)
        self.listen = f"127.0.0.1:{free_port()}"
        self.config = self.home / "orcalink.toml"
        self.config.write_text(
            f'[relay]\nlisten = "{self.listen}"\ngateways.team = "${{RELAY_TOKEN}}"\n'
            "[host]\nname = 'laptop'"
        )
        self.units = self.home / ".config/systemd/user"
        self.environment = {"HOME": str(self.home), "PATH": str(tools), "RELAY_TOKEN": TOKEN}

    def run(self, *arguments, **variables):
        command = [ORCALINK, "service", *arguments, "--config", self.config]
        environment = self.environment | variables
        done = subprocess.run(command, env=environment, cwd=self.home, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    def holding(self, text):
        files = (path for path in self.home.rglob("*") if path.is_file())
        return [path for path in files if text in path.read_text()]


@pytest.fixture
def user(tmp_path):
    return User(tmp_path)


@pytest.mark.slow
async def test_the_unit_s_command_runs_the_part_in_a_bare_environment(user):
    code, said = user.run("install", "Relay", UNRELATED="left behind")
    assert code == 0 and "enable-linger" in said and "invented" not in said
    assert "--user restart orcalink-relay.service" in (user.home / "calls").read_text()
    [saved] = user.holding("invented")
    assert saved.stat().st_mode & 0o077 == 0 and user.environment["PATH"] in saved.read_text()
    assert not user.holding("left behind")

    line = (user.units / "orcalink-relay.service").read_text().partition("ExecStart=:")[2]
    command = shlex.split(line.partition("\n")[0].replace("%%", "%"))
    output = user.home / "output"
    with output.open("w") as log, subprocess.Popen(command, env={}, stdout=log) as service:
        try:
            await until("the relay", lambda: "listening" in output.read_text(), 60)
            async with aiohttp.request("GET", f"http://{user.listen}/healthz") as answer:
                assert answer.status == 200
        finally:
            service.terminate()
    assert service.returncode == 0

    assert user.run("status")[0] == 0
    assert "Not running: relay" in user.run("status", FAILS="status")[1]
    assert user.run("uninstall", "relay")[0] == 0
    assert not list(user.units.iterdir()) and not user.holding("invented")
    assert "Not installed" in user.run("status")[1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("part", "variables", "why"),
    [
        ("relay", {"FAILS": "show-environment"}, "Failed to connect to bus"),
        ("relay", {"PATH": "/absent"}, "needs systemd"),
        ("relay", {"RELAY_TOKEN": "short"}, "relay.gateways.team"),
        ("host", {}, "not paired"),
        ("up", {}, "host.owner"),
    ],
)
def test_what_could_not_work_is_refused_with_its_reason(user, part, variables, why):
    user.config.write_text(user.config.read_text() + "\n[people.ada]\n[people.bob]")
    code, said = user.run("install", part, **variables)
    assert code == 1 and why in said
    assert not user.units.exists() and not user.holding("invented")


@pytest.mark.slow
def test_a_restart_mends_a_unit_that_would_end_the_agents_with_their_host(user):
    assert "Not installed" in user.run("restart", "up")[1]
    user.run("install", "up")
    current = (unit := user.units / "orcalink-up.service").read_text()
    assert "KillMode=process" in current
    unit.write_text(current.replace(systems.SPARES_AGENTS, systems.ENDS_ALL))
    (user.home / "calls").unlink()
    assert user.run("restart", "up")[0] == 0
    assert unit.read_text() == current
    calls = (user.home / "calls").read_text().splitlines()
    assert calls == ["--user daemon-reload", "--user restart orcalink-up.service"]


@pytest.mark.slow
def test_a_service_gets_the_screen_and_a_model_key_that_it_lacks_is_named(user):
    code, said = user.run("install", "up", ANTHROPIC_API_KEY="sk-not-real", DISPLAY=":77")
    assert user.holding('"DISPLAY":":77"')
    assert code == 0 and "does not have ANTHROPIC_API_KEY" in said
    assert not user.holding("sk-not-real") and not user.holding("invented")


def test_systemd_reads_the_unit_as_it_was_meant(tmp_path):
    analyze = program("systemd-analyze", "systemd")
    (python := tmp_path / "my 100% $env").touch(mode=0o700)
    service = systems.systemd("host", [str(python), ODD], tmp_path)
    (unit := tmp_path / service.file.name).write_bytes(service.content)

    def verify(**variables):
        scratch = {"HOME": str(tmp_path), "XDG_RUNTIME_DIR": str(tmp_path)} | variables
        done = subprocess.run([analyze, "--user", "verify", unit], env=scratch, capture_output=True)
        return done.returncode, (done.stdout + done.stderr).decode()

    code, said = verify()
    assert code == 0 and unit.name not in said
    understood = verify(SYSTEMD_LOG_LEVEL="debug")[1].partition("Command Line: ")[2]
    words = shlex.split(understood.partition("\n")[0].replace("\\$", "$"))
    assert words == [str(python), ODD]


def test_the_launchd_agent_and_the_logon_task_hold_odd_paths_whole():
    agent = systems.launchd("host", ["/my python", ODD], Path("/Users/ada"), 501)
    assert plistlib.loads(agent.content)["ProgramArguments"] == ["/my python", ODD]

    command = ["C:\\R & D\\pythonw.exe", "-m", "C:\\R & D\\注.json"]
    task = ElementTree.fromstring(systems.logon_task("host", command, Path(), "ada").content)
    assert task.findtext(".//{*}Command") == '"C:\\R & D\\pythonw.exe"'
    assert task.findtext(".//{*}Arguments") == '-m "C:\\R & D\\注.json"'
