from types import SimpleNamespace

import pytest

from channels.feishu import KIND
from gateway.settings import PersonSettings
from orcalink.errors import StartError
from orcalink.setup import trial


class Unsubscribed:
    """A gateway whose bot is connected, and is sent nothing."""

    def troubles(self):
        return {}

    async def accounts_of(self, _admin):
        return []

    async def link_code(self, _admin):
        return "CODE"


async def test_set_up_fails_with_a_hint_if_a_connected_bot_hears_nothing(
    tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(trial, "HINT_SECONDS", 0)
    monkeypatch.setattr(trial, "STEP_SECONDS", 0)
    channels, people = {"feishu": SimpleNamespace(kind=KIND)}, {"ada": PersonSettings()}
    plan = SimpleNamespace(channels=channels, people=people)
    with pytest.raises(StartError, match="The code did not arrive"):
        await trial.Trial(Unsubscribed(), plan, "ada", tmp_path / "orcalink.toml").run()
    assert KIND.setup.if_silent and KIND.setup.if_silent in capsys.readouterr().out
