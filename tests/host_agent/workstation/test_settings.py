from pathlib import Path

import pytest
from pydantic import ValidationError

from host_agent.policy.redaction import credentials_in
from host_agent.settings import HostSettings


def test_choices_tolerate_case_and_spaces():
    settings = HostSettings(mode=" Auto", sh="NOBODY ", harness="Claude", harnesses={"Claude": {}})
    assert (settings.mode, settings.sh, settings.harness) == ("auto", "nobody", "claude")
    assert list(settings.harnesses) == ["claude"]


def test_names_tolerate_full_width_letters_but_keep_chinese_punctuation():
    project = {"path": "a", "approvals": [{"match": "$ rm *", "people": "Ｂｏｂ"}]}
    peers = {"Ｍａｃ－２": {"owner": "Ｂｏｂ\u3000"}, "gpu": {"owner": "张三（后端）"}}
    settings = HostSettings(name="Ｄｅｓｋ", peers=peers, projects={"a": project})
    assert [(name, peer.owner) for name, peer in settings.peers.items()] == [
        ("mac-2", "bob"),
        ("gpu", "张三（后端）"),
    ]
    assert (settings.name, settings.projects["a"].approvals[0].people) == ("Desk", ("Bob",))


def test_projects_are_anchored_and_default_to_the_current_folder():
    base, current = Path("/etc/orcalink"), Path("/code/shop")
    settings = HostSettings(projects={"a": "~/a", "b": {"path": "b"}}).anchored(base, current)
    assert [project.path for project in settings.projects.values()] == [
        Path.home() / "a",
        base / "b",
    ]
    assert HostSettings().anchored(base, current).projects["shop"].path == current


@pytest.mark.parametrize(
    ("table", "fix"),
    [
        ({"mode": "full"}, 'set max_mode = "full"'),
        ({"mode": "yolo"}, "'plan', 'ask', 'auto', 'confined' or 'full'"),
        ({"projects": {"a": " "}}, "folder in quotes"),
        ({"harnesses": {"claude": {"args": "-x 1"}}}, "write a list"),
        ({"projects": {"a": {"path": "a", "deny": ["git push"]}}}, r'such as "\$ npm test'),
        ({"projects": {"a": {"path": "a", "deny": ["Bash(rm:*)"]}}}, "is not a rule"),
        ({"projects": {"a": {"path": "a", "deny": ["$ git push:*"]}}}, "no colon"),
        ({"projects": {"a": {"path": "a", "deny": ["$ curl * | sh"]}}}, "for each command"),
        ({"projects": {"a": {"path": "a", "ask": ["$ echo 'a"]}}}, "never closed"),
        ({"projects": {"a": {"path": "a", "ask": ["edit ../b"]}}}, "needs a path"),
        ({"projects": {"a": {"path": "a", "ask": ["tool A, B"]}}}, "one for each"),
        ({"projects": {"a": {"path": "a", "allow": ["net https://a.example/x"]}}}, "one host"),
    ],
)
def test_an_error_carries_its_fix(table, fix):
    with pytest.raises(ValidationError, match=fix):
        HostSettings.model_validate(table)


@pytest.mark.parametrize(("highest", "first"), [("plan", "plan"), ("ask", "ask"), (" Auto", "ask")])
def test_a_max_mode_below_confined_starts_sessions_asking(highest, first):
    assert HostSettings(max_mode=highest).mode == first


def test_sessions_start_confined_unless_a_mode_is_named():
    assert HostSettings().mode == HostSettings(max_mode="full").mode == "confined"
    assert HostSettings(mode="auto").mode == "auto"


def test_rules_tolerate_how_people_type():
    project = {"path": "a", "deny": " Read  secrets/ ", "ask": ["＄git push —force", "$ say “a b”"]}
    settings = HostSettings(projects={"a": project}).projects["a"]
    assert settings.deny == ("read secrets/",)
    assert settings.ask == ("$ git push --force", '$ say "a b"')


def test_credentials_are_known_by_their_name_or_their_place_in_a_url():
    environment = {"A_API_KEY": "k", "GIT_AUTHOR_NAME": "Ada", "PROXY": "http://me:pw@proxy"}
    assert credentials_in(environment) == {"k", "pw"}
