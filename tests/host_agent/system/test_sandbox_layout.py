"""What a confined session sees."""

import socket
import sys
from pathlib import Path

import pytest

from host_agent.system.sandbox.user_settings import withheld_variables, without_secrets
from tests.host_agent.system.confined_files import SECRET, Desk, put
from tests.support.programs import program


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)


def test_the_rest_of_the_home_is_absent_and_cannot_be_written(desk):
    put(desk.home, {"code/other/.env": SECRET, "notes.txt": SECRET, ".bashrc": SECRET})
    desk.start()
    assert SECRET not in desk.run("grep -rs . ~").stdout
    for path in ("~/f", "~/.bashrc", "../beside", "/usr/f", "/f", "~/.config/f", "~/../f"):
        assert "Read-only" in desk.fails(f"echo x > {path}")
    desk.works("echo x > made; echo x > /tmp/mine; test ! -e /run/lock; ! grep -s . /etc/shadow")
    assert (desk.project / "made").exists()
    assert (desk.views.temp / "mine").exists()
    layout = desk.views.commands()
    assert layout.can_write(desk.project / "new/file")
    assert not layout.can_read(desk.home / "notes.txt")
    assert not layout.can_write(desk.project / ".mcp.json")


def test_a_socket_in_sight_is_hidden(desk, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    with socket.socket(socket.AF_UNIX) as service:
        service.bind(str(folder / "db"))
        service.listen()
        desk.start(folder)
        desk.works("test ! -S db")


def test_orcalink_itself_runs(desk):
    desk.start()
    desk.works(f"{sys.executable} -c 'import host_agent.errors'")


@pytest.mark.slow
def test_package_managers_and_a_browser_work(desk):
    npm, chromium = program("npm", "npm"), program("chromium", "chromium")
    desk.environment["PATH"] += f":{Path(npm).parent}:{Path(program('node', 'nodejs')).parent}"
    put(desk.project, {"lib/package.json": '{"name": "lib", "version": "1.0.0"}'})
    desk.start()
    desk.works("npm pack ./lib; npm install --offline lib-1.0.0.tgz; ls ~/.npm/_cacache/*")
    desk.works(f"{sys.executable} -c 'import multiprocessing as m; m.Manager().list()'")
    page = desk.works(f"{chromium} --headless --no-sandbox --dump-dom 'data:text/html,<p>shown'")
    assert "<p>shown</p>" in page


def test_toolchains_in_the_home_run_and_cannot_be_changed(desk):
    tool = "#!/bin/sh\ncat $(dirname $(readlink -f $0))/../lib/word\n"
    for prefix in (".nvm/versions/node/v22", "tools/own", "apps/linked"):
        put(desk.home / prefix, {f"bin/{prefix[-3:]}": tool, "lib/word": f"{prefix}\n"})
    put(desk.home, {"tools/own/notes": SECRET, ".local/share/keyrings/login": SECRET})
    (desk.home / ".local/bin").mkdir()
    (desk.home / ".local/bin/ked").symlink_to("../../apps/linked/bin/ked")
    for folder in (".nvm/versions/node/v22/bin", "tools/own/bin", ".local/bin", ""):
        desk.environment["PATH"] += f":{desk.home / folder}"
    desk.start()
    assert len(desk.works("v22; own; ked; bash -lc own").split()) == 4
    assert SECRET not in desk.run("grep -rs . ~").stdout
    desk.fails("touch ~/.local/bin/git")


def test_a_link_on_the_path_inside_the_project_opens_nothing(desk):
    desk.environment["PATH"] += f":{desk.project}/bin"
    desk.start()
    desk.works("mkdir bin; ln -s ~/.ssh/id_ed25519 bin/key")
    desk.next_turn()
    desk.fails("cat bin/key")


def test_caches_are_the_projects_own_and_last(desk):
    put(desk.home, {".cache/pip/users": SECRET, ".cache/ms-playwright/chrome": "browser"})
    put(desk.home, {".cargo/credentials.toml": SECRET, ".cargo/bin/cargo": "#!/bin/sh\n"})
    desk.start()
    desk.works("touch ~/.cache/a ~/.npm/a ~/.cargo/a ~/.m2/a ~/go/pkg/a ~/.gradle/a")
    desk.start()
    desk.works("ls ~/.cache/a ~/.cache/ms-playwright/chrome; ~/.cargo/bin/cargo")
    desk.fails("touch ~/.cache/ms-playwright/chrome")
    assert SECRET not in desk.run("grep -rs . ~").stdout
    assert not (desk.home / ".cache/a").exists()


@pytest.mark.parametrize(
    "settings",
    [
        f"registry=https://mirror.example/\n//mirror.example/:_authToken={SECRET}\n",
        f"\ufeff[global]\r\nindex-url = https://me:{SECRET}@mirror.example/\r\n",
        f'npmRegistryServer: "https://mirror.example/"\nnpmAuthToken: "{SECRET}"\n',
        f'registry "https://mirror.example/"\n"//mirror.example/:_password" "{SECRET}"\n',
        f'[registries.own]\nindex = "https://mirror.example/"\ntoken = "{SECRET}"\n',
        f"<s><url>https://mirror.example/</url><servers>\n<a>{SECRET}</a></servers></s>",
    ],
)
def test_a_mirror_is_kept_and_its_login_is_not(settings):
    assert "https://mirror.example/" in without_secrets(settings)
    assert SECRET not in without_secrets(settings)


def test_settings_and_certificates_are_shown_without_tokens(desk):
    npmrc = f"cafile=~/certs/ca.pem\n//r.example/:_authToken={SECRET}\n"
    work = f"[user]\nemail = ada@work.example\n[http]\nextraHeader = Bearer {SECRET}\n"
    put(
        desk.home,
        {".npmrc": npmrc, "certs/ca.pem": "BEGIN CERTIFICATE", "work": work, "ignored": "*.log\n"},
    )
    desk.outside("git config --global includeIf.gitdir:~/code/.path work")
    desk.outside("git config --global core.excludesFile '~/ignored'")
    desk.outside(f"git remote add origin https://ada:{SECRET}@forge.example/shop")
    desk.environment["PIP_INDEX_URL"] = f"https://me:{SECRET}@r.example/simple"
    desk.start()
    shown = desk.works("cat ~/.npmrc ~/certs/ca.pem; git config -l; env; cat .git/config")
    assert SECRET not in shown
    assert "PIP_INDEX_URL=https://r.example/simple" in shown
    assert "https://forge.example/shop" in shown
    assert desk.works("touch a.log; git status -s; git config user.email") == "ada@work.example\n"


def test_variables_with_credentials_or_sockets_are_withheld():
    names = "SSH_AUTH_SOCK DOCKER_HOST DISPLAY DBUS_SESSION_BUS_ADDRESS GH_TOKEN PGPASSWORD"
    withheld = dict.fromkeys([*names.split(), "AWS_SECRET_ACCESS_KEY"], "x")
    withheld["DATABASE_URL"] = "postgres://me:pw@db/shop"
    kept = dict.fromkeys(["PATH", "HOME", "PWD", "GIT_AUTHOR_NAME", "SSL_CERT_FILE"], "/x")
    assert withheld_variables(withheld | kept) == set(withheld)


def test_a_signed_commit_says_how_to_go_on(desk):
    desk.outside("git config commit.gpgSign true")
    desk.start()
    assert "# outside the sandbox" in desk.fails("git commit --allow-empty -m signed")
    desk.works("git commit --allow-empty --no-gpg-sign -m unsigned")


def test_only_the_agent_sees_its_own_folder(desk):
    own = desk.home / ".claude"
    put(own, {"login": SECRET, "settings.json": "{}", "skills/a": "skill"})
    desk.start(own_paths=[own], own_settings=[own / "settings.json"], readable=[own / "skills"])
    desk.works("cat ~/.claude/login; touch ~/.claude/history", desk.views.agent())
    desk.fails("touch ~/.claude/settings.json", desk.views.agent())
    desk.fails("cat ~/.claude/login")
    desk.works("cat ~/.claude/skills/a")


def test_a_project_that_is_the_home_folder_keeps_its_logins_and_start_up_files(desk):
    put(desk.home, {".bashrc": SECRET, "bin/tool": "#!/bin/sh\n", "code/shop/.env": f"A={SECRET}"})
    desk.environment["PATH"] += f":{desk.home}/bin"
    before = set(desk.home.iterdir())
    desk.start(desk.home)
    assert SECRET not in desk.run("grep -rs . ~").stdout
    for script in (
        "echo x >> .bashrc",
        "mv .ssh s",
        "touch bin/git",
        "touch .local/x",
        "mv code c",
    ):
        desk.fails(script)
    desk.works("tool; echo x > note; echo x > .zshrc; touch $npm_config_cache/a")
    desk.works("cd code/shop; git commit --allow-empty -m second")
    assert set(desk.home.iterdir()) - before == {desk.home / "note"}


def test_a_project_that_holds_orcalinks_data_cannot_uncover_it(desk):
    desk.data = desk.project / "var/orcalink"
    put(desk.data, {"host.db": SECRET})
    desk.start()
    desk.fails("cat var/orcalink/host.db")
    desk.fails("mv var other")
    desk.works("git mv app.py var/")


def test_a_subfolder_commits_without_losing_the_rest_of_its_repository(desk):
    put(desk.project, {"api/a.py": "", "web/.env": f"A={SECRET}"})
    desk.start(desk.project / "api")
    desk.works("git add -A; git commit -m api")
    assert desk.outside("git ls-files").split() == ["api/a.py", "app.py"]
    desk.fails("touch ../app.py")
    assert SECRET not in desk.works("cat ../web/.env")


def test_a_worktree_in_orcalinks_data_commits_and_spares_the_others(desk):
    ours, other = desk.data / "worktrees/ours", desk.data / "worktrees/other"
    desk.outside(f"git worktree add -q {ours}; git worktree add -q {other}")
    desk.start(ours)
    desk.works("touch b; git add -A; git commit -m b; git rebase main")
    desk.run("git worktree prune; git gc")
    desk.outside("git status", other)
    admin = desk.project / ".git/worktrees/ours"
    for script in (f"ls {other}", "echo > .git", f"echo > {admin}/commondir", f"mv {admin} /tmp"):
        desk.fails(script)
    desk.works(f"echo x > {admin}/config.worktree")
    assert not (admin / "config.worktree").exists()


def test_borrowed_objects_are_read_but_no_command_can_borrow_more(desk):
    clone = desk.home / "code/clone"
    desk.outside(f"git clone -q --shared . {clone}")
    desk.start(clone)
    desk.works("git log")
    desk.fails("echo /x >> .git/objects/info/alternates")


def test_a_forged_pointer_opens_no_other_repository(desk):
    put(folder := desk.home / "plain", {"a": ""})
    desk.start(folder)
    desk.works(f"echo 'gitdir: {desk.project}/.git' > .git")
    desk.start(folder)
    desk.fails(f"ls {desk.project}/.git")


def test_settings_and_grants_open_more_folders(desk):
    put(desk.home, {"docs/a": "", "lib/a": "", "lib/.env": f"A={SECRET}"})
    desk.start(readable=[desk.home / "docs"], writable=[desk.home / "out"])
    desk.works("cat ~/docs/a; touch ~/out/a")
    desk.fails("touch ~/docs/a")
    desk.next_turn(granted=["npm test *", f"sandbox write {desk.home}/lib"])
    assert SECRET not in desk.works("touch ~/lib/a; cat ~/lib/.env")


def test_a_link_in_the_place_of_a_grant_or_a_setting_opens_nothing(desk):
    named = {"readable": [desk.project / "data"], "writable": [desk.project / "out"]}
    desk.start(granted=["sandbox read .env"], **named)
    desk.works("ln -s ~/.ssh/id_ed25519 .env; ln -s ~/.ssh data; rmdir out; ln -s ~/.ssh out")
    desk.next_turn()
    assert SECRET not in desk.run("cat .env data/* out/*").stdout


def test_a_readable_file_of_the_project_is_readable_in_its_worktrees(desk):
    desk.outside(f"git worktree add -q {(ours := desk.data / 'worktrees/ours')}")
    put(ours, {".env": f"A={SECRET}\n"})
    desk.start(ours, readable=[desk.project / ".env"])
    assert SECRET in desk.works("cat .env")


class TestCredentialFiles:
    def test_commands_see_the_names_and_how_to_ask(self, desk):
        key = f'KEY="-----BEGIN KEY-----\n{SECRET}\nc2VjcmV0=\n-----END KEY-----"'
        put(desk.project, {".env": f"\ufeffA={SECRET}\r\n# {SECRET}\nexport B = 2\n{key}\n"})
        put(desk.project, {"api/tls.key": SECRET, ".env.example": "A=a\n"})
        desk.start()
        assert desk.works("grep -v '^#' .env") == "A=\nexport B=\nKEY=\n"
        assert "request_access" in desk.works("cat api/tls.key")
        assert desk.works("cat .env.example") == "A=a\n"
        assert not desk.views.commands().can_read(desk.project / ".env")

    def test_the_stand_in_is_never_committed_and_never_replaces_the_file(self, desk):
        put(desk.project, {"api/.env": f"A={SECRET}\n", "api/a.py": ""})
        desk.start()
        desk.works("git stash -u; git stash pop; git add -A; git commit -m all")
        assert "stand-in" in desk.fails("git add -f api/.env")
        for script in ("echo > api/.env", "rm api/.env", "mv api other", "git clean -fdx"):
            desk.fails(script)
        assert ".env" not in desk.outside("git ls-files")
        assert (desk.project / "api/.env").read_text() == f"A={SECRET}\n"

    def test_a_tracked_file_stays_as_it_is_but_one_cannot_be_passed_off_as_tracked(self, desk):
        put(desk.project, {".env.test": "A=public\n"})
        desk.outside("git add -A; git commit -m env")
        put(desk.project, {".env": f"A={SECRET}\n"})
        desk.start()
        desk.works("git update-index --add --cacheinfo 100644,$(git rev-parse :app.py),.env")
        desk.start()
        shown = desk.works("cat .env.test .env")
        assert "public" in shown
        assert SECRET not in shown

    def test_the_agents_own_file_is_shown_until_the_user_fills_it_in(self, desk):
        desk.start()
        desk.works("echo A=dummy > .env; mkdir api; echo A=dummy > api/.env")
        desk.works("echo B=dummy >> .env")
        desk.next_turn()
        assert desk.works("cat .env api/.env").count("dummy") == 3
        put(desk.project, {".env": f"A={SECRET}\n", ".env.local": f"A={SECRET}\n"})
        assert SECRET not in desk.works("cat .env .env.local")

    @pytest.mark.parametrize("disguise", ["touch api/CACHEDIR.TAG", "chmod 0 api"])
    def test_it_stays_covered_when_its_folder_is_kept_from_the_search(self, desk, disguise):
        put(desk.project, {"api/.env": f"A={SECRET}\n"})
        desk.start()
        desk.works(disguise)
        desk.start()
        assert SECRET not in desk.run("chmod 755 api; cat api/.env").stdout
        (desk.project / "api").chmod(0o755)

    def test_a_file_that_an_editor_replaces_is_covered_again(self, desk):
        put(desk.project, {".env": "A=1\n"})
        desk.start()
        before = desk.views.commands()
        assert desk.views.commands() == before
        desk.outside(f"echo B={SECRET} > new; mv new .env")
        assert desk.views.commands() != before

    def test_a_grant_shows_the_values(self, desk):
        put(desk.project, {".env": f"A={SECRET}\n"})
        desk.start(granted=["sandbox read .env"])
        assert SECRET in desk.works("cat .env")
        desk.fails("echo > .env")
        desk.works("git add -A")
        assert ".env" not in desk.outside("git ls-files")
        desk.next_turn(granted=[])
        assert SECRET not in desk.works("cat .env")
