"""Gathers the turns that were cut off together on one card, and resumes them at one tap."""

from dataclasses import replace
from functools import partial

from pydantic import BaseModel

from cards.card import Card
from cards.tree import plain
from cards.wording import Words
from gateway.calls import Call, on_press, prompts
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Turn
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views.actions import ButtonAction
from gateway.views.phrases import naming

TOGETHER_SECONDS = 60
DELAY_SECONDS = 1.0  # so that the card comes whole, and after each turn's own


class ResumeAll(ButtonAction, frozen=True):
    kind = "resume-all"
    turns: tuple[str, ...]


class _Batch(BaseModel):
    at: float = 0
    turns: list[str] = []


def gather(tx: Tx, turn: Turn) -> None:
    """Teams, plans and jobs go on by their own rules, and a command is never run again in bulk."""
    session, host = tables.sessions.one(tx, turn.session), tables.hosts.one(tx, turn.host)
    if session.parent or turn.job or turn.shell or session.is_shell_on(host):
        return
    note = f"interrupted:{turn.host}:{turn.person}"
    last = _Batch.model_validate_json(tables.notes.read(tx, note) or "{}")
    earlier = _unresumed(tx, last.turns) if tx.now - last.at < TOGETHER_SECONDS else []
    cut_off = [*earlier, turn]
    ids = [each.id for each in cut_off]
    tables.notes.write(tx, note, _Batch(at=tx.now, turns=ids).model_dump_json())
    person = tables.people.one(tx, turn.person)
    place = turn.place if all(each.place == turn.place for each in earlier) else person.home
    if earlier and place:
        to = replace(Audience.of(person, place), presser=person.id)
        card = _card(to.words, cut_off, host.name)
        desired.post(tx, to, card, key=_key(ids[0]), delay=DELAY_SECONDS)


@on_press(ResumeAll)
def resume_all(call: Call, action: ResumeAll) -> None:
    """Each in its own chat, where a refusal is shown too."""
    left = _unresumed(call.tx, list(action.turns))
    for turn in left:
        there = replace(call.within(turn.session), place=turn.place)
        there.attempt(partial(prompts.resume, there, turn.id))
    if not _unresumed(call.tx, list(action.turns)):
        desired.close(call.tx, _key(action.turns[0]), call.words("interrupted.resumed"))


def _unresumed(tx: Tx, ids: list[str]) -> list[Turn]:
    found = filter(None, (tables.turns.get(tx, each) for each in ids))
    origin = tables.turns.c.origin
    return [turn for turn in found if not tables.turns.count(tx, origin == f"resume {turn.id}")]


def _key(first_turn: str) -> str:
    return f"interrupted:{first_turn}"


def _card(words: Words, turns: list[Turn], host: str) -> Card:
    resume = ResumeAll(turns=tuple(turn.id for turn in turns))
    return Card(
        words("interrupted.title", n=len(turns), host=host),
        (*naming(words, [turn.text or "…" for turn in turns]), plain(words("interrupted.how"))),
        buttons=((resume.button(words("interrupted.resume_all"), "primary"),),),
        tone="attention",
    )
