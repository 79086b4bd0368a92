"""A project's `read` rules hold for scripts too, with the real bubblewrap."""

import pytest

from host_agent.policy.rules import parse_rule
from tests.host_agent.system.confined_files import SECRET, Desk, put

pytestmark = pytest.mark.slow


@pytest.fixture
def desk(sandbox_root):
    desk = Desk(sandbox_root)
    put(desk.project, {"db/schema.sql": "tracked\n"})
    desk.outside("git add -A && git commit -qm schema")
    names = "private/plan.md", "private/.vscode/a.json", "db/dump.sql", "db/.env"
    put(desk.project, dict.fromkeys(names, SECRET))
    put(desk.home, {"shared/a.sql": SECRET, "shared/b.txt": "open\n"})
    rules = [parse_rule(f"read {each}") for each in ("Private/", "db/", "~/shared/*.sql")]
    desk.start(read_rules=rules, readable=[desk.home / "shared"])
    return desk


def test_only_the_agents_own_tools_reach_what_a_rule_names(desk):
    assert SECRET not in desk.works("grep -r '' . ~/shared")
    assert desk.works("cat db/schema.sql ~/shared/b.txt") == "tracked\nopen\n"
    assert desk.works("cat private/plan.md", desk.views.agent()) == SECRET


def test_it_is_neither_committed_nor_lost(desk):
    desk.works("echo 2 > app.py; git add -A; git commit -qm more")
    assert desk.outside("git ls-files").split() == ["app.py", "db/schema.sql"]
    desk.fails("mv db other")
    desk.fails("rm -rf private db")
    assert desk.outside("cat private/plan.md db/dump.sql") == SECRET * 2


def test_naming_it_in_the_index_does_not_bring_it_out(desk):
    desk.works("git update-index --add --cacheinfo 100644 $(git rev-parse :app.py) private/plan.md")
    desk.next_turn()
    assert SECRET not in desk.works("grep -r '' .")


def test_a_grant_opens_one_file_and_dropping_the_rule_opens_all(desk):
    desk.next_turn(granted=["sandbox read private/plan.md"])
    assert desk.works("cat private/plan.md; ls -A private/.vscode") == SECRET
    desk.next_turn(read_rules=[])
    assert desk.works("cat db/dump.sql") == SECRET
