import pytest

from orcalink.errors import StartError
from orcalink.run_gateway import GatewayConfig
from orcalink.run_host import HostConfig
from orcalink.run_up import owner_of
from orcalink.settings.file import SettingsFile

TOKEN = "123456:secret-token-value"
CLEAN = """\
data_dir = "data"
[channels.telegram]
token = "${BOT_TOKEN}"
[people.ada]
role = "admin"
accounts = ["telegram:1001"]
[host]
mode = "ask"
[host.projects]
shop = "code/shop"
"""


@pytest.fixture
def read(tmp_path):
    def read(content):
        path = tmp_path / "orcalink.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        file = SettingsFile.read(path, {"BOT_TOKEN": TOKEN})
        gateway, host = GatewayConfig.read(file), HostConfig.read(file)
        return gateway, host, owner_of(file, gateway, host)

    return read


def test_variables_are_filled_in_and_paths_start_at_the_file(read, tmp_path):
    gateway, host, owner = read(CLEAN)
    assert gateway.secrets == {TOKEN} and host.hidden_variables == {"BOT_TOKEN"}
    assert gateway.folder == tmp_path / "data/gateway"
    assert host.settings.projects["shop"].path == tmp_path / "code/shop"
    assert owner == "ada"


def test_a_short_token_takes_no_other_variable_from_agents(read, monkeypatch):
    _, host, _ = read(f'{CLEAN}[host.services.gpu]\nurl = "http://127.0.0.1:1"\ntoken = "local"')
    given = {"PATH": "/usr/local/bin", "GPU_KEY": "local", "HEADER": f"Bearer {TOKEN}"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    assert given.keys() & host.environment([TOKEN]).keys() == {"PATH"}


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('"admin"', '" Admin "').replace('"ask"', '"ASK"'),
        CLEAN.replace("telegram:1001", "Telegram： １００１"),
    ],
    ids=["bom", "crlf", "case and spaces", "full width"],
)
def test_settings_as_people_save_them_mean_the_same(read, content):
    assert read(content) == read(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("mode =", "moed =", "host.moed: is not known. Did you mean mode?"),
        ("[host]", "[Hots]", "Hots: is not known. Did you mean host?"),
        ("role =", "rol =", "people.ada.rol: is not known. Did you mean role?"),
        ('"ask"', '"yolo"', "host.mode: must be 'plan', 'ask', 'auto', 'confined' or 'full'"),
        ('"ask"', "“ask”", "line 8, column 8). The line has a left double quotation mark"),
        ("mode =", "mode ＝", "fullwidth equals sign: type '='"),
        ("code/shop", r"C:\Users\ada", "single quotes"),
        ("code/shop", r"D:\new\test", "host.projects.shop: has a line break"),
        ("code/shop", r"code\bin", "single quotes"),
        ('"data"', r'"C:\\data\temp"', "data_dir: has a line break"),
        ("[host]", '[host.harnesses.pi]\nenv = {A = "D:\\tools"}\n[host]', "env.A: has a line"),
        ("telegram:1001", "telegram:@ada", "is a name, which anyone can take"),
        ("telegram:1001", "telegram:ada", 'accounts: "ada" is not a user\'s id there'),
        ("BOT_TOKEN", "UNSET", "channels.telegram.token: the environment has no UNSET"),
        ('token = "${BOT_TOKEN}"', "", "channels.telegram.token: is required"),
        ("channels.telegram", "channels.telegarm", "Did you mean telegram?"),
        ('["telegram:1001"]', '"telegram:1001"', "people.ada.accounts: must be a list"),
        ("telegram:1001", "1001", "as CHANNEL:USER_ID"),
        ("[host]", '[people.bob]\naccounts = ["telegram:1001"]\n[host]', "is also ada's"),
        ("[host]", "[people.bob]\n[host]", "host.owner: name whom this workstation serves"),
        ("[host]", '[gateway]\nlisten = "8740"\n[host]', "gateway.listen: write a host and a port"),
        ("[host]", '[gateway]\nrelay_url = "http://r"\n[host]', "both relay_url and relay_token"),
        ('data_dir = "data"', "gateway = 3", "gateway: must be a table"),
    ],
)
def test_a_wrong_setting_names_the_file_the_key_and_the_fix(read, tmp_path, old, new, said):
    with pytest.raises(StartError) as raised:
        read(CLEAN.replace(old, new))
    assert str(raised.value).startswith(str(tmp_path / "orcalink.toml"))
    assert said in str(raised.value) and TOKEN not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "said"),
    [(CLEAN.encode("utf-16"), "UTF-8"), ("a = " + "[" * 5000, "nested"), ("#" * 2**20, "bytes")],
    ids=["utf-16", "nested", "huge"],
)
def test_a_file_that_is_not_settings_is_refused(read, content, said):
    with pytest.raises(StartError, match=said):
        read(content)


def test_with_no_settings_the_web_chat_serves_the_current_folder(read, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    gateway, host, owner = read("")
    assert list(gateway.channels) == ["web"]
    assert gateway.people[owner].accounts == (f"web:{owner}",)
    assert [project.path for project in host.settings.projects.values()] == [tmp_path]


def test_a_host_needs_none_of_the_gateways_variables(tmp_path):
    (path := tmp_path / "shared.toml").write_text(CLEAN)
    assert HostConfig.read(SettingsFile.read(path, {})).settings.mode == "ask"
