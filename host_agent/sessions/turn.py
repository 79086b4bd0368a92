"""One running turn: journals what its harness reports, and ends exactly once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass, replace
from typing import Any

from host_agent.api.events import Event, Noticed, Text, ToolCalled, ToolFinished, TurnEnded
from host_agent.api.values import Action, Problem, Question
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import (
    Answers,
    Commands,
    Conversation,
    Denial,
    Input,
    Launch,
    NewMessage,
    Output,
    Report,
    Result,
    ToolCall,
    ToolResult,
)
from host_agent.sessions import speech
from host_agent.sessions.gate import Gate
from host_agent.sessions.observers import Observer
from host_agent.sessions.pieces import Pieces
from host_agent.store import passages, sessions, turns
from host_agent.store.transaction import Store, Transaction

log = logging.getLogger(__name__)

TEXT_SECONDS = 0.4  # between batches of text
TEXT_BATCH = 16_000  # characters of a batch; it only shows progress, so the latest are kept
LONGEST_SUMMARY = 120

Prepare = Callable[[Launch], Awaitable[None]]  # has an agent ready for a prompt
Run = Callable[[Input | None], Coroutine[Any, Any, Result]]


@dataclass(eq=False)
class RunningTurn:
    store: Store
    record: turns.TurnRecord
    gate: Gate
    observers: Sequence[Observer]
    pieces: Pieces
    harness: str  # its name
    verbatim: bool  # what the harness writes is a command's output, not an agent's words

    def __post_init__(self) -> None:
        self._passages = [""]  # as far as they are written down; the last is under way
        self._unwritten = ""
        self._marks_messages = False  # whether the harness says where each message begins
        self._output = Output("", cut=False)

    async def run(
        self, launch: Launch, prepare: Prepare, run: Run, halted: asyncio.Future[TurnEnded]
    ) -> TurnEnded:
        """Run the turn to its end, or until `halted` says how it is to end instead."""
        began = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            work = tasks.create_task(self._work(launch, prepare, run))
            halted.add_done_callback(lambda _: self._halt(work, halted.result()))
            while (await asyncio.wait([work], timeout=TEXT_SECONDS))[1]:
                await self._write()
        cut_short = work.cancelled() or (halted.done() and work.result().outcome != "done")
        ended = self._with_words(halted.result() if cut_short else work.result())
        ended = await self._conclude(ended.model_copy(update={"seconds": time.monotonic() - began}))
        await self.store.run(self._end, ended)
        return ended

    def _end(self, tx: Transaction, ended: TurnEnded) -> None:
        if not any(observer.postpones(tx, ended) for observer in self.observers):
            turns.end(tx, self.record, ended)

    def _halt(self, work: asyncio.Task[TurnEnded], ending: TurnEnded) -> None:
        """Happens at once, also while the store is stalled."""
        if work.cancel():
            for observer in self.observers:
                observer.halting(ending)

    async def report(self, report: Report) -> None:
        match report:
            case Text(text=text):
                self._unwritten += text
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
                await self.store.run(sessions.remember, self.record.session, self.harness, report)
            case Commands(names=names):
                await self.store.run(sessions.note_commands, self.record.session, names)
        for observer in self.observers:
            await observer.saw(report)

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

    async def _work(self, launch: Launch, prepare: Prepare, run: Run) -> TurnEnded:
        try:
            result = await self._result(launch, prepare, run)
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

    async def _result(self, launch: Launch, prepare: Prepare, run: Run) -> Result:
        for observer in self.observers:
            launch = await observer.equip(launch)
        self.gate.launched(launch)
        for observer in self.observers:
            if result := await observer.instead(launch):
                return result
        if self.record.origin == "agent":
            await self._prompt(self.record)
            return await run(None)

        async def ready(record: turns.TurnRecord) -> Input:
            if self._unwritten or any(self._passages):  # in answer to a part of the prompt
                self._passages, self._unwritten = [""], ""
                await self.store.run(passages.forget, record.id)
            prompt = await self._prompt(record)
            await prepare(launch)
            return prompt

        return await self.pieces.take(ready, run)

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
            "verbatim": self.verbatim,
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
        if text or events:
            await self.store.run(_note, self.record, number, text, events)

    def _line(self, summary: str) -> str:
        line = " ".join(self.store.redactor.text(summary).split())
        return line if len(line) <= LONGEST_SUMMARY else line[: LONGEST_SUMMARY - 1] + "…"


def _note(
    tx: Transaction, turn: turns.TurnRecord, passage: int, text: str, events: Sequence[Event]
) -> None:
    if text:
        passages.extend(tx, turn.id, passage, text)
        events = (Text(text=text[-TEXT_BATCH:]), *events)
    turns.note(tx, turn, *events)
