"""Modes, a project's rules, and Always."""

import pytest

from host_agent.api.values import MODES, Action
from host_agent.policy.judgement import Judgement
from tests.host_agent.policies import UNCONFINED, Shop


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    return Shop(tmp_path_factory.mktemp("policy"))


@pytest.mark.parametrize(
    ("actions", "verdicts"),
    [
        (
            "read README.md, read src, read alias/app.py, read .env.example",
            "allow allow allow allow",
        ),
        ("read ../shopping/a, read out/diary, read data/host.db", "ask ask ask allow"),
        ("read .env, read innocent, read keys/site.pem, read a/.env.local", "ask ask ask allow"),
        ("edit README.md, edit src/secrets.py, edit .gitignore", "read_only ask allow allow"),
        ("edit .Git/hooks/x, edit hooks/x, edit a/HEAD, edit .env", "read_only ask ask allow"),
        ("edit .claude/settings.json, edit .mcp.json, edit .pi/x.ts", "read_only ask ask allow"),
        ("edit /elsewhere, edit dangling, edit data/x, tool WebFetch", "read_only ask ask allow"),
    ],
)
def test_each_mode_allows_what_the_docs_say(shop, actions, verdicts):
    for action in actions.split(", "):
        assert [shop.verdict(action, mode) for mode in UNCONFINED] == verdicts.split(), action
        assert shop.judge(action, "confined") == shop.judge(action, "ask")


def test_a_worktree_under_the_data_folder_is_inside_but_its_neighbours_are_not(shop):
    worktree = shop.folder / "data" / "worktrees" / "one"
    assert shop.verdict("edit a", "auto", folder=worktree) == "allow"
    assert shop.verdict("read ../two/a", "auto", folder=worktree) == "ask"


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        *(
            ("$ git push", command)
            for command in (
                "git push",
                "git push origin main",
                "ls && /usr/bin/GIT 'pu'sh",
                "git -C . push",
                "git 2>/dev/null push",
                "echo $(git push)",
                "for a in b; do git push; done",
                "A=1 env -i timeout -k 1 5 git push",
                "sudo -u me git push",
                "bash -euc 'cd src; git push'",
                "eval 'git push'",
                "ls | xargs -n1 git push",
                r"find . -exec git push \;",
                "uv run git push",
            )
        ),
        ("$ rm -rf *", "rm x -f -r"),
        ("$ git push --force", "git push origin --force-with-lease"),
        ("$ git push * main", "git push -u origin main"),
        ("$ bash", "bash -c ls"),
        ("$ STAGE=live make", "STAGE=live make"),
        ("read secrets/", "read secrets/plan.txt"),
        ("read secrets/", "read hush/plan.txt"),
        ("read secrets", "edit Secrets/new"),
        ("read secrets/**", "cd secrets && cat *.txt"),
        ("read *.txt", "python tool.py --input=secrets/plan.txt"),
        ("read ~/.ssh", "cat < out/.ssh/id_rsa"),
        ("read /etc", "cat /etc/hostname"),
        ("edit ./migrations/", "echo x > migrations/2.sql"),
        ("edit migrations/", "rm -r migrations"),
        ("edit *.sql", "sed -i s/a/b/ migrations/1.sql"),
        ("tool web*", "tool WebFetch"),
        ("tool Bash", "ls"),
    ],
)
def test_deny_and_ask_hold_in_every_mode_over_allow_and_always(shop, rule, action):
    granted = {"always": [rule, f"$ {action}"], "allow": [rule]}
    for mode in MODES:
        judged = shop.judge(action, mode, deny=[rule], ask=[rule], **granted)
        assert judged == Judgement("forbidden", rule)
    for mode in ("ask", "auto", "full"):
        assert shop.judge(action, mode, ask=[rule], **granted) == Judgement("ask", rule="")


@pytest.mark.parametrize(
    ("rule", "action"),
    [
        ("$ git push", "git $VERB"),
        ("$ git push", "$(echo git) push"),
        ("$ git push", "git pu\\\nsh"),
        ("$ git push", "git {push,}"),
        ("$ git push", "ls\n\\git push"),
        ("$ git push", "echo push | xargs git"),
        ("$ git push", "echo git push | sh"),
        ("$ git push", "bash <<'EOF'\ngit push\nEOF"),
        ("$ git push", 'sh -c "$X"'),
        ("$ git push", "cat <<EOF\n`git push`\nEOF"),
        ("$ git push", "echo `ls a``git push`"),
        ("$ git push", "echo >$\ngit push"),
        ("$ git push", "echo ==\ngit push"),
        ("$ git push", "echo 'open"),
        ("$ git push", "true;" * 5000 + "git push"),
        ("read secrets/", "cat $FILE"),
        ("read secrets/", "rg x"),
        ("read secrets/", "read ."),
        ("edit migrations/", "rm -r ."),
        ("edit migrations/", "python fix.py migrations/1.sql"),
    ],
    ids=lambda text: text[:30],
)
def test_what_might_break_a_deny_rule_asks_even_in_full(shop, rule, action):
    assert shop.judge(action, "full", deny=[rule]) == Judgement("ask", rule="")
    assert shop.verdict(action, "full") == "allow"


@pytest.mark.parametrize(
    "action",
    [
        "git status",
        "git stash push",
        "echo git push",
        'git commit -m "$(date)"',
        "for f in a b; do ls; done",
        "rm -r build",
        "cat migrations/1.sql",
        "read migrations",
        "edit src/app.py",
    ],
)
def test_rules_leave_other_things_alone(shop, action):
    paths = [] if "$" in action else ["edit migrations/", "read secrets/"]
    assert shop.verdict(action, "full", deny=["$ git push", "$ rm -rf", *paths]) == "allow"


@pytest.mark.parametrize(
    ("rule", "covered", "uncovered"),
    [
        ("$ npm test *", "npm test", "npm testing"),
        ("$ npm test *", "npm test -- src 2>&1", "npm test && rm x"),
        ("$ npm test *", "CI=1 timeout 60 npm test", "NODE_OPTIONS=x npm test"),
        ("$ npm test *", "npm test a; npm test b", "npm test $(rm x)"),
        ("$ npm test *", "npm test >/dev/null", "npm test > ../log"),
        ("$ npm test *", "npm test --x=src", "npm test --prefix=../home"),
        ("$ npm test *", "npm test src/*.py", "./npm test"),
        ("$ make", "make", "make install"),
        ("$ DEBUG=1 make", "DEBUG=1 make", "DEBUG=2 make"),
        ("$ uv run pytest *", "uv run pytest -k 'a or b'", "uv run python"),
        ("$ cat *", "cat README.md", "cat .env"),
        ("$ find *", "find . -name x", r"find . -exec rm {} \;"),
        ("$ git *", "git fetch", "git -c a=b status"),
        ("read ~/deep", "read far/er/note", "edit far/er/note"),
        ("read .env", "read .env", "read keys/site.pem"),
        ("edit **", "edit src/app.py", "edit .git/config"),
        ("edit **", "edit new", "edit data/host.db"),
        ("edit linked/", "edit linked/note", "edit linked/diary"),
        ("tool mcp__docs__*", "tool mcp__docs__find", "tool mcp__mail__send"),
    ],
)
def test_allow_covers_what_it_says_and_no_more(shop, rule, covered, uncovered):
    verdicts = [shop.verdict(action, "ask", allow=[rule]) for action in (covered, uncovered)]
    assert verdicts == ["allow", "ask"]


def test_neither_allow_nor_always_lifts_plan_mode(shop):
    assert shop.verdict("make", "plan", always=["$ make"], allow=["$ make"]) == "read_only"


@pytest.mark.parametrize(
    ("action", "mode", "rule"),
    [
        ("npm test -- cart", "ask", "$ npm test *"),
        ("python -m pytest -q 2>&1", "auto", "$ python -m pytest *"),
        ("edit src/app.py", "ask", "edit ./src/app.py"),
        ("npm test ../home", "ask", "$ npm test ../home"),
        ("git push origin", "auto", "$ git push origin"),
        ("rg --pre sh x", "auto", "$ rg --pre sh x"),
        ("cat .env", "auto", "$ cat .env"),
        ("read /etc/hostname", "plan", "read /etc/hostname"),
        ("tool WebFetch", "auto", "tool WebFetch"),
    ],
)
def test_always_offers_a_rule_that_lets_the_same_thing_run_again(shop, action, mode, rule):
    assert shop.judge(action, mode) == Judgement("ask", rule)
    assert shop.verdict(action, mode, always=[rule]) == "allow"
    assert shop.verdict(f"{action}; rm x", mode, always=[rule]) != "allow"


@pytest.mark.parametrize(
    ("first", "rules", "variant", "other"),
    [
        ("npm test 2>&1 | tail -20", "$ npm test *", "npm test -- a | grep -c ok", "npm test | sh"),
        ("cd src && npm test", "$ npm test *", "cd keys && npm test -- x", "cd .. && npm test"),
        ("FOO=1 pytest -q", "$ FOO=* pytest *", "FOO=2 pytest a; pytest", "PATH=. pytest"),
        ("make test", "$ make test *", "make test -j4 V=1 lint", "make test deploy"),
        ("timeout 90 go test ./...", "$ go test *", "go test -run A ./src", "go run ."),
        (
            "pnpm --filter web test",
            "$ pnpm --filter web test *",
            "pnpm --filter web test a",
            "pnpm i",
        ),
        (
            "ruff check . && uv run mypy src; echo done",
            "$ ruff *\n$ uv run mypy *",
            "uv run mypy . | tail -1 && ruff format src",
            "uv run python x",
        ),
        (
            "source .venv/bin/activate && python3.12 -m pytest",
            "$ source .venv/bin/activate *\n$ python3.12 -m pytest *",
            "source .venv/bin/activate && python3.12 -m pytest -x",
            "source x",
        ),
    ],
)
def test_always_covers_a_runners_next_variants(shop, first, rules, variant, other):
    assert shop.judge(first, "ask") == Judgement("ask", rules)
    verdicts = [shop.verdict(each, "ask", always=rules.split("\n")) for each in (variant, other)]
    assert verdicts == ["allow", "ask"]


def test_always_offers_only_the_rules_that_are_missing(shop):
    assert shop.judge("pytest && mypy", "ask", always=["$ pytest *"]).rule == "$ mypy *"


def test_a_files_rule_holds_in_a_worktree_and_as_the_first_release_stored_it(shop):
    worktree = shop.folder / "data" / "worktrees" / "one"
    assert shop.verdict("edit a.py", "ask", always=["edit ./a.py"], folder=worktree) == "allow"
    assert shop.verdict("edit a.py", "ask", always=[f"edit {shop.folder}/a.py"]) == "allow"


@pytest.mark.parametrize(
    ("address", "rule", "same", "other"),
    [
        ("Example.com:443", "net example.com", "example.com.:80", "a.example.com:443"),
        ("example.com:22", "net example.com:22", "EXAMPLE.com:22", "example.com:443"),
        ("localhost:80", "net localhost:80", "127.0.0.1:80", "localhost:5432"),
    ],
)
def test_a_host_asks_until_a_net_rule_names_it(shop, address, rule, same, other):
    def reach(target):
        return Action(kind="network", tool="sandbox", target=target)

    assert shop.judge(reach(address), "confined") == Judgement("ask", rule)
    for granted in ({"always": [rule]}, {"allow": [rule]}):
        verdicts = [shop.verdict(reach(each), "confined", **granted) for each in (same, other)]
        assert verdicts == ["allow", "ask"]
    assert shop.verdict(reach(same), "full", deny=[rule]) == "forbidden"


@pytest.mark.parametrize("command", ["a\nb", "x" * 300, "make \u202e", "rm *"])
def test_always_is_not_offered_for_a_rule_that_could_be_misread(shop, command):
    assert shop.judge(command, "ask") == Judgement("ask", rule="")
