"""How each operating system is told to start a command at login. Pure.

Only systemd's has been checked with the real tool. The other two have never been run.
"""

import plistlib
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.sax.saxutils import escape

Command = Sequence[str]


@dataclass(frozen=True)
class Service:
    file: Path
    content: bytes
    probe: Command  # fails where this user can have no such service
    otherwise: str  # what to do then
    start: Sequence[Command]
    stop: Sequence[Command]  # each fails harmlessly if there is nothing to stop
    restart: Sequence[Command]
    status: Command
    journal: str = ""  # the command that shows its output, if the system keeps that
    caveat: str = "It runs only while you are logged in."


UNIT = """\
[Unit]
Description=Orcalink {part}
StartLimitIntervalSec=0

[Service]
# The colon keeps systemd from reading a dollar sign as a variable.
ExecStart=:{command}
Restart=on-failure
RestartSec=5
{killing}

[Install]
WantedBy=default.target
"""
ENDS_ALL = """\
# Only Orcalink is told to stop, so that it can report its turns as interrupted.
KillMode=mixed"""
SPARES_AGENTS = """\
# Agents outlast a crash and a restart. When Orcalink is told to stop, it ends them itself.
KillMode=process
RestartKillSignal=SIGKILL"""
RUN_AGENTS = ("up", "host")  # the parts that do
RELOAD_UNITS = ("systemctl", "--user", "daemon-reload")
_UNIT_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"})


def systemd(part: str, command: Command, config_home: Path) -> Service:
    name, control = f"orcalink-{part}.service", ("systemctl", "--user")
    line = " ".join(f'"{word.translate(_UNIT_ESCAPES)}"' for word in command)
    killing = SPARES_AGENTS if part in RUN_AGENTS else ENDS_ALL
    return Service(
        config_home / "systemd" / "user" / name,
        UNIT.format(part=part, command=line, killing=killing).encode(),
        probe=(*control, "show-environment"),
        otherwise=(
            "That needs systemd and a login of this user's own, which a container, su and sudo "
            f"lack. Log in as this user, or have your own supervisor run `orcalink {part}`."
        ),
        start=[
            RELOAD_UNITS,
            (*control, "enable", name),
            (*control, "restart", name),
        ],
        stop=[(*control, "disable", "--now", name)],
        restart=[(*control, "restart", name)],
        status=(*control, "status", "--no-pager", name),
        journal=f"journalctl --user -u {name}",
        caveat="To start it at boot and keep it after you log out, run: loginctl enable-linger",
    )


def launchd(part: str, command: Command, home: Path, uid: int) -> Service:
    label, domain = f"orcalink.{part}", f"gui/{uid}"
    file = home / "Library" / "LaunchAgents" / f"{label}.plist"
    agent = {
        "Label": label,
        "ProgramArguments": list(command),
        "RunAtLoad": True,
        "KeepAlive": {"SuccessfulExit": False},
        "ProcessType": "Interactive",  # or builds would be throttled
    }
    return Service(
        file,
        plistlib.dumps(agent),
        probe=("launchctl", "print", domain),
        otherwise="That needs this user to be logged in at the Mac's screen. Log in there first.",
        start=[("launchctl", "bootstrap", domain, str(file))],
        stop=[("launchctl", "bootout", f"{domain}/{label}")],
        restart=[("launchctl", "kickstart", "-k", f"{domain}/{label}")],
        status=("launchctl", "list", label),
    )


# By default a task is ended on battery, and after three days.
TASK = """\
<?xml version="1.0" encoding="UTF-16"?>
<Task version="1.2" xmlns="http://schemas.microsoft.com/windows/2004/02/mit/task">
  <Triggers><LogonTrigger><UserId>{user}</UserId></LogonTrigger></Triggers>
  <Principals><Principal id="Owner">
    <UserId>{user}</UserId><LogonType>InteractiveToken</LogonType>
  </Principal></Principals>
  <Settings>
    <DisallowStartIfOnBatteries>false</DisallowStartIfOnBatteries>
    <StopIfGoingOnBatteries>false</StopIfGoingOnBatteries>
    <ExecutionTimeLimit>PT0S</ExecutionTimeLimit>
    <Priority>5</Priority>
    <RestartOnFailure><Interval>PT1M</Interval><Count>255</Count></RestartOnFailure>
  </Settings>
  <Actions Context="Owner"><Exec>
    <Command>"{program}"</Command><Arguments>{arguments}</Arguments>
  </Exec></Actions>
</Task>
"""


def logon_task(part: str, command: Command, folder: Path, user: str) -> Service:
    file, task = folder / f"{part}.xml", ("/TN", f"Orcalink {part}")
    arguments = escape(subprocess.list2cmdline(command[1:]))
    text = TASK.format(user=escape(user), program=escape(command[0]), arguments=arguments)
    return Service(
        file,
        text.encode("utf-16"),
        probe=("schtasks", "/Query"),
        otherwise=f"That needs the Task Scheduler. Without it, run `orcalink {part}` yourself.",
        start=[
            ("schtasks", "/Create", *task, "/XML", str(file), "/F"),
            ("schtasks", "/Run", *task),
        ],
        stop=[("schtasks", "/End", *task), ("schtasks", "/Delete", *task, "/F")],
        restart=[("schtasks", "/End", *task), ("schtasks", "/Run", *task)],
        status=("schtasks", "/Query", *task, "/FO", "LIST"),
    )
