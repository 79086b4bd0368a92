"""One running turn: journals what its harness reports, and ends exactly once."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence

from host_agent.api.events import Event, Noticed, Text, ToolCalled, ToolFinished, TurnEnded
from host_agent.api.values import Action, Problem, Question
from host_agent.errors import ProblemError
from host_agent.gate import Gate
from host_agent.harnesses.protocol import (
    Answers,
    Commands,
    Conversation,
    Denial,
    Input,
    Launch,
    Report,
    Result,
    ToolCall,
    ToolResult,
)
from host_agent.observers import Observer
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store

log = logging.getLogger(__name__)

TEXT_SECONDS = 0.4  # between batches of text
TEXT_BATCH = 16_000  # characters of a batch; it only shows progress, so the latest are kept
LONGEST_SUMMARY = 120
LONGEST_ANSWER = 2_000_000

Perform = Callable[[Launch, Input | None], Awaitable[Result]]


class RunningTurn:
    def __init__(
        self,
        store: Store,
        record: turns.TurnRecord,
        gate: Gate,
        observers: Sequence[Observer],
        *,
        harness: str,
        verbatim: bool,
    ) -> None:
        self._store = store
        self._record = record
        self._gate = gate
        self._observers = observers
        self._harness = harness
        self._verbatim = verbatim
        self._unwritten = ""
        self._since_last_call: list[str] = []

    async def play(
        self, launch: Launch, perform: Perform, halted: asyncio.Future[TurnEnded]
    ) -> TurnEnded:
        """Run `perform` to its end, or until `halted` says how the turn is to end instead."""
        began = time.monotonic()
        async with asyncio.TaskGroup() as tasks:
            work = tasks.create_task(self._work(launch, perform))
            either = [work, halted]
            while not (work.done() or halted.done()):
                await asyncio.wait(
                    either, timeout=TEXT_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                if not (work.done() or halted.done()):
                    await self._write()
            work.cancel()
        cut_short = work.cancelled() or (halted.done() and work.result().outcome != "done")
        ended = halted.result() if cut_short else work.result()
        answer = ended.answer
        if not answer and ended.outcome != "done":
            answer = self._store.redactor.split("".join(self._since_last_call))[0]
        facts = {"answer": answer, "verbatim": self._verbatim, "seconds": time.monotonic() - began}
        ended = await self._conclude(ended.model_copy(update=facts))
        await self._store.run(turns.end, self._record, ended)
        return ended

    async def report(self, report: Report) -> None:
        match report:
            case Text(text=text):
                self._unwritten += text
                self._since_last_call.append(text)
            case ToolCall(id=call, tool=tool, summary=summary):
                self._since_last_call.clear()
                await self._write(ToolCalled(call=call, tool=tool, summary=self._line(summary)))
            case ToolResult(id=call, ok=ok):
                await self._write(ToolFinished(call=call, ok=ok))
            case Noticed():
                await self._write(report)
            case Conversation():
                await self._store.run(
                    sessions.remember, self._record.session, self._harness, report
                )
            case Commands(names=names):
                await self._store.run(sessions.change, self._record.session, commands=names)
        for observer in self._observers:
            await observer.saw(report)

    async def permit(self, action: Action) -> Denial | None:
        return await self._gate.permit(action)

    async def question(self, questions: Sequence[Question]) -> Answers | Denial:
        return await self._gate.question(questions)

    async def _work(self, launch: Launch, perform: Perform) -> TurnEnded:
        try:
            result = await self._result(launch, perform)
        except ProblemError as error:
            result = Result(problem=error.problem)
        except Exception as error:  # one harness's bug must not take the other sessions down
            log.exception("Turn %s failed", self._record.id)
            result = Result(problem=Problem(code="host_failed", detail=repr(error)))
        return TurnEnded(
            outcome="failed" if result.problem else "done",
            answer=self._store.redactor.text(result.answer),
            problem=result.problem,
            usage=result.usage,
        )

    async def _result(self, launch: Launch, perform: Perform) -> Result:
        for observer in self._observers:
            launch = await observer.equip(launch)
        for observer in self._observers:
            if result := await observer.instead(launch):
                return result
        prompt = Input(self._record.text, slash=self._record.slash)
        for observer in self._observers:
            prompt = await observer.before(prompt)
        return await perform(launch, None if self._record.origin == "agent" else prompt)

    async def _conclude(self, ended: TurnEnded) -> TurnEnded:
        if len(ended.answer) > LONGEST_ANSWER:
            problem = ended.problem or Problem(code="answer_cut")
            cut = {"answer": ended.answer[:LONGEST_ANSWER], "problem": problem}
            ended = ended.model_copy(update=cut)
        for observer in reversed(self._observers):
            try:
                ended = await observer.after(ended)
            except Exception:
                log.exception("%s failed after turn %s", type(observer).__name__, self._record.id)
        return ended

    async def _write(self, *events: Event) -> None:
        """Journal the text so far, then these."""
        text, self._unwritten = self._store.redactor.split(self._unwritten)
        if events:
            text, self._unwritten = text + self._unwritten, ""
        if text:
            events = (Text(text=text[-TEXT_BATCH:]), *events)
        if events:
            await self._store.run(turns.note, self._record, *events)

    def _line(self, summary: str) -> str:
        line = " ".join(self._store.redactor.text(summary).split())
        return line if len(line) <= LONGEST_SUMMARY else line[: LONGEST_SUMMARY - 1] + "…"
