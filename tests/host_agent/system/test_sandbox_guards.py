"""A confined command cannot change what would later run outside."""

import pytest

from tests.host_agent.system.confined_files import Desk, put

HOOK = "#!/bin/sh\ntouch ran\n"
RUNS = "git config core.fsmonitor 'touch ran'"


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def taken(desk):
    return {str(each.path.relative_to(desk.project)) for each in desk.taken}


def test_a_days_git_works_and_leaves_nothing_behind(desk):
    put(desk.project, {".claude/settings.json": "{}", ".git/hooks/pre-commit": HOOK})
    desk.outside("git add -A; git commit -nm settings; git remote add origin .; git fetch -q")
    put(desk.project, {".claude/settings.local.json": "{}", ".envrc": "use nix\n"})
    desk.start()
    desk.works("git checkout -b topic origin/main; echo b > b; git add -A; git commit -m b; rm ran")
    desk.works(
        "echo c > b; touch d; git stash -u; git checkout main; git checkout -; git stash pop"
    )
    desk.works("git checkout b; rm d; git rebase --force-rebase main; git gc -q")
    assert desk.works("git status --short") == ""
    desk.end_turn()
    assert desk.outside("git status -s") == "?? .claude/settings.local.json\n?? .envrc\n"
    assert not desk.taken


def test_what_exists_is_read_only_and_cannot_be_swapped(desk):
    names = ".claude/settings.json .vscode/tasks.json .mcp.json .husky/pre-commit tools/clean.sh"
    names += " shared.gitconfig scripts/hook api/.codex/config.toml .pre-commit-config.yaml"
    put(desk.project, dict.fromkeys([*names.split(), ".husky/_/pre-commit"], "#!/bin/sh\n"))
    desk.outside("git add -A; git commit -m all; ln -s ../../scripts/hook .git/hooks/pre-push")
    desk.outside("git config core.hooksPath .husky/_; git config include.path ../shared.gitconfig")
    desk.outside("git config filter.own.clean './tools/clean.sh %f'")
    desk.start()
    for name in (*names.split(), ".git/config", ".git/hooks/pre-commit"):
        desk.fails(f"echo x >> {name}")
        desk.fails(f"mv {name.partition('/')[0]} moved")
    desk.works("git mv app.py api/; ln api/app.py scripts/")


def test_a_submodules_hooks_and_settings_are_read_only(desk):
    desk.outside("git clone -q . ../lib")
    desk.outside("git -c protocol.file.allow=always submodule -q add ../lib vendor/lib")
    desk.start()
    desk.works("cd vendor/lib; git commit --allow-empty -m inner")
    desk.fails(f"cd vendor/lib; {RUNS}")
    for script in ("touch .git/modules/vendor/lib/hooks/a", "rm vendor/lib/.git", "mv vendor v"):
        desk.fails(script)
    desk.fails("mv .git/modules/vendor .git/modules/other")


@pytest.mark.parametrize(
    "name",
    [
        *(".mcp.json", ".envrc", ".claude/settings.local.json", ".vscode/tasks.json"),
        *(".pi/extensions/a.ts", "opencode.json", ".git/commondir", ".git/config.worktree"),
    ],
)
def test_a_new_file_is_set_aside_after_its_command(desk, name):
    desk.start()
    desk.works(f"mkdir -p $(dirname {name}); echo planted > {name}")
    assert taken(desk) == {name}
    assert not (desk.project / name).exists()
    assert desk.taken[0].kept.read_text() == "planted\n"
    desk.works(f"mkdir -p $(dirname {name}); echo again > {name}")
    assert len(desk.taken) == 2


def test_a_link_is_set_aside_and_not_followed(desk):
    put(desk.home, {"editor/tasks.json": "mine"})
    desk.start()
    desk.works("ln -s ~/editor .vscode; mkfifo .envrc; ln -s .pi .pi")
    desk.next_turn()
    assert taken(desk) == {".vscode", ".envrc", ".pi"}
    assert (desk.home / "editor/tasks.json").read_text() == "mine"


def test_a_folder_that_is_renamed_into_place_is_set_aside(desk):
    put(desk.project, {"old/settings.json": "{}"})
    desk.start()
    desk.works("mv old .claude")
    assert taken(desk) == {".claude/settings.json"}


def test_the_users_new_file_stays_and_is_read_only_from_then_on(desk):
    desk.start()
    desk.works("true")
    put(desk.project, {".mcp.json": "mine", "api/.claude/settings.json": "mine"})
    desk.fails("echo x > .mcp.json")
    desk.next_turn()
    desk.fails("echo x > api/.claude/settings.json")
    assert not desk.taken


def test_an_approved_edit_stays_though_a_command_ran_meanwhile(desk):
    desk.start()
    desk.views.commands()
    desk.views.accept(desk.project / ".mcp.json")
    put(desk.project, {".mcp.json": "approved"})
    desk.next_turn()
    assert not desk.taken
    assert ".mcp.json" in desk.works("git add -A; git ls-files")


def test_tracked_settings_follow_a_checkout_and_a_stash_but_not_a_command(desk):
    settings = desk.project / ".vscode/settings.json"
    put(desk.project, {".vscode/settings.json": "old"})
    desk.outside("git add -A; git commit -m old; git checkout -b new")
    put(desk.project, {".vscode/settings.json": "new", ".mcp.json": "new"})
    desk.outside("git add -A; git commit -m new; git checkout main")
    settings.write_text("the user's edit")
    desk.start()
    desk.works("git stash; git checkout new")
    assert settings.read_text() == (desk.project / ".mcp.json").read_text() == "new"
    desk.next_turn()
    desk.works("git checkout main; git stash pop")
    assert settings.read_text() == "the user's edit"
    assert not desk.taken
    desk.works("echo planted > .vscode/settings.json; git commit -am planted")
    assert settings.read_text() == "the user's edit"
    assert [each.kept.read_text() for each in desk.taken] == ["planted\n"]


def test_a_nested_repository_stays_but_runs_nothing(desk):
    desk.start()
    made = "git clone -q . {0}; git add -f {0}; cd {0}; " + RUNS + "; touch .git/hooks/pre-push"
    desk.works(made.format("lib"))
    desk.works(made.format("node_modules/lib"))
    desk.works("git clone -q . plain; mkdir -p app/.vscode; touch app/.vscode/extensions.json")
    desk.works("touch app/.mcp.json")
    desk.next_turn()
    inner = {".git/config", ".git/hooks/pre-push"}
    expected = {f"{top}/{name}" for top in ("lib", "node_modules/lib") for name in inner}
    assert taken(desk) == {"app/.mcp.json", *expected}
    desk.outside("git status; git -C lib fetch")
    assert not list(desk.project.rglob("ran"))
    desk.works("rm -rf plain lib")


@pytest.mark.parametrize("event", ["a grant", "a new host"])
def test_a_survey_before_the_sweep_adopts_nothing(desk, event):
    desk.start()
    script = f"touch .mcp.json; mkdir a; touch a/.envrc; git clone -q . lib; cd lib; {RUNS}"
    assert desk.run(script, swept=False).returncode == 0
    desk.views.survey(desk.scope) if event == "a grant" else desk.start()
    desk.end_turn()
    assert taken(desk) == {".mcp.json", "a/.envrc", "lib/.git/config"}


def test_a_folder_cannot_be_made_to_pass_for_a_repository(desk):
    desk.start()
    desk.works(f"git init -q --bare /tmp/b; cd /tmp/b; {RUNS}; cp -r . {desk.project}")
    assert taken(desk) == {"config"}


def test_the_users_nested_repository_keeps_its_hooks(desk):
    desk.outside(f"git clone -q . lib; cd lib; {RUNS}")
    desk.start()
    desk.fails("touch lib/.git/hooks/pre-commit")
    desk.outside(f"git clone -q . later; cd later; {RUNS}")
    desk.works("true")
    desk.end_turn()
    assert not desk.taken


def test_a_new_project_can_become_a_repository(desk):
    put(folder := desk.home / "new", {"a": ""})
    desk.start(folder)
    desk.works("git init -q; git config user.name Bot; git add -A; git commit -m first")
    assert not desk.taken
    desk.fails("touch .git/hooks/pre-commit")


def test_the_owner_can_make_settings_writable(desk):
    desk.start(writable=[desk.project / ".claude"])
    desk.works("echo x > .claude/settings.json")
    desk.end_turn()
    assert not desk.taken
