"""Review's part in every turn: its checkout, its changeset and its tests."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from pydantic import JsonValue

from host_agent.api.events import TurnEnded
from host_agent.api.values import Action, Changes
from host_agent.errors import ProblemError
from host_agent.features.review.checks.runs import Runs
from host_agent.features.review.git import Checkout, readable
from host_agent.features.review.history import changesets
from host_agent.features.review.history.changesets import Changeset
from host_agent.features.review.history.operations import command_of, operation_of
from host_agent.features.review.history.recorder import Recorder
from host_agent.features.review.history.tool_calls import ToolCalls
from host_agent.features.review.history.tracker import Tracker
from host_agent.features.review.history.upgrade import Upgrade
from host_agent.features.review.worktrees.placement import Placement
from host_agent.harnesses.protocol import Input, Launch, Report, ToolCall, ToolResult
from host_agent.policy.rules import Rules
from host_agent.sessions.gate import situation_of
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.sessions import BACKGROUND
from host_agent.store.transaction import Store, Transaction
from host_agent.system.deferred import Deferred

UNDONE = """\
The user undid earlier changes with /undo, so files are not as you left them. Read them again \
before you rely on them, and do not redo that work unless asked. They include: {paths}"""
REDONE = """\
The user undid earlier changes of yours and then restored them, so they are in the files again. \
Read them again before you rely on them. They include: {paths}"""


class ReviewObserver(Observer):
    def __init__(
        self,
        store: Store,
        placement: Placement,
        recorder: Recorder,
        upgrade: Upgrade,
        observed: Observed,
    ) -> None:
        super().__init__(observed)
        self._store = store
        self._placement = placement
        self._recorder = recorder
        self._upgrade = upgrade
        self._session = observed.session  # in the folder that the turn runs in
        self._checkout: Checkout | None = None
        self._tracker: Tracker | None = None
        self._tool_calls = ToolCalls(recorder, observed)
        self._runs = Runs(asks_first=observed.harness.capabilities.gates_everything)
        self._opened = False
        self._first_snapshot: Deferred | None = None  # unless it came before the prompt
        self._began_busy = False  # something was writing in the background when the turn began
        self._recorded: Changes | None = None  # by the last host, just before it went
        self._untold: list[Changeset] = []  # undone or redone, as this turn's prompt tells

    async def equip(self, launch: Launch) -> Launch:
        session = self.observed.session
        checkout = self._checkout = await self._placement.enter(session, self.observed.turn)
        launch = replace(launch, snapshot_failed=self._snapshot_failed)
        if checkout is None or checkout.folder == launch.folder.resolve():
            return launch
        return replace(launch, folder=checkout.folder)

    async def _snapshot_failed(self) -> bool:
        if self._first_snapshot:
            await self._first_snapshot.finish()
        return not self._checkout or (self._opened and not self._tracker)

    async def before(self, prompt: Input) -> Input:
        if (checkout := self._checkout) is None:
            return prompt
        turn, session = self.observed.turn, self.observed.session
        self._session = session.at(checkout.folder)
        with suppress(ProblemError):  # of a project that was not there when the host started
            await self._upgrade.move_refs(checkout)
        has_run, untold = await self._store.run(self._history)
        if not self._opened:  # or this is called again, as more of the prompt has arrived
            self._opened = True
            await self._begin(checkout, has_run=has_run)
        takes_commands = self.observed.harness.capabilities.takes_commands
        if not (takes_commands or prompt.slash or turn.origin == "agent"):
            self._untold = untold
        notes = [
            note.format(paths=json.dumps(paths, ensure_ascii=False))
            for state, note in (("undone", UNDONE), ("applied", REDONE))
            if (paths := _paths([each for each in self._untold if each.state == state], checkout))
        ]
        return replace(prompt, text="\n\n".join([*notes, prompt.text]))

    def _history(self, tx: Transaction) -> tuple[bool, list[Changeset]]:
        """Whether the turn has a changeset already, and what the agent has yet to hear of."""
        turn = self.observed.turn
        return bool(changesets.find(tx, turn.id)), changesets.untold(tx, turn.session)

    async def _begin(self, checkout: Checkout, *, has_run: bool) -> None:
        """Where every write of the turn's asks first, the snapshot need only come before those."""
        turn, session = self.observed.turn, self.observed.session
        # These may change files without a call: a harness's own command, a terminal, a team.
        background_writes = (
            turn.slash
            or turn.origin == "agent"
            or bool(BACKGROUND.of(session) or session.parent)
            or self._recorder.has_background(session.id)
        )
        snapshot = partial(self._open, checkout, background_writes=background_writes)
        if has_run or background_writes or not self.observed.harness.capabilities.gates_everything:
            await snapshot()
        else:
            self._first_snapshot = Deferred(snapshot)

    async def _open(self, checkout: Checkout, *, background_writes: bool) -> None:
        turn, session = self.observed.turn, self.observed.session
        changeset = Changeset(
            turn=turn.id, session=session.id, project=session.project, folder=checkout.folder
        )
        self._tracker = await self._recorder.open(
            checkout, changeset, background_writes=background_writes
        )

    def kept(self) -> JsonValue:
        busy = bool(self._tracker and self._tracker.background_writes)
        return [busy, self._recorder.has_background(self._session.id)]

    def restore(self, kept: JsonValue) -> None:
        """Nothing is kept between turns, where only an agent with background work lasts."""
        self._began_busy, has_background = (
            map(bool, kept) if isinstance(kept, list) else (False, True)
        )
        if has_background:
            self._recorder.note_background(self._session.id)

    async def rejoined(self) -> None:
        if self._checkout:
            self._session, self._opened = self.observed.session.at(self._checkout.folder), True
            found = await self._store.run(changesets.find, self.observed.turn.id)
            if found is None:  # it had not acted
                await self._open(self._checkout, background_writes=False)
            elif found.state == "applied":
                self._recorded = found.changes
        async with self._recorder.tracking(self.observed.turn.id) as tracker:
            self._tracker = tracker
        if tracker:  # not saved yet: the calls that are under way have still to be recalled
            tracker.background_writes = self._began_busy

    async def recalled(self, report: Report) -> None:
        if isinstance(report, ToolCall | ToolResult) and self._tracker:
            self._tool_calls.recalled(report, self._tracker)
        match report:
            case ToolCall():
                self._runs.recalled(report.id, command_of(report))
            case ToolResult(id=call, ok=ok, output=output):
                self._runs.finished(call, output, self._change_count, ok=ok)

    async def allowed(self, action: Action) -> None:
        operation = await asyncio.to_thread(
            lambda: operation_of(situation_of(action, self._session, "full", Rules(), ()))
        )
        if operation and self._first_snapshot:
            await self._first_snapshot.finish()
        await self._tool_calls.allowed(action, operation)
        if action.kind == "command":
            self._runs.allowed(action.detail, self._change_count)
        if operation and not operation.open_ended and not self._tracker:
            self._runs.edited()

    async def saw(self, report: Report) -> None:
        match report:
            case ToolCall():
                self._runs.called(report.id, command_of(report), self._change_count)
                await self._tool_calls.called(report)
            case ToolResult(id=call, ok=ok, output=output):
                await self._tool_calls.finished(report)
                self._runs.finished(call, output, self._change_count, ok=ok)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        turn, warm = self.observed.turn, self.observed.harness.capabilities.resident
        try:
            if self._first_snapshot:
                await self._first_snapshot.drop()
            changes = await self._recorder.close(turn.id, keep_cache=warm) or self._recorded
            if self._opened:
                await self._recorder.forget_expired(self._session.project)
            if ended.outcome == "done" and self._untold:  # or the prompt may not have reached it
                await self._store.run(changesets.mark_told, *self._untold)
        finally:
            self._placement.leave(turn)
        tests = self._runs.last(self._change_count)
        return ended.model_copy(update={"changes": changes, "tests": tests})

    @property
    def _change_count(self) -> int:
        return self._tracker.change_count if self._tracker else 0


def _paths(found: Sequence[Changeset], checkout: Checkout) -> list[str]:
    paths: set[str] = set()
    for each in found:
        skipped = {readable(path.removeprefix(checkout.prefix)) for path in each.skipped}
        files = (file.path for file in each.changes.files)
        paths.update(path for path in files if skipped.isdisjoint(path.split(" → ")))
    return sorted(paths)
