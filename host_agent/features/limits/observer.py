"""Follows what the provider does in a turn, and puts the turn back in its queue if refused."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace

from host_agent.api.events import Delayed, ModelChanged, Noticed, TurnEnded, Wait
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.limits import backoff, handover, holds, readings, tables
from host_agent.features.limits.settings import WithLimits
from host_agent.features.limits.tables import Hold, Waiting, waits
from host_agent.harnesses.causes import lifting_time
from host_agent.harnesses.protocol import Harness, Input, Report, ToolCall
from host_agent.harnesses.provider_status import (
    Compacting,
    LimitReached,
    LimitsUsed,
    Rerouted,
    Retrying,
)
from host_agent.sessions import speech
from host_agent.sessions.observers import Observed, Observer
from host_agent.store import postponed, sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.workstation.offer import Offer

LONGEST_DETAIL = 500  # characters of the provider's message
LONGEST_REPEAT = 2000  # characters of a prompt that is sent again with every try
LOGIN_CHECK_SECONDS = 5


class ProviderWatch(Observer):
    def __init__(self, store: Store, offer: Offer, observed: Observed) -> None:
        super().__init__(observed)
        self._store = store
        self._offer = offer
        self._settings = WithLimits.of(offer.settings)
        self._steps: list[str] = []
        self._reached: LimitReached | None = None
        self._others: tuple[str, ...] = ()
        self._forgotten = False  # it was to go on in a conversation that is gone

    async def before(self, prompt: Input) -> Input:
        if prompt.slash:
            return prompt
        session, turn = self.observed.session, self.observed.turn
        told = await self._store.run(handover.briefing, session, turn, time.time())
        return replace(prompt, text=f"{told}\n\n{prompt.text}") if told else prompt

    async def recalled(self, report: Report) -> None:
        match report:
            case ToolCall(tool=tool, summary=summary):
                self._steps.append(self._brief(f"{tool} {summary}"))
            case LimitReached():
                self._reached = report

    async def saw(self, report: Report) -> None:
        await self.recalled(report)
        turn = self.observed.turn
        match report:
            case LimitsUsed(windows):
                harness = self.observed.session.harness
                await self._store.run(readings.note, turn, harness, windows, time.time())
            case Retrying(detail):
                await self._delayed(Problem(code="retrying", detail=self._brief(detail)))
            case Compacting(done):
                await self._delayed(Problem(code="compacted" if done else "compacting"))
            case Rerouted(model):
                await self._store.run(turns.note, turn, ModelChanged(model=model))
            case Noticed(problem=Problem(code="context_lost")) if turn.origin == "continue":
                self._forgotten = True
                raise ProblemError("context_lost")

    async def after(self, ended: TurnEnded) -> TurnEnded:
        if ended.outcome != "failed":
            return ended
        if ended.problem and ended.problem.code == backoff.LIMIT and self._settings.wait_for_limits:
            self._others = await self._other_agents()
        return ended.model_copy(update={"resumable": True})

    def postpones(self, tx: Transaction, ended: TurnEnded) -> bool:
        session, now = self.observed.session, time.time()
        if (turn := turns.find(tx, self.observed.turn.id)) is None:
            return False
        if self._steps or ended.answer or ended.outcome == "done":
            handover.keep(tx, turn, session.harness, ended, self._steps)
        if answered := bool(self._steps) or ended.outcome == "done":
            for hold in holds.of_session(tx, session):
                if hold.wait.until <= now:  # or this was answered before the limit was reached
                    tables.holds.delete(tx, tables.holds.c.id == hold.id)
        if ended.outcome != "failed" or not ended.problem or turn.state != "running":
            return False
        if self._forgotten:
            postponed.put_back(tx, turn.id, ended)
            turns.records.amend(tx, turn.id, origin="resume")
            kept = {k: v for k, v in session.conversations.items() if k != session.harness}
            sessions.records.amend(tx, session.id, conversations=kept)
            return True
        waiting = self._counted(tx, ended, afresh=answered)
        if (wait := self._wait(tx, waiting, ended.problem, now)) is None:
            return False
        postponed.put_back(tx, turn.id, speech.cut_off(ended))
        if self._only_goes_on(tx, turn, waiting):
            turns.records.amend(tx, turn.id, origin="continue")
        waited = waiting.waited + wait.until - now if wait.patience else 0
        holds.tell(tx, turn, replace(waiting, waited=waited), wait)
        return True

    def _counted(self, tx: Transaction, ended: TurnEnded, *, afresh: bool) -> Waiting:
        """The turn's record of waiting, with this try in it."""
        session, turn = self.observed.session, self.observed.turn
        first = Waiting(turn.id, session.id, session.harness, session.model, tries=1)
        last = waits.get(tx, turn.id)
        if afresh or not last or (last.harness, last.model) != (first.harness, first.model):
            return first
        return replace(last, tries=last.tries + 1, waited=last.waited + ended.seconds)

    def _wait(self, tx: Transaction, waiting: Waiting, why: Problem, now: float) -> Wait | None:
        """Also has the login's other turns wait, if it is at a limit."""
        session, reached = self.observed.session, self._reached or LimitReached()
        lifts_at = reached.lifts_at or lifting_time(why.detail, now)
        held = next(iter(holds.of_session(tx, session)), None)
        problem = Problem(code=why.code, detail=self._brief(why.detail))
        wait = backoff.wait_after(
            self._settings, waiting, problem, lifts_at, held.wait if held else None, now
        )
        if not (wait and wait.at_limit):
            return wait
        # Where the provider has said little, another model is worth a try.
        whole_login = wait.lifts_at and not reached.only_this_model
        name = holds.login_of(session) if whole_login else holds.model_of(session)
        wait = wait.model_copy(update={"others": self._others})
        return tables.holds.save(tx, Hold(name, session.harness, wait)).wait

    def _only_goes_on(self, tx: Transaction, turn: TurnRecord, waiting: Waiting) -> bool:
        """Whether sending its prompt again would repeat its work, or fill the model's context."""
        if self._steps or turn.origin == "agent":
            return True
        large = len(turn.text) > LONGEST_REPEAT or turn.files or turn.excerpts
        known = waiting.harness in sessions.get(tx, turn.session).conversations
        return bool(large and known and waiting.tries > 1 and not turn.slash)

    async def _other_agents(self) -> tuple[str, ...]:
        """Those that are installed and logged in."""
        ready = set()

        async def check(name: str, harness: Harness) -> None:
            with suppress(ProblemError, TimeoutError):
                async with asyncio.timeout(LOGIN_CHECK_SECONDS):
                    if await harness.obstacle() is None:
                        ready.add(name)

        offered = self._offer.described()
        names = [n for n in offered.harnesses if n not in offered.shells]
        names = [n for n in names if n != self.observed.session.harness]
        await asyncio.gather(*(check(name, self._offer.harness(name)) for name in names))
        return tuple(name for name in names if name in ready)

    async def _delayed(self, why: Problem) -> None:
        await self._store.run(turns.note, self.observed.turn, Delayed(why=why))

    def _brief(self, text: str) -> str:
        return self._store.redactor.text(text).strip()[:LONGEST_DETAIL]
