import asyncio
import dataclasses
import re
import stat

import pytest
from hypothesis import given
from hypothesis import strategies as st

from relay.errors import ErrorCode, LinkError
from relay.identity import Identity
from relay.invite import Invite
from relay.pairing import Membership, pair
from tests.relay.rig import fails, stop
from tests.support.waiting import until

INVITE = Invite("https://bot.example.com", "ab" * 16, "cd" * 12, "ef" * 16)
WORD = str(INVITE)


async def test_pairing_gives_a_membership_that_can_be_kept(rig, gateway, tmp_path):
    identity, path = rig.identity("host"), tmp_path / "membership.json"
    invite = Invite.parse(str(await gateway.invite()))
    membership, reply = await pair(invite, identity, b"\xff laptop")
    assert reply == b"welcome \xff laptop"
    assert gateway.members[identity.peer.id].peer == identity.peer
    assert membership.gateway == gateway.identity.peer
    assert membership.credential not in repr(membership)
    membership.save(path)
    assert Membership.load(path) == membership
    assert rig.identity("host") == identity
    assert {stat.S_IMODE(file.stat().st_mode) for file in (path, identity.path)} == {0o600}


@pytest.mark.parametrize("load", [Identity.load_or_create, Membership.load])
def test_a_damaged_file_is_named(tmp_path, load):
    (tmp_path / "kept").write_text("half of it")
    with fails(ErrorCode.BAD_REQUEST, "kept is damaged"):
        load(tmp_path / "kept")


async def test_an_identity_pairs_again(rig, gateway, host):
    await stop(host.task)
    again = await rig.host(gateway)
    assert await (await again.link(gateway)).invoke("echo", b"hi") == b"hi"


async def test_a_spent_invite_is_refused(rig, gateway, host):
    with fails(ErrorCode.UNKNOWN_CREDENTIAL, "expired or been used"):
        await pair(host.invite, rig.identity("late"), b"", patience=0.2)


async def test_two_holders_of_one_invite_do_not_both_get_in(rig, gateway):
    invite = await gateway.invite()
    tries = [pair(invite, rig.identity(name), b"", patience=2) for name in ("ada", "bob")]
    outcomes = await asyncio.gather(*tries, return_exceptions=True)
    assert {type(outcome) for outcome in outcomes} == {tuple, LinkError}
    assert len(gateway.members) == 1


@pytest.mark.parametrize(
    ("field", "code"), [("secret", ErrorCode.NOT_ALLOWED), ("gateway_id", ErrorCode.WRONG_PEER)]
)
async def test_a_ticket_alone_is_not_enough(rig, gateway, field, code):
    invite = dataclasses.replace(await gateway.invite(), **{field: "12" * 16})
    with fails(code):
        await pair(invite, rig.identity("host"), b"")
    assert gateway.members == {}


async def test_pairing_waits_for_a_gateway_that_is_still_starting(rig, gateway):
    await stop(gateway.task)
    tap = await rig.tap()
    pairing = rig.spawn(pair(await gateway.invite(tap.url), rig.identity("host"), b"", patience=30))
    await until("a first refusal", lambda: tap.received)
    rig.spawn(gateway.client.run())
    assert (await pairing)[1] == b"welcome "


async def test_an_absent_gateway_or_relay_is_named(rig, gateway):
    invite = await gateway.invite()
    await stop(gateway.task)
    with fails(ErrorCode.OFFLINE, "gateway is not connected"):
        await pair(invite, rig.identity("host"), b"", patience=0.1)
    await rig.runner.cleanup()
    with fails(ErrorCode.OFFLINE, f"Cannot reach the relay at {rig.url}"):
        await pair(invite, rig.identity("host"), b"", patience=0.1)


def test_an_invite_is_one_plain_word():
    assert re.fullmatch("[a-z0-9]{20,130}", WORD)
    assert INVITE.secret not in repr(INVITE)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff `{WORD}`\r\n",
        f"“{WORD.upper()}”。",
        f"{WORD[:40]}\n  {WORD[40:80]}\u200b{WORD[80:]}",
        f"```orcalink pair {WORD}```",
    ],
)
def test_an_invite_survives_a_chat_app(text):
    assert Invite.parse(text) == INVITE


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hello", "not an invite"),
        (WORD[:-8], "cut short"),
        (WORD[:30] + "zz" + WORD[32:], "mistyped"),
        (WORD * 100, "too long"),
        ("orca2" + WORD[5:], "Upgrade"),
    ],
)
def test_a_bad_invite_names_its_fault(text, cause):
    with pytest.raises(LinkError, match=cause):
        Invite.parse(text)


@given(st.text())
def test_no_text_crashes_the_invite_parser(text):
    with pytest.raises(LinkError):
        Invite.parse("orca1" + text)
