"""Review's part in every turn: its place, its snapshots and its tests."""

import asyncio
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from host_agent.api.events import TurnEnded
from host_agent.api.values import Action
from host_agent.errors import ProblemError
from host_agent.features.review import records
from host_agent.features.review.activities import activity_of, command_of
from host_agent.features.review.checks.runs import Runs
from host_agent.features.review.following import Follower
from host_agent.features.review.git import Checkout, readable
from host_agent.features.review.history import History
from host_agent.features.review.records import Recording
from host_agent.features.review.tracking import Tracker
from host_agent.features.review.upgrade import Upgrade
from host_agent.features.review.worktrees.placement import Placement
from host_agent.harnesses.protocol import Input, Launch, Report, ToolCall, ToolResult
from host_agent.policy.rules import Rules
from host_agent.sessions.gate import situation_of
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.sessions import BACKGROUND
from host_agent.store.transaction import Store

UNDONE = """\
The user undid earlier changes with /undo, so files are not as you left them. Read them again \
before you rely on them, and do not redo that work unless asked. They include: {paths}"""
REDONE = """\
The user undid earlier changes of yours and then restored them, so they are in the files again. \
Read them again before you rely on them. They include: {paths}"""


class Reviewer(Observer):
    def __init__(
        self,
        store: Store,
        placement: Placement,
        history: History,
        upgrade: Upgrade,
        observed: Observed,
    ) -> None:
        super().__init__(observed)
        self._store = store
        self._placement = placement
        self._history = history
        self._upgrade = upgrade
        self._session = observed.session  # in the folder that the turn runs in
        self._checkout: Checkout | None = None
        self._tracker: Tracker | None = None
        self._follower = Follower(history, observed)
        self._runs = Runs(asks_first=observed.harness.capabilities.gates_everything)
        self._opened = False
        self._news: list[Recording] = []  # undone or redone, as this turn's prompt tells

    async def equip(self, launch: Launch) -> Launch:
        session = self.observed.session
        checkout = self._checkout = await self._placement.enter(session, self.observed.turn)
        if checkout is None or checkout.folder == launch.folder.resolve():
            return launch
        return replace(launch, folder=checkout.folder)

    async def before(self, prompt: Input) -> Input:
        if (checkout := self._checkout) is None:
            return prompt
        turn, session = self.observed.turn, self.observed.session
        self._session = session.at(checkout.folder)
        with suppress(ProblemError):  # of a project that was not there when the host started
            await self._upgrade.move_refs(checkout)
        recording = Recording(
            turn=turn.id, session=session.id, project=session.project, folder=checkout.folder
        )
        # These may change files without a call: a harness's own command, a terminal, a team.
        in_doubt = (
            turn.slash or turn.origin == "agent" or bool(BACKGROUND.of(session) or session.parent)
        )
        if not self._opened:  # or this is called again, as more of the prompt has arrived
            self._opened = True
            self._tracker = await self._history.open(checkout, recording, in_doubt=in_doubt)
        takes_commands = self.observed.harness.capabilities.takes_commands
        if not (takes_commands or prompt.slash or turn.origin == "agent"):
            self._news = await self._store.run(records.of_session, session.id, "undone", "redone")
        notes = [
            note.format(paths=json.dumps(paths, ensure_ascii=False))
            for state, note in (("undone", UNDONE), ("redone", REDONE))
            if (paths := _paths([each for each in self._news if each.state == state], checkout))
        ]
        return replace(prompt, text="\n\n".join([*notes, prompt.text]))

    async def allowed(self, action: Action) -> None:
        activity = await asyncio.to_thread(
            lambda: activity_of(situation_of(action, self._session, "full", Rules(), ()))
        )
        await self._follower.allowed(action, activity)
        if action.kind == "command":
            self._runs.allowed(action.detail, self._sightings)
        if activity and not activity.open_ended and not self._tracker:
            self._runs.edited()

    async def saw(self, report: Report) -> None:
        match report:
            case ToolCall():
                self._runs.called(report.id, command_of(report), self._sightings)
                await self._follower.called(report)
            case ToolResult(id=call, ok=ok, output=output):
                await self._follower.finished(report)
                self._runs.finished(call, output, self._sightings, ok=ok)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        turn, warm = self.observed.turn, self.observed.harness.capabilities.resident
        try:
            changes = await self._history.close(turn.id, keep_spare=warm)
            if ended.outcome == "done" and self._news:  # or the prompt may not have reached it
                await self._store.run(records.tell, *self._news)
        finally:
            self._placement.leave(turn)
        tests = self._runs.last(self._sightings)
        return ended.model_copy(update={"changes": changes, "tests": tests})

    @property
    def _sightings(self) -> int:
        return self._tracker.sightings if self._tracker else 0


def _paths(recordings: Sequence[Recording], checkout: Checkout) -> list[str]:
    paths: set[str] = set()
    for each in recordings:
        spared = {readable(path.removeprefix(checkout.prefix)) for path in each.spared}
        files = (file.path for file in each.changes.files)
        paths.update(path for path in files if spared.isdisjoint(path.split(" → ")))
    return sorted(paths)
