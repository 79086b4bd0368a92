"""Answers a harness's requests in one turn: by the policy, or else by asking a person."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from host_agent.api.events import ApprovalAsked, QuestionsAsked, RequestSettled
from host_agent.api.values import Action, Mode, Question, Quorum
from host_agent.asking import Asking, Request
from host_agent.disk import LocalDisk
from host_agent.harnesses.protocol import Answers, Denial
from host_agent.policy import lowest
from host_agent.policy.judgement import Judgement, Situation, is_reading, judge
from host_agent.policy.places import Grounds
from host_agent.policy.rules import Rules
from host_agent.settings import HostSettings
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.workstation import Offer

LONGEST_ACTION = 500_000  # characters; nobody approves what they cannot be shown


async def mode_of(store: Store, settings: HostSettings, turn: TurnRecord) -> Mode:
    """As it is by now: `/mode`, or steering that quotes others, may have changed it."""
    _, _, mode = await store.run(_by_now, settings, turn)
    return mode


def _by_now(
    tx: Transaction, settings: HostSettings, turn: TurnRecord
) -> tuple[SessionRecord, TurnRecord, Mode]:
    session, turn = sessions.get(tx, turn.session), turns.find(tx, turn.id) or turn
    above = sessions.find(tx, session.parent) if session.parent else None
    return session, turn, lowest(session.mode, (above or session).mode, turn.cap, settings.max_mode)


def situation_of(
    action: Action, session: SessionRecord, mode: Mode, rules: Rules, private: Sequence[Path]
) -> Situation:
    """Blocks, as does judging it."""
    disk = LocalDisk()
    own = [disk.real(path) for path in private]
    grounds = Grounds(disk, disk.real(session.folder), disk.real(Path.home()), own)
    return Situation(action, grounds, mode, rules, session.always)


class Gate:
    def __init__(self, store: Store, offer: Offer, turn: TurnRecord, project: str) -> None:
        self._store = store
        self._settings = settings = offer.settings
        self._turn = turn
        self._private = offer.private
        # Its rules hold to the turn's end, even if the project is withdrawn meanwhile.
        self._rules = settings.projects[project].rules if project in settings.projects else Rules()
        self._seconds = settings.approval_hours * 3600

    async def permit(self, action: Action, *, approved: bool = False) -> Denial | None:
        """If a person has `approved` exactly this before, only rules and plan mode still apply."""
        session, turn, mode = await self._store.run(_by_now, self._settings, self._turn)
        mode = "full" if approved and mode != "plan" else mode
        # What was granted to others, or before, does not cover a turn that is held to `ask`.
        capped = turn.cap != "full"
        session = session.model_copy(update={"always": ()}) if capped else session
        judgement, shown = await asyncio.to_thread(self._judge, action, session, mode)
        match judgement.verdict:
            case "allow":
                return None
            case "read_only" | "forbidden" as cause:
                return Denial(cause, judgement.rule)
        if len(action.detail) > LONGEST_ACTION:
            return Denial("too_large")
        quorums = tuple(rule.quorum(self._turn.person) for rule in judgement.approvals)
        asked = ApprovalAsked(
            request="",
            action=shown,
            rule="" if capped else judgement.rule,
            seconds=self._seconds,
            quorums=quorums or (Quorum(),),
        )
        settled = await self._ask(asked)
        return _denial(settled)

    async def forbidding(self, action: Action) -> str:
        """The project's rule that forbids it, if there is one."""
        session = await self._store.run(sessions.get, self._turn.session)
        judgement, _ = await asyncio.to_thread(self._judge, action, session, "full")
        return judgement.rule if judgement.verdict == "forbidden" else ""

    async def question(self, questions: Sequence[Question]) -> Answers | Denial:
        settled = await self._ask(
            QuestionsAsked(request="", questions=tuple(questions), seconds=self._seconds)
        )
        return _denial(settled) or settled.answers

    def _judge(
        self, action: Action, session: SessionRecord, mode: Mode
    ) -> tuple[Judgement, Action]:
        """Blocks. Also returns the action as it is shown: with where a symlink leads."""
        situation = situation_of(action, session, mode, self._rules, self._private)
        if session.delegating and action.kind != "tool" and not is_reading(situation):
            situation = replace(situation, mode=lowest(mode, "ask"))
        target = action.target and str(situation.grounds.disk.real(session.folder / action.target))
        return judge(situation), action.model_copy(update={"target": target})

    async def _ask(self, request: Request) -> RequestSettled:
        reminder = self._settings.reminder_minutes * 60
        return await Asking(self._store, self._turn).ask(request, reminder)


def _denial(settled: RequestSettled) -> Denial | None:
    match settled.settlement:
        case "denied" | "timed_out" | "void" as cause:
            return Denial(cause, settled.reason)
    return None
