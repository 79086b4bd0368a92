"""Decides what becomes of the turns that were running when the last host went."""

import asyncio
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from pydantic import BaseModel, JsonValue, TypeAdapter, ValidationError

from host_agent.api.events import TurnEnded
from host_agent.sessions import speech
from host_agent.sessions.hooks import SessionHooks
from host_agent.store import passages, progress, requests, sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.system.clipping import GAP
from host_agent.system.processes import Spawner
from host_agent.system.runners import Runner
from host_agent.workstation.offer import SHELL

MOST_STARTS = 10  # of one turn, in case it is what kills the host
SHARED = ""  # the `Spawner.lasting` name of what serves all sessions


class Checkpoint(BaseModel):
    """What a runner keeps for the next host, from the moment at which its agent gets a turn."""

    turn: str
    began: float
    harness: str
    agent: JsonValue
    observers: dict[str, JsonValue]
    place: str  # a digest of the folder and the sandbox that it was started in
    launch: str  # and one of the rest
    between_turns: bool = False  # that turn has ended, and left work in the background


class Background(BaseModel):
    """The note of a runner whose program a feature keeps for a session, such as a terminal."""

    session: str
    kept: JsonValue


_NOTE: TypeAdapter[Checkpoint | Background] = TypeAdapter(Checkpoint | Background)


@dataclass(frozen=True)
class Survivor:
    runner: Runner
    checkpoint: Checkpoint
    settled: asyncio.Event = field(default_factory=asyncio.Event)  # reattached, or given up


@dataclass(frozen=True)
class CarriedTurn:
    """One that goes on under this host: in its surviving agent, or else from its start."""

    id: str
    survivor: Survivor | None = None


@dataclass(frozen=True)
class Inheritance:
    """What goes on from the last host."""

    turns: dict[str, CarriedTurn]  # by session
    background: list[tuple[Runner, Background]]  # for the feature that has started each

    @property
    def reattached(self) -> set[str]:
        """The turns whose agents have survived."""
        return {turn.id for turn in self.turns.values() if turn.survivor}


async def inherit(store: Store, spawner: Spawner) -> Inheritance:
    """Every other program that earlier hosts have left is ended."""
    survivors: list[Survivor] = []
    background = []
    for runner in await spawner.reattach():
        with suppress(ValidationError):
            note = _NOTE.validate_python(runner.note)
            if isinstance(note, Checkpoint):
                survivors.append(Survivor(runner, note))
            else:
                background.append((runner, note))
    # A store that was restored from a backup may not know the session.
    background = [each for each in background if await store.run(sessions.find, each[1].session)]
    carried = await store.run(_carried, survivors)
    agents = {turn.survivor.runner: name for name, turn in carried.items() if turn.survivor}
    kept = agents | {runner: note.session for runner, note in background}
    await spawner.sweep(kept, [*kept.values(), *[SHARED] * bool(agents)])
    return Inheritance(carried, background)


def _carried(tx: Transaction, survivors: Sequence[Survivor]) -> dict[str, CarriedTurn]:
    carried = {}
    in_turns = {s.checkpoint.turn: s for s in survivors if not s.checkpoint.between_turns}
    for turn in turns.unfinished(tx):
        if turn.state != "running":
            continue
        survivor, starts = in_turns.get(turn.id), progress.of_turn(tx, turn.id)[progress.UNBEGUN]
        if survivor and not starts and (survivor.runner.touched or turn.origin == "agent"):
            carried[turn.session] = CarriedTurn(turn.id, survivor)
        elif (survivor or starts) and starts < MOST_STARTS and turn.origin != "agent":
            progress.save(tx, turn.id, {progress.UNBEGUN: starts + 1})
            carried[turn.session] = CarriedTurn(turn.id)
        else:
            continue
        requests.inherit(tx, turn.id)
    for survivor in survivors:
        last = turns.find(tx, survivor.checkpoint.turn)
        if last and survivor.checkpoint.between_turns and last.session not in carried:
            # Only a turn equips an agent. This one ends silently once it has been reattached.
            turns.add(tx, turn := last.unprompted_after())
            turns.start(tx, turn.id)
            carried[last.session] = CarriedTurn(turn.id, survivor)
    return carried


def recover(tx: Transaction, hooks: Sequence[SessionHooks], carried: Collection[str]) -> set[str]:
    """Ends the turns that are not carried on. Returns the sessions that have more to do."""
    for turn in turns.unfinished(tx):
        if turn.state == "queued" or turn.id in carried:
            continue
        session = sessions.get(tx, turn.session)
        if any(each.takes_over(session) for each in hooks):
            continue
        ended = TurnEnded(outcome="stopped" if turn.state == "stopping" else "interrupted")
        for each in hooks:
            ended = each.recovered(tx, turn.id, ended) if each.recovered else ended
        said = passages.of_turn(tx, turn.id)
        if said and (turn.shell or session.harness == SHELL):
            # Only its beginning was written down, and there is no telling how much followed.
            ended, said = ended.model_copy(update={"verbatim": True, "cut": True}), [*said, GAP]
        ended = speech.with_words(ended, said)
        turns.end(tx, turn, speech.quietly_if_empty(ended) if turn.origin == "agent" else ended)
    return {turn.session for turn in turns.unfinished(tx)}
