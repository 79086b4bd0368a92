"""Answers a harness's requests in one turn: by the policy, or else by asking a person."""

import os
from collections.abc import Sequence
from pathlib import Path

from host_agent import policy
from host_agent.api.events import ApprovalAsked, QuestionsAsked, RequestSettled
from host_agent.api.values import Action, Question
from host_agent.asking import Asking, Request
from host_agent.harnesses.protocol import Answers, Denial
from host_agent.settings import HostSettings
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store
from host_agent.store.turns import TurnRecord

LONGEST_ACTION = 500_000  # characters; nobody approves what they cannot be shown


class Gate:
    def __init__(self, store: Store, settings: HostSettings, turn: TurnRecord) -> None:
        self._store = store
        self._settings = settings
        self._turn = turn
        self._seconds = settings.approval_hours * 3600

    async def permit(self, action: Action) -> Denial | None:
        situation = await self._situation(action)
        match policy.judge(situation):
            case "allow":
                return None
            case "deny":
                return Denial("read_only")
        if len(action.detail) > LONGEST_ACTION:
            return Denial("too_large")
        # Where a symlink leads is what matters to the person deciding.
        shown = action.model_copy(update={"target": action.target and str(situation.target)})
        rule = policy.rule_for(situation)
        settled = await self._ask(
            ApprovalAsked(request="", action=shown, rule=rule, seconds=self._seconds)
        )
        return _denial(settled)

    async def question(self, questions: Sequence[Question]) -> Answers | Denial:
        settled = await self._ask(
            QuestionsAsked(request="", questions=tuple(questions), seconds=self._seconds)
        )
        return _denial(settled) or settled.answers

    async def _situation(self, action: Action) -> policy.Situation:
        session = await self._store.run(sessions.get, self._turn.session)  # as it is by now
        turn = await self._store.run(turns.find, self._turn.id) or self._turn
        return policy.Situation(
            action,
            target=_real(session.folder / action.target),
            project=_real(session.folder),
            mode=policy.lowest(session.mode, turn.cap, self._settings.max_mode),
            always=session.always,
        )

    async def _ask(self, request: Request) -> RequestSettled:
        reminder = self._settings.reminder_minutes * 60
        return await Asking(self._store, self._turn).ask(request, reminder)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises on a loop of symlinks


def _denial(settled: RequestSettled) -> Denial | None:
    match settled.settlement:
        case "denied" | "timed_out" | "void" as cause:
            return Denial(cause, settled.reason)
    return None
