"""A home folder with a project, and commands that run in bubblewrap on its layouts."""

import os
import subprocess
from dataclasses import replace

from host_agent.system.sandbox.views import Scope, Views, withheld_variables

SECRET = "s3cr3t-0f-the-user"
BWRAP = "bwrap", "--unshare-all", "--cap-drop", "ALL", "--dev", "/dev", "--proc", "/proc"


def put(folder, files):
    for name, text in files.items():
        (file := folder / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text)
        if text.startswith("#!"):
            file.chmod(0o755)


class Desk:
    def __init__(self, root):
        self.home, self.data = root / "home", root / "home/.local/share/orcalink"
        self.project = self.home / "code/shop"
        self.environment = {"HOME": str(self.home), "PATH": os.defpath, "LC_ALL": "C"}
        identity = "[user]\nname = Ada\nemail = ada@example.com\n[init]\ndefaultBranch = main\n"
        put(self.home, {".gitconfig": identity, ".ssh/id_ed25519": SECRET})
        put(self.data, {"host.db": SECRET})
        put(self.project, {"app.py": "x = 1\n"})
        self.outside("git init -q && git add -A && git commit -qm first")
        self.taken = []

    def outside(self, script, folder=None):
        """As the user, at the desk."""
        ran = self._run(["sh", "-ec", script], self.environment, folder or self.project)
        assert ran.returncode == 0, ran.stdout
        return ran.stdout

    def start(self, folder=None, **more):
        """A new session."""
        folder = folder or self.project
        self.scope = Scope(folder, self.project, self.environment, [self.data], **more)
        self.views = Views(self.data, "session")
        self.views.survey(self.scope)

    def next_turn(self, **changes):
        self.end_turn()
        self.scope = replace(self.scope, **changes)
        self.views.accept()
        self.views.survey(self.scope)

    def end_turn(self):
        self.taken += self.views.sweep(thorough=True)

    def run(self, script, layout=None, *, swept=True):
        self.views.accept()
        layout = layout or self.views.commands()
        withheld = withheld_variables(self.environment)
        environment = {k: v for k, v in self.environment.items() if k not in withheld}
        command = [*BWRAP, *layout.arguments, "--chdir", self.scope.folder, "sh", "-ec", script]
        ran = self._run(command, environment | dict(layout.environment), self.scope.folder)
        assert "bwrap:" not in ran.stdout
        self.taken += self.views.sweep() if swept else []
        return ran

    def works(self, script, layout=None):
        ran = self.run(script, layout)
        assert ran.returncode == 0, ran.stdout
        return ran.stdout

    def fails(self, script, layout=None):
        ran = self.run(script, layout)
        assert ran.returncode != 0, script
        return ran.stdout

    def _run(self, command, environment, folder):
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.run(
            command, env=environment, cwd=folder, errors="replace", check=False, **streams
        )
