"""One running turn: journals what its harness reports, and ends exactly once."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from host_agent.api.events import Event, Noticed, Text, ToolCalled, ToolFinished, TurnEnded
from host_agent.api.values import Action, Problem, Question
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import (
    Answers,
    Commands,
    Conversation,
    Denial,
    Harness,
    Input,
    Launch,
    NewMessage,
    Output,
    Report,
    Result,
    ToolCall,
    ToolResult,
)
from host_agent.harnesses.reattaching import NotPromptedError
from host_agent.sessions import speech
from host_agent.sessions.gate import Gate
from host_agent.sessions.observers import Observer
from host_agent.sessions.pieces import Pieces
from host_agent.sessions.recovery import CarriedTurn, Survivor
from host_agent.sessions.replay import Replay
from host_agent.sessions.warm_agent import CutOffError, WarmAgent
from host_agent.store import passages, progress, requests, sessions, turns
from host_agent.store.transaction import Store, Transaction

log = logging.getLogger(__name__)

TEXT_SECONDS = 0.4  # between batches of text
TEXT_BATCH = 16_000  # characters of a batch; it only shows progress, so the latest are kept
LONGEST_SUMMARY = 120
ASKED_AGAIN_SECONDS = 60  # after a restart, by which an agent has repeated its open requests


@dataclass(eq=False)
class RunningTurn:
    store: Store
    record: turns.TurnRecord
    gate: Gate
    observers: Sequence[Observer]
    pieces: Pieces
    name: str  # of the harness
    harness: Harness
    agent: WarmAgent
    check: Callable[[Launch], None]  # refuses one that no agent may be started with
    carried: CarriedTurn | None = None

    def __post_init__(self) -> None:
        self._passages = [""]  # as far as they are written down; the last is under way
        self._unwritten = ""
        self._marks_messages = False  # whether the harness says where each message begins
        self._output = Output("", cut=False)
        self._replay = Replay(Counter())
        self._survivor = self.carried and self.carried.survivor
        self._prompted = False
        # By the clock, for the next host. This one goes by a timer.
        self._began = self._survivor.checkpoint.began if self._survivor else time.time()

    async def run(self, launch: Launch, halted: asyncio.Future[TurnEnded]) -> TurnEnded:
        """Run the turn to its end, or until `halted` says how it is to end instead."""
        began = time.monotonic() - max(0, time.time() - self._began)
        if self.carried:
            await self._take_over()
        async with asyncio.TaskGroup() as tasks:
            work = tasks.create_task(self._work(launch))
            if self.carried:
                tasks.create_task(self._drop_unclaimed_requests(work))
            halted.add_done_callback(lambda _: self._halt(work, halted.result()))
            while (await asyncio.wait([work], timeout=TEXT_SECONDS))[1]:
                await self._write()
        if self._survivor and not self._prompted:  # it was never reached
            await self._survivor.runner.end()
        cut_short = work.cancelled() or (halted.done() and work.result().outcome != "done")
        ended = self._with_words(halted.result() if cut_short else work.result())
        ended = await self._conclude(ended.model_copy(update={"seconds": time.monotonic() - began}))
        await self.store.run(self._end, ended)
        return ended

    def mark(self, *, between_turns: bool) -> None:
        """Has the agent's runner keep it for the next host."""
        keeping = (each for each in self.observers if each.keeps_for_agent or not between_turns)
        kept = {type(observer).__name__: observer.kept() for observer in keeping}
        self.agent.mark(self.record.id, self._began, self.name, kept, between_turns=between_turns)

    async def _take_over(self) -> None:
        self._replay = Replay(await self.store.run(progress.of_turn, self.record.id))
        self._passages = await self.store.run(passages.of_turn, self.record.id) or [""]
        if self._survivor:
            self.pieces.too_late = True
            for observer in self.observers:
                observer.restore(self._survivor.checkpoint.observers.get(type(observer).__name__))

    async def _drop_unclaimed_requests(self, work: asyncio.Task[TurnEnded]) -> None:
        if (await asyncio.wait([work], timeout=ASKED_AGAIN_SECONDS))[1]:
            await self.store.run(requests.disinherit, self.record.id)

    def _end(self, tx: Transaction, ended: TurnEnded) -> None:
        for observer in self.observers:
            observer.ending(tx)
        if not any(observer.postpones(tx, ended) for observer in self.observers):
            turns.end(tx, self.record, ended)

    def _halt(self, work: asyncio.Task[TurnEnded], ending: TurnEnded) -> None:
        """Happens at once, also while the store is stalled."""
        if work.cancel():
            for observer in self.observers:
                observer.halting(ending)

    async def report(self, report: Report) -> None:
        if isinstance(report, Text):
            old, new = self._replay.split(report.text)
            self._unwritten += new
            if old:
                await self._recall(Text(text=old))
            if new or not old:
                await self._show(Text(text=new))
        elif self._replay.is_old(report):
            await self._recall(report)
        else:
            await self._journal(report)
            await self._show(report)

    async def _recall(self, report: Report) -> None:
        """It is in the journal since before a restart."""
        self._marks_messages |= isinstance(report, NewMessage)
        parts = isinstance(report, NewMessage if self._marks_messages else ToolCall)
        if parts and self._passages[-1] and not self._replay.text_is_behind:
            self._passages.append("")
        for observer in self.observers:
            await (observer.recalled if self._survivor else observer.saw)(report)

    async def _show(self, report: Report) -> None:
        for observer in self.observers:
            await observer.saw(report)

    async def _journal(self, report: Report) -> None:
        match report:
            case NewMessage():
                self._marks_messages = True
                await self._write(flush=True, ends_passage=True)
            case Output():
                self._output = report
            case ToolCall(id=call, tool=tool, summary=summary):
                self.pieces.too_late = True
                called = ToolCalled(call=call, tool=tool, summary=self._line(summary))
                # A subagent's call can come in the middle of a sentence.
                await self._write(called, flush=True, ends_passage=not self._marks_messages)
            case ToolResult(id=call, ok=ok):
                await self._write(ToolFinished(call=call, ok=ok))
            case Noticed():
                await self._write(report)
            case Conversation():
                await self.store.run(sessions.remember, self.record.session, self.name, report)
            case Commands(names=names):
                await self.store.run(sessions.note_commands, self.record.session, names)

    async def permit(self, action: Action) -> Denial | None:
        await self._before_request()
        if denial := await self.gate.permit(action):
            return denial
        for observer in self.observers:
            await observer.allowed(action)
        return None

    async def question(self, questions: Sequence[Question]) -> Answers | Denial:
        await self._before_request()
        return await self.gate.question(questions)

    async def _before_request(self) -> None:
        """The request takes along what is written down by then."""
        self.pieces.too_late = True
        await self._write(flush=True)

    async def _work(self, launch: Launch) -> TurnEnded:
        try:
            result = await self._result(launch)
        except CutOffError:
            return TurnEnded(outcome="interrupted")
        except ProblemError as error:
            result = Result(problem=error.problem)
        except Exception as error:  # one harness's bug must not take the other sessions down
            log.exception("Turn %s failed", self.record.id)
            result = Result(problem=Problem(code="host_failed", detail=repr(error)))
        return TurnEnded(
            outcome="failed" if result.problem else "done",
            answer=self.store.redactor.text(result.answer),
            problem=result.problem,
            usage=result.usage,
        )

    async def _result(self, launch: Launch) -> Result:
        for observer in self.observers:
            launch = await observer.equip(launch)
        # Nothing restarts an agent that speaks unprompted, though the mode may have changed.
        unconfined = self.record.origin == "agent" and not (self._survivor or self.agent.confined)
        self.gate.launched(replace(launch, sandbox=None) if unconfined else launch)
        if self._survivor:
            try:
                return await self._rejoin(launch, self._survivor)
            except NotPromptedError:
                self._survivor = None
        for observer in self.observers:
            if result := await observer.instead(launch):
                return result
        if self.record.origin == "agent":
            await self._prompt(self.record)
            return await self._hand_over(None)

        async def ready(record: turns.TurnRecord) -> Input:
            if self._prompted:  # with a part of the prompt
                self._passages, self._unwritten, self._replay = [""], "", Replay(Counter())
                await self.store.run(_start_afresh, record.id)
            prompt = await self._prompt(record)
            self.check(launch)
            await self.agent.prepare(self.harness, launch, self)
            return prompt

        return await self.pieces.take(ready, self._hand_over)

    async def _hand_over(self, prompt: Input | None) -> Result:
        """In this order, the next host can always tell whether the agent has had the prompt."""
        self.mark(between_turns=False)
        self._prompted = True
        await self.store.run(progress.begin, self.record.id)
        return await self.agent.run(prompt, self)

    async def _rejoin(self, launch: Launch, survivor: Survivor) -> Result:
        for observer in self.observers:
            await observer.rejoined()
        await self.agent.reattach(self.harness, launch, self, survivor)
        self._prompted = True
        survivor.settled.set()
        if survivor.checkpoint.between_turns:
            self.agent.listen()
            return Result()
        return await self.agent.rejoin(self)

    async def _prompt(self, record: turns.TurnRecord) -> Input:
        self.record = record
        prompt = Input(record.text, slash=record.slash)
        for observer in self.observers:
            observer.observed = replace(observer.observed, turn=record)
            prompt = await observer.before(prompt)
        return prompt

    def _with_words(self, ended: TurnEnded) -> TurnEnded:
        redactor = self.store.redactor
        last, held = redactor.split(self._unwritten)
        last = self._passages[-1] + last + (held if ended.outcome == "done" else "")
        output = redactor.text(self._output.text)
        if ended.outcome in ("stopped", "interrupted"):  # perhaps in the middle of a secret
            output = redactor.split(output)[0]
        facts = {
            "answer": ended.answer or output,
            "cut": self._output.cut,
            "verbatim": self.harness.capabilities.takes_commands,
        }
        return speech.with_words(ended.model_copy(update=facts), [*self._passages[:-1], last])

    async def _conclude(self, ended: TurnEnded) -> TurnEnded:
        for observer in reversed(self.observers):
            try:
                ended = await observer.after(ended)
            except Exception:
                log.exception("%s failed after turn %s", type(observer).__name__, self.record.id)
        return speech.quietly_if_empty(ended) if self.record.origin == "agent" else ended

    async def _write(self, *events: Event, flush: bool = False, ends_passage: bool = False) -> None:
        """Write the text so far down, then journal these.

        An ending that could begin a secret is held back, unless no more is expected: `flush`.
        """
        text, self._unwritten = self.store.redactor.split(self._unwritten)
        if flush:
            text, self._unwritten = text + self._unwritten, ""
        number = len(self._passages)
        self._passages[-1] += text
        if ends_passage and self._passages[-1]:
            self._passages.append("")
        if text or events or (self._replay.has_news and not flush):
            counts = self._replay.counts(len(self._unwritten))
            await self.store.run(_note, self.record, number, text, events, counts)

    def _line(self, summary: str) -> str:
        line = " ".join(self.store.redactor.text(summary).split())
        return line if len(line) <= LONGEST_SUMMARY else line[: LONGEST_SUMMARY - 1] + "…"


def _start_afresh(tx: Transaction, turn: str) -> None:
    passages.forget(tx, turn)
    progress.reset(tx, turn)


def _note(
    tx: Transaction,
    turn: turns.TurnRecord,
    passage: int,
    text: str,
    events: Sequence[Event],
    counts: Mapping[str, int],
) -> None:
    progress.save(tx, turn.id, counts)
    if text:
        passages.extend(tx, turn.id, passage, text)
        events = (Text(text=text[-TEXT_BATCH:]), *events)
    turns.note(tx, turn, *events)
