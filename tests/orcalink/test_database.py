"""A gateway's move to PostgreSQL, its care there, and how its settings are read."""

import asyncio
import subprocess

import pytest
from typer.testing import CliRunner

from orcalink.cli import app
from orcalink.errors import StartError
from orcalink.run_gateway import GatewayConfig
from orcalink.settings.file import SettingsFile
from tests.support.deployment import Deployment
from tests.support.platforms.web import Web
from tests.support.postgres import PASSWORD, ask, cluster, tool
from tests.support.waiting import until


def plan_with(tmp_path, url):
    return GatewayConfig.read(
        SettingsFile(tmp_path / "o.toml", {"gateway": {"database_url": url}}, {})
    )


@pytest.mark.parametrize("scheme", ["postgres", " PostgreSQL", "postgresql+psycopg"])
def test_an_address_is_read_as_people_write_it_and_its_password_is_a_secret(tmp_path, scheme):
    plan = plan_with(tmp_path, f"{scheme}://me:long%40secret@db/orca?sslmode=require")
    url = "postgresql://me:long%40secret@db/orca?sslmode=require"
    assert plan.settings.database_url.get_secret_value() == url
    assert {url, "long%40secret", "long@secret"} <= set(plan.secrets)


@pytest.mark.parametrize(
    ("url", "fix"),
    [
        ("mysql://me:hunter22@db/orca", "write it like"),
        ("postgresql://me:x@hunter22@db/orca", "%40"),
        ("postgresql://me:hunter22/x@db/orca", "%2F"),
        ("postgresql://orcalink:orcalink@db/orca", "a random password"),
    ],
)
def test_a_wrong_address_is_refused_without_being_quoted(tmp_path, url, fix):
    with pytest.raises(StartError, match=fix) as raised:
        plan_with(tmp_path, url)
    assert "hunter22" not in str(raised.value)


@pytest.fixture
async def web():
    async with Web() as web:
        yield web


@pytest.fixture
async def orcalink(tmp_path, model, web):
    deployment = Deployment(tmp_path, model, web)
    yield deployment
    await deployment.close()


@pytest.mark.slow
async def test_a_gateway_moves_with_all_it_has_and_comes_back_from_a_dump(orcalink, web):
    async def command(*words):
        line = [*map(str, words), "--config", str(orcalink.folder / "gateway.toml")]
        done = await asyncio.to_thread(CliRunner().invoke, app, line, catch_exceptions=False)
        assert PASSWORD not in done.output
        return done.exit_code, done.output

    def use(url, data="gateway"):
        orcalink.gateway["gateway"]["database_url"] = url
        folder = {"data_dir": str(orcalink.folder / "data" / data)}
        orcalink.configure("gateway", orcalink.gateway | folder)

    async def start():
        before = orcalink.log("gateway").count(": receiving") if orcalink.processes else 0
        orcalink.start("gateway")
        await until("the chat", lambda: orcalink.log("gateway").count(": receiving") > before)

    def history(url):
        rows = ask(url, "SELECT content FROM channels_web_chat.entries ORDER BY position")
        return "\n".join(content for (content,) in rows)

    orcalink.configure("gateway", orcalink.gateway)
    await start()
    web.announced = orcalink.log("gateway").splitlines()
    await web.say("/lang zh")
    await web.say("/pair")
    await orcalink.delivered("gateway")
    await orcalink.kill("gateway")
    key = (orcalink.folder / "data/gateway/gateway/identity.pem").read_bytes()
    assert "gateway.db is sound" in (await command("doctor"))[1]

    use(url := cluster().new_database())
    code, text = await command("doctor")
    assert code == 1 and "orcalink database move" in text
    code, text = await command("database", "move")
    assert code == 0 and "gateway.moved.db" in text
    code, text = await command("backup", orcalink.folder / "backup.zip")
    assert code == 1 and "pg_dump" in text

    use(url, "elsewhere")
    await start()
    await web.say("/status")  # with the login from before
    await until("an answer in Chinese", lambda: "工作站" in history(url).partition("/status")[2])
    assert "orcalink pair" in history(url) and ask(url, "SELECT id FROM gateway.invites")
    assert (orcalink.folder / "data/elsewhere/gateway/identity.pem").read_bytes() == key
    assert "store: PostgreSQL answers, and a gateway is active" in (await command("doctor"))[1]

    dump, fresh = orcalink.folder / "orcalink.dump", cluster().new_database()
    subprocess.check_call([tool("pg_dump"), "--format=custom", f"--file={dump}", url])
    subprocess.check_call([tool("pg_restore"), "--no-owner", f"--dbname={fresh}", dump])
    use(fresh)
    code, text = await command("restore", dump)
    assert code == 1 and "pg_restore" in text
    assert (await command("database", "restored"))[0] == 0
    assert "orcalink pair" in history(fresh) and not ask(fresh, "SELECT id FROM gateway.invites")

    moved = orcalink.folder / "data/gateway/gateway/gateway.moved.db"
    moved.rename(moved.with_name("gateway.db"))
    code, text = await command("database", "move")
    assert code == 1 and "already holds" in text
