from typing import get_args

import pytest

from cards.wording import catalogue
from channels.protocol import Sender
from host_agent.api import memory as api
from host_agent.api.invokes import Receipt
from host_agent.api.values import Problem
from tests.support.memory_channel import BOB

SHOP = api.Scope(id="scp_1", title="Shop")


async def test_notes_are_listed_as_text_and_a_forgotten_one_can_be_brought_back(chat, host):
    notes = [api.Note(id="a", text="Use *pnpm*"), api.Note(id="1 0 b", text="Two\nlines")]
    host.replies[api.FindNotes] = api.Notes(notes=notes, more="Next")
    host.replies[api.ForgetNote] = api.Forgotten(text="Two\nlines")
    await chat.say("/memory")
    card = await chat.sees("1. Use *pnpm*\n2. Two lines")
    await chat.press(card, "Forget 1", BOB)
    await chat.press(card, "Forget 2")
    await chat.press(await chat.sees("Forgotten"), "Undo")
    await chat.press(card, "More")
    assert (await host.gets(api.AddNote)).text == "Two\nlines"
    assert [order.note for order in host.got(api.ForgetNote)] == ["1 0 b"]
    assert [(await host.gets(api.FindNotes)).page for _ in range(2)] == ["", "Next"]


async def test_subcommands_are_read_as_people_type_them_and_text_is_left_alone(chat, host):
    for line, kind, fields in [
        ("/memory Add: Use “pnpm” — always.", api.AddNote, {"text": "Use “pnpm” — always."}),
        ("／memory　ａｄｄ：周一发布", api.AddNote, {"text": "周一发布"}),
        ("/memory add ::1 is local", api.AddNote, {"text": "::1 is local"}),
        ("/memory delete npm", api.FindNotes, {"query": "npm"}),
        ("/memory 搜索 发布", api.FindNotes, {"query": "发布"}),
        ("/memory forget pnpm", api.FindNotes, {"query": "pnpm"}),
        ("/memory bind “My Shop”", api.BindScope, {"scope": "My Shop"}),
        ("/memory unbind", api.BindScope, {"scope": ""}),
        ("/memory Status.", api.ShowMemory, {}),
    ]:
        await chat.say(line)
        assert fields.items() <= dict(await host.gets(kind)).items()
    await chat.sees("No note matches")
    await chat.sees("Remembered")


@pytest.mark.parametrize("text", ["pnpm only", "status codes are numbers"])
async def test_bare_text_asks_what_was_meant(chat, host, text):
    await chat.say(f"/memory {text}")
    await chat.press(await chat.sees("Add this as a note"), "Add")
    assert (await host.gets(api.AddNote)).text == text


async def test_a_viewer_gets_nothing_and_refusals_say_why(chat, host):
    await chat.say("/memory", Sender("3", "Vic"))
    await chat.sees("role does not allow")
    await chat.say("/memory add " + "x" * 2001)
    await chat.sees("2,000 characters")
    assert not host.orders
    host.replies[api.AddNote] = Receipt(refusal=Problem(code="memory_unbound"))
    await chat.say("/memory add x")
    await chat.sees("/memory bind")


async def test_bind_offers_the_scopes(chat, host):
    host.replies[api.ListScopes] = api.Scopes(scopes=[SHOP])
    host.replies[api.BindScope] = api.Bound(scope=SHOP)
    await chat.say("/memory bind")
    await chat.press(await chat.button("✓ None"), "Shop")
    await chat.sees("now uses the PowerContext scope Shop")
    assert (await host.gets(api.BindScope)).scope == "scp_1"


async def test_status_shows_the_last_outcome(chat, host):
    late = Problem(code="memory_unreachable", detail="No answer in 3 s")
    host.replies[api.ShowMemory] = api.MemoryStatus(
        backend="powercontext",
        scope=SHOP,
        recall=api.Attempt(result="failed", problem=late),
        capture=api.Attempt(result="off"),
    )
    await chat.say("/memory status")
    text = (await chat.sees("PowerContext scope: Shop")).text
    assert "Last recall: failed" in text and "No answer in 3 s" in text
    assert "Last capture: switched off" in text


def test_every_result_is_worded():
    assert {f"memory.result_{result}" for result in get_args(api.Result)} <= catalogue().keys()
