"""`orcalink project add` and `remove`, on the file and on a running host."""

import tomllib

import pytest

from orcalink.errors import StartError
from orcalink.settings.file import SettingsFile
from orcalink.setup import projects
from orcalink.setup.pair import write_settings
from tests.support.terminal import scripted
from tests.support.waiting import until

SHAPES = [
    '[host.projects]\nshop = "."  # the default\n\n[host.harnesses.pi]\nmodel = "${UNSET}"\n',
    '[host.projects.shop]\npath = "."  # the default\ndeny = ["$ rm *"]\n',
    '[host.projects.shop]\npath = "."  # the default\nmcp.db.url = "${UNSET}"\n',
    '[host]\nprojects = { shop = "." }  # the default\n',
    '[host]\nprojects.shop = "."  # the default\nmode = "ask"\n',
    '[host]\nmode = "ask"\n[people.ada]\n[host.projects]\nshop = "."  # the default\n',
    '[host.projects.shop]\npath = "."  # the default\n[people]\n[host.projects.b]\npath = "."\n',
    '[host]\nprojects = { shop = { path = "." } }  # the default\n',
    '\ufeff[host.projects]\r\nshop = "."  # the default\r\n',
]


def written(folder, text):
    path = folder / "orcalink.toml"
    path.write_bytes(text.replace("[host", 'data_dir = "data"\n[host', 1).encode())
    return SettingsFile.read(path, {})


@pytest.mark.parametrize("text", SHAPES)
async def test_adding_and_removing_keep_the_rest_and_the_default(tmp_path, text):
    before = written(tmp_path, text)
    await projects.add(before, "博客", str(tmp_path))
    added = SettingsFile.read(before.path, {})
    assert added.tables["host"]["projects"].keys() > before.tables["host"]["projects"].keys()
    assert next(iter(added.tables["host"]["projects"])) == "shop"
    await projects.remove(added, " 博客")
    assert tomllib.loads(before.path.read_text()) == before.tables
    assert "# the default" in before.path.read_text()


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda file: projects.add(file, "SHOP", "."), "already a project"),
        (lambda file: projects.add(file, "a b", "."), "letters, digits"),
        (lambda file: projects.add(file, "blog", "~nobody/here"), "not a folder"),
        (lambda file: projects.remove(file, "blog"), "has: shop"),
        (lambda file: projects.remove(file, "Shop"), "Add another first"),
    ],
)
async def test_a_slip_changes_nothing(tmp_path, change, said):
    file = written(tmp_path, SHAPES[0])
    before = file.path.read_text()
    with pytest.raises(StartError, match=said):
        await change(file)
    assert file.path.read_text() == before


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("[[host]]", "host: must be a table"),
        ('[host]\nprojects = ["shop", "blog"]', "host.projects: must be a table"),
        (
            '[host]\nprojects = { shop = ".", blog = "." }\npeers.desk.projects = "shop"',
            "host.peers.desk.projects: names shop",
        ),
    ],
)
async def test_a_removal_that_would_leave_unusable_settings_is_refused(tmp_path, text, said):
    (path := tmp_path / "orcalink.toml").write_text(text)
    with pytest.raises(StartError, match=said):
        await projects.remove(SettingsFile.read(path, {}), "shop")
    assert path.read_text() == text


def test_pair_takes_the_same_flags_a_second_time(tmp_path):
    path = written(tmp_path, SHAPES[0].replace("${UNSET}", "any")).path
    for _ in range(2):
        write_settings(path, "desk", [f"blog={tmp_path}"], {})
    assert list(tomllib.loads(path.read_text())["host"]["projects"]) == ["shop", "blog"]
    with pytest.raises(StartError, match="already a project"):
        write_settings(path, "desk", [f"blog={tmp_path.parent}"], {})


@pytest.mark.slow
async def test_a_running_host_takes_the_change_and_its_turn_goes_on(orcalink, chat):
    async def project(*arguments):
        return await scripted(orcalink, "project", *arguments, "--config", path)

    path = orcalink.folder / "up.toml"
    del orcalink.host["projects"]  # so it serves the folder that it starts in
    await orcalink.up()
    await chat.say("/sh touch began; until [ -e go ]; do sleep 0.1; done; echo $((6 * 7))!")
    await chat.tap(await chat.sees(button="Allow"), "Allow")
    await until("the command", (orcalink.project / "began").exists)

    code, text = await project("add", "blog", orcalink.folder / "home")
    assert code == 0
    assert "now has: shop, blog" in text
    await chat.sees("blog")
    assert "now has: blog" in (await project("remove", "shop"))[1]
    (orcalink.project / "go").touch()
    await chat.sees("42!")

    path.write_text(path.read_text().replace("[host]", '[host]\nmdoe = "ask"'))
    code, text = await project("add", "again", ".")
    assert code == 1
    assert "Did you mean mode?" in text
    assert orcalink.processes["up"].poll() is None
