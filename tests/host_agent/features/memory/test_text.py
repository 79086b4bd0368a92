"""The notes' format, their ranking, and what counts as a credential."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from host_agent.features.memory.index import ranked
from host_agent.features.memory.markdown import notes_in, with_note, without_note
from host_agent.policy.redaction import Redactor

BY_HAND = """\
# Shop

Payments go through Stripe,
never PayPal.

## Habits
* Deploy with `make ship`
  - on Fridays, ask first

  and watch the graphs
1. 测试数据库在本地运行，用pytest跑
- The deployment needs PostgreSQL 16
-
---
- 数量不能为负，根据库存计算
"""
NOTES = notes_in(BY_HAND)


def texts(document):
    return [note.text for note in notes_in(document)]


def test_items_and_paragraphs_are_notes_and_forgetting_one_leaves_the_rest_as_written():
    assert texts(BY_HAND)[:3] == [
        "Payments go through Stripe,\nnever PayPal.",
        "Deploy with `make ship`\n- on Fridays, ask first\n\nand watch the graphs",
        "测试数据库在本地运行，用pytest跑",
    ]
    assert len(NOTES) == 5
    line = "- The deployment needs PostgreSQL 16\n"
    assert without_note(BY_HAND, NOTES[3].id) == BY_HAND.replace(line, "")


def test_a_code_block_stays_whole_and_typed_bullets_are_items():
    steps = "To reset:\n```sh\n# first\nmake stop\n\n- make reset\n```"
    document = f"{steps}\n• One\n• Two\n1、甲\n2、乙\n"
    assert texts(document) == [steps, "One", "Two", "甲", "乙"]
    assert without_note(document, notes_in(document)[0].id).startswith("• One")


PIECES = st.sampled_from(["- ", "# ", "1. ", "```", "---", "\n", "\r\n", " ", "\t", "\u3000", "a"])


@given(st.lists(PIECES | st.text(max_size=2)).map("".join))
def test_any_text_is_one_note_that_reads_back_and_is_kept_once(text):
    if not re.search(r"\w", text := text.strip()):
        return
    document = with_note(BY_HAND.rstrip(), text)
    *others, note = notes_in(document)
    assert others == NOTES and note.text.split() == text.split()
    assert with_note(document, note.text) == with_note(document, text) == document
    assert without_note(document, note.id) == BY_HAND


@pytest.mark.parametrize(
    ("query", "found"),
    [
        ("数据", [2]),
        ("库", [2, 4]),
        ("怎么准备测试数据？", [2]),
        ("ＰＹＴＥＳＴ", [2]),
        ("deploy", [1, 3]),
        ("postgres", [3]),
        ("what is the payment provider", [0]),
        ('stripe" NOT paypal', [0]),
        ("words:* OR NEAR(", []),
        ("'; --", []),
    ],
)
def test_a_query_is_words_in_either_language_and_never_syntax(query, found):
    assert sorted(map(NOTES.index, ranked(NOTES, query, 10))) == found


def test_the_note_with_more_of_the_words_comes_first():
    assert ranked(NOTES, "deploy on friday", 1) == [NOTES[1]]


@pytest.mark.parametrize(
    "text",
    [
        "use sk-" + "invented0" * 3,
        "令牌ghp_" + "a1" * 18,
        "export DB_PASSWORD=swordfish",
        '{"api_key": "abc123def"}',
        "the password is hunter22",
        "数据库密码是 swordfish",
        "密钥：a1b2c3d4",
        "密码 swordfish1",
        "密码是：\u3000swordfish1",
        "**Password:**\xa0swordfish1",
        "password is:\nswordfish1",
        "Server=db;Pwd=swordfish1",
        "DB_PASS=swordfish1",
        "STRIPE_KEY=swordfish1",
        "curl -u ada:swordfish1 localhost",
        "mysql --password swordfish1",
        "https://hooks.slack.com/services/T000/B000/swordfishswordfish",
        "postgres://ada:pw@db/shop",
        "Authorization: Bearer abcdef123456789",
        "-----BEGIN RSA PRIVATE KEY-----\nswordfish",
        "it is a-known-secret",
    ],
)
def test_a_credential_is_suspected_and_masked(text):
    redactor = Redactor(["a-known-secret"])
    assert redactor.suspects(text) and not redactor.suspects(redactor.warily(text))
    assert "swordfish" not in redactor.warily(text)


@pytest.mark.parametrize(
    "text",
    [
        "the password is hashed with bcrypt",
        "The token is refreshed hourly; use bearer authentication",
        "set API_KEY=${STRIPE_KEY_2}",
        "password: str, then login(password=form.password)",
        "密码重置页面有问题",
        "commit 8e696a8e696a8e696a8e696a8e696a8e696a1234 on task-management-dashboard-v2",
        "PWD=/home/ada/shop2 docker run -u 1000:100000 --password-stdin",
        "see http://localhost:3000/@ada",
    ],
)
def test_talk_about_credentials_is_not(text):
    assert not Redactor([]).suspects(text)
