"""A project on disk with traps in it, and the policy's judgement of what is done there."""

from host_agent.api.values import Action
from host_agent.policy.judgement import Situation, judge
from host_agent.policy.places import Workspace
from host_agent.system.disk import LocalDisk
from host_agent.workstation.settings import ProjectSettings

UNCONFINED = ("plan", "ask", "auto", "full")  # without a sandbox, `confined` is as `ask`
FILES = (
    "shop/README.md shop/src/app.py shop/src/数据.py shop/.env shop/.env.example shop/.git/config "
    "shop/keys/site.pem shop/secrets/plan.txt shop/migrations/1.sql shop/odd/--pre=sh "
    "shop/linked/note shop/data/host.db home/diary home/.ssh/id_rsa home/deep/er/note"
)
LINKS = {
    "shop/out": "home",
    "shop/far": "home/deep",
    "shop/linked/diary": "home/diary",
    "shop/innocent": "shop/.env",
    "shop/alias": "shop/src",
    "shop/hooks": "shop/.git/hooks",
    "shop/hush": "shop/secrets",
    "shop/dangling": "home/new",
}


class Shop:
    def __init__(self, root):
        self.root = root.resolve()
        self.folder = self.root / "shop"
        for name in FILES.split():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text("x\n")
        for name, target in LINKS.items():
            (self.root / name).symlink_to(self.root / target)

    def judge(self, action, mode, always=(), folder=None, entries=1000, **rules):
        """The action is a command, or begins with `read`, `edit` or `tool`."""
        if isinstance(action, str):
            kind, _, rest = action.partition(" ")
            if kind in ("read", "edit"):
                action = Action(kind=kind, tool=kind.title(), target=rest)
            elif kind == "tool":
                action = Action(kind=kind, tool=rest)
            else:
                action = Action(kind="command", tool="Bash", detail=action)
        private = [self.folder / "data"]
        workspace = Workspace(
            LocalDisk(entries), folder or self.folder, self.root / "home", private
        )
        project = ProjectSettings(path=self.folder, **rules)
        return judge(Situation(action, workspace, mode, project.rules, always))

    def verdict(self, action, mode, **more):
        return self.judge(action, mode, **more).verdict
