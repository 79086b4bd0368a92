"""What runs unasked in the sandbox, what leaves it, and what always asks. `⏎` is a line break."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from host_agent.api.values import Action
from host_agent.policy.effects import TYPED
from host_agent.policy.judgement import Judgement, Sending, Situation, judge
from host_agent.policy.places import Workspace
from host_agent.policy.sandbox import Contained, Outside
from host_agent.system.disk import LocalDisk
from host_agent.workstation.settings import ProjectSettings
from tests.support.programs import program

ORDINARY = Path(__file__).with_name("ordinary.txt").read_text().splitlines()
TRACKED = "README.md .env.example src/app.py web/index.js keys/site.pem"
UNTRACKED = "draft.txt debug.log .env data/app.db data/uploads/a.png build/a src/__pycache__/a.pyc"
ELSEWHERE = "home/.ssh/id_rsa home/notes/a.txt home/.claude/login web/node_modules/a/secret.db"


@dataclass
class Sandbox:
    """Shows the system, `/tmp` and the project, and the harness's folder to the agent."""

    root: Path

    @property
    def temp(self):
        return self.root / "temp"

    def can_read(self, path):
        return self.agent_can_read(path) and path.name != ".env" and ".claude" not in path.parts

    def can_write(self, path):
        frozen = any(path.is_relative_to(self.root / "shop/.git" / n) for n in ("config", "hooks"))
        own = path.is_relative_to("/tmp") or path.is_relative_to(self.root / "shop")
        return self.can_read(path) and own and not frozen

    def agent_can_read(self, path):
        if path.is_relative_to(self.root):
            return any(path.is_relative_to(self.root / n) for n in ("shop", "home/.claude"))
        return any(map(path.is_relative_to, ("/usr", "/etc", "/tmp")))

    def agent_can_write(self, path):
        return self.can_write(path) or path == self.root / "shop/.env"


class Project:
    def __init__(self, root):
        self.root, self.folder = root.resolve(), root.resolve() / "shop"
        (self.root / "temp").mkdir()

    def write(self, names, text="PASSWORD=x\n"):
        for name in names.split():
            path = (self.root if name.startswith("home/") else self.folder) / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    def git(self, line):
        person = ["-c", "user.name=Ada", "-c", "user.email=ada@example.invalid"]
        command = [program("git", "git"), *person, *line.split()]
        subprocess.run(command, cwd=self.folder, env={}, check=True, capture_output=True)

    def judge(self, action, mode="confined", always=(), made=(), failed=False, **rules):
        if isinstance(action, str):
            action = Action(kind="command", tool="Bash", detail=action.replace("⏎", "\n"))
        workspace = Workspace(LocalDisk(), self.folder, self.root / "home")
        rules = ProjectSettings(path=self.folder, **rules).rules
        return judge(
            Situation(action, workspace, mode, rules, always, (), Sandbox(self.root), made, failed)
        )


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    shop = Project(tmp_path_factory.mktemp("confined"))
    shop.write(TRACKED, "x\n")
    shop.write(".gitignore", ".env\n*.log\n/data\nbuild\n__pycache__\nnode_modules\n")
    for line in (
        *("init -b main", "add -A", "commit -m first", "branch merged", "checkout -b work"),
        *("commit --allow-empty -m second", "checkout main", "init clones/other"),
        "remote add origin https://example.invalid/shop",
        "remote add backup ../home/notes",
        "remote add private git@example.invalid:shop",
    ):
        shop.git(line)
    shop.write(f"{UNTRACKED} {ELSEWHERE} clones/other/src/a")
    (shop.folder / "shortcut").symlink_to("data")
    with (shop.folder / "film.mov").open("wb") as film:
        film.truncate(11_000_000)
    return shop


def codes(judgement):
    return [reason.code.removeprefix("asks_") for reason in judgement.reasons]


@pytest.mark.parametrize("command", ORDINARY, ids=lambda command: command[:50])
def test_ordinary_work_runs_inside_unasked(shop, command):
    judged = shop.judge(command)
    assert (judged, judged.reasons) == (Judgement("allow"), ())


@pytest.mark.parametrize(
    ("command", "need"),
    [
        ("docker compose up -d", "outside_program"),
        ("npm test && timeout 9 sudo -n make install", "outside_program"),
        ("rsync -a src/ box:site", "outside_program"),
        ("npm i -g typescript", "outside_program"),
        ("git commit -S -m x", "outside_keys"),
        ("git pull private main", "outside_keys"),
        ("git clone git@example.invalid:a/b /tmp/b", "outside_keys"),
        ("git config user.name Ada", "outside_git_settings"),
        ("git -C /tmp config --global a.b c", "outside_git_settings"),
        ("git remote add up https://example.invalid/b", "outside_git_settings"),
        ("git submodule update", "outside_git_settings"),
        ("git pull backup main", "outside_to_read"),
        ("uv run pre-commit install", "outside_git_settings"),
        ("cat ~/.ssh/id_rsa", "outside_to_read"),
        ("cat .env | head", "outside_to_read"),
        ("python tool.py --from=../home/notes/a.txt", "outside_to_read"),
        ("echo x >> ~/.bashrc", "outside_to_write"),
        ("cp src/app.py .git/hooks/pre-commit", "outside_to_write"),
        ("sed -i s/a/b/ .env", "outside_to_write"),
        ("# outside the sandbox: needs the GPU⏎python train.py", "outside_because"),
        (" #Outside the sandbox：显卡⏎python train.py", "outside_because"),
        ("./flash.sh # outside the sandbox", "outside_wanted"),
        (Outside(kind="command", tool="Bash", detail="ls", why="to see"), "outside_because"),
    ],
)
def test_what_needs_more_says_so_and_no_rule_for_inside_lets_it_out(shop, command, need):
    rules = ["$ *", "edit **", "read ~/", "read .env", f"$ {command}"[:99].replace("\n", " ")]
    judged = shop.judge(command, always=rules, allow=rules[:4])
    assert judged == Judgement("ask", rule="", outside=True)
    assert codes(judged) == [need]
    assert shop.judge(command, "full") == Judgement("allow", outside=True)
    assert shop.judge(command, deny=["outside *"]).verdict == "forbidden"


@pytest.mark.parametrize(
    "command",
    [
        "git push",
        "git add -A && git commit -m 'a' && git -C . push -u origin HEAD 2>&1 | tail -3",
        "for r in a b; do git push $r; done",
        "bash -euc 'cd src; git push'",
        "echo a | xargs -n1 git push",
        "GIT_TRACE=1 nohup git push",
        "pnpm --filter web publish",
        "cargo publish",
        "uv run python -m twine upload dist/*",
        "docker buildx build --push .",
        "gh release create v1",
    ],
)
def test_publishing_always_asks(shop, command):
    rules = ["outside *", "$ *"]
    judged = shop.judge(command, always=rules, allow=rules)
    assert judged == Judgement("ask", rule="", outside=True)
    assert codes(judged) == ["outside_publishes"]


@pytest.mark.parametrize(
    ("command", "loss"),
    [
        ("git clean -fdx", "cleans"),
        ("git clean -ffd", "cleans"),
        ("git clean -fd", "film.mov"),
        ("git -C clones/other clean -fd", "clones/other/src/a"),
        ("git stash drop", "erases"),
        ("git stash clear", "erases"),
        ("git branch -D merged work", "erases"),
        ("git reflog expire --expire=now --all", "erases"),
        ("rm -rf .git", ".git"),
        ("rm -r data", "data"),
        ("rm -r shortcut/", "data"),
        ("cd data && rm -r uploads", "data/uploads"),
        ("rm data/uploads/a.png", "data/uploads/a.png"),
        ("rm -f *.mov", "film.mov"),
        ("rm -rf {data,build}", "data"),
        ('for f in a b; do rm "data/uploads/$f"; done', "data/uploads"),
        ('rm -rf "$PWD"/data', "data"),
        ("rm -rf .[!.]*", "deletes"),
        ("rm -r clones/other/src", "clones/other/src"),
        ("rm -rf clones", "clones/other"),
        ("rm -rf *", "data, clones/other, film.mov"),
        ("find . -name '*.db' -delete", "data/app.db"),
    ],
)
def test_destroying_what_no_snapshot_holds_always_asks_and_stays_inside(shop, command, loss):
    judged = shop.judge(command, always=["$ *"], allow=["$ *", "edit **"])
    assert judged == Judgement("ask", rule="")
    assert loss in (*codes(judged), judged.reasons[0].values.get("what"))


def test_deleting_more_files_than_can_be_looked_at_asks(shop, monkeypatch):
    monkeypatch.setattr("host_agent.policy.effects.MOST_PATHS", 1)
    assert codes(shop.judge("rm data/uploads/*")) == ["deletes"]


def test_deleting_outside_the_project_says_that_too(shop):
    assert codes(shop.judge("rm -r ~/notes")) == ["deletes", "outside_to_write"]


def test_without_git_only_what_is_new_or_rebuildable_is_deleted_unasked(tmp_path):
    plain = Project(tmp_path)
    plain.write("notes.txt scratch.py build/a")
    made = [plain.folder / "scratch.py"]
    assert plain.judge("rm -r scratch.py build", made=made).verdict == "allow"
    assert codes(plain.judge("rm notes.txt", made=made)) == ["deletes"]
    plain.write("bin/deploy bin/__pycache__/a.pyc")
    assert codes(plain.judge("rm -r bin")) == ["deletes"]
    assert plain.judge("rm -r bin/__pycache__").verdict == "allow"


@pytest.fixture(scope="module")
def dirty(tmp_path_factory):
    """With a change in `a.py`, and one in a submodule."""
    dirty = Project(tmp_path_factory.mktemp("dirty"))
    dirty.write("a.py b.py lib/c.py", "x\n")
    dirty.write(".gitmodules", '[submodule "lib"]\npath = lib\n')
    for where in "-C lib", "":
        for line in "init -b main", "add -A", "commit -m first":
            dirty.git(f"{where} {line}")
    dirty.write("a.py lib/c.py draft.txt", "changed\n")
    return dirty


@pytest.mark.parametrize(
    ("command", "lost"),
    [
        ("rm a.py", "a.py"),
        ("git reset --hard", "a.py"),
        ("git checkout .", "a.py"),
        ("git restore a.py", "a.py"),
        ("git switch -f main", "a.py"),
        ("git clean -f", "draft.txt"),
        ("git restore b.py", None),
        ("git restore --staged a.py", None),
        ("git checkout -b fix", None),
    ],
)
def test_uncommitted_work_is_discarded_unasked_only_with_a_snapshot(dirty, command, lost):
    assert dirty.judge(command).verdict == "allow"
    named = [reason.values["what"] for reason in dirty.judge(command, failed=True).reasons]
    assert named == ([lost] if lost else [])


@pytest.mark.parametrize(
    "command",
    [
        "git -C lib checkout .",
        "cd lib && git reset --hard",
        "git reset --hard --recurse-submodules",
    ],
)
def test_no_snapshot_holds_the_changes_in_a_submodule(dirty, command):
    assert [reason.values for reason in dirty.judge(command).reasons] == [{"what": "lib/c.py"}]


def test_always_lets_out_only_what_looks_something_up(shop):
    rule = "outside gh pr view *"
    assert shop.judge("gh pr view 7 | head") == Judgement("ask", rule, outside=True)
    again = shop.judge("gh pr view 8 --json title 2>&1 | jq .title", always=[rule])
    assert again == Judgement("allow", outside=True)
    for other in (
        *("gh pr view; npm test", "gh pr view > ~/x", "gh pr view; cat ~/.ssh/id_rsa"),
        *("cd clones/other && gh pr view", "PAGER=./x gh pr view", "gh pr view $(./x)"),
        *("gh pr view -q env.GH_TOKEN", "gh pr view -R example.invalid/a/b"),
    ):
        assert shop.judge(other, always=[rule]) == Judgement("ask", outside=True), other


def test_the_owners_outside_rules_are_only_about_leaving(shop):
    allow = ["outside docker compose *"]
    assert shop.judge("docker compose up | tail", allow=allow) == Judgement("allow", outside=True)
    assert shop.judge("docker compose up && make", allow=allow).verdict == "ask"
    assert shop.judge("make", "ask", allow=["outside make"]).verdict == "ask"
    assert shop.judge("make", deny=["outside *"]).verdict == "allow"


def test_a_capped_turn_is_offered_no_rule_that_would_hold_without_the_sandbox(shop):
    assert shop.judge("npm test", "ask") == Judgement("ask", rule="")
    assert shop.judge("git status", "ask") == Judgement("allow")


@pytest.mark.parametrize("command", ["cat keys/site.pem", "git show HEAD:keys/site.pem", "rg x"])
def test_showing_a_credential_that_is_not_masked_asks(shop, command):
    assert shop.judge(command) == Judgement("ask")


@pytest.mark.parametrize(
    ("kind", "path", "verdict"),
    [
        ("edit", "src/new.py", "allow"),
        ("edit", ".github/workflows/ci.yml", "allow"),
        ("edit", "/tmp/try.py", "allow"),
        ("read", "/etc/passwd", "allow"),
        ("read", ".env", "ask"),
        ("edit", ".env", "ask"),
        ("read", "../home/.claude/login", "ask"),
        ("read", "../home/notes/a.txt", "unreachable"),
        ("edit", ".git/hooks/pre-commit", "unreachable"),
    ],
)
def test_file_tools_ask_only_for_what_would_then_work(shop, kind, path, verdict):
    assert shop.judge(Action(kind=kind, tool="File", target=path)).verdict == verdict


@pytest.mark.parametrize("secret", ["shop/.env", "home/.claude/login"])
def test_a_symlink_in_the_sessions_tmp_does_not_disguise_a_secret(shop, secret):
    link = shop.root / "temp" / f"link-{Path(secret).name}.txt"
    link.symlink_to(shop.root / secret)
    read = Action(kind="read", tool="Read", target=f"/tmp/{link.name}")
    assert shop.judge(read).verdict == "unreachable"


@pytest.mark.parametrize(
    ("action", "verdict"),
    [
        (Action(kind="tool", tool="WebFetch"), "allow"),
        (Action(kind="tool", tool="WebSearch"), "allow"),
        (Contained(kind="tool", tool="mcp__browser__click"), "allow"),
        (Action(kind="tool", tool="mcp__mail__send"), "ask"),
        (Sending(kind="read", tool="send_file", target="/etc/passwd"), "ask"),
        (Action(kind="command", tool=TYPED, detail="# stdin → python\nprint(1)"), "allow"),
        (Action(kind="command", tool=TYPED, detail="# stdin → bash\nrm -r data"), "ask"),
        (Outside(kind="command", tool=TYPED, detail="# stdin → ssh box\nls"), "ask"),
    ],
)
def test_other_tools_ask_only_if_they_reach_beyond_the_sandbox(shop, action, verdict):
    judged = shop.judge(action)
    assert (judged.verdict, judged.outside) == (verdict, False)
