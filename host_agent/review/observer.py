"""Review's part in every turn: its place, its snapshots and its tests."""

import json
from dataclasses import replace

from host_agent.api.events import TurnEnded
from host_agent.api.values import Tally
from host_agent.checks.observation import read_tests
from host_agent.harnesses.protocol import Input, Launch, Report, ToolCall, ToolResult
from host_agent.observers import Observed, Observer
from host_agent.review import records
from host_agent.review.git import Checkout
from host_agent.review.history import History
from host_agent.review.placement import Placement
from host_agent.review.records import Recording
from host_agent.store.transaction import Store

UNDONE = """\
The user undid earlier changes with /undo, so files are not as you left them. Read them again \
before you rely on them, and do not redo that work unless asked. They include: {paths}

{prompt}"""


class Reviewer(Observer):
    def __init__(
        self, store: Store, placement: Placement, history: History, observed: Observed
    ) -> None:
        super().__init__(observed)
        self._store = store
        self._placement = placement
        self._history = history
        self._checkout: Checkout | None = None
        self._undone: list[Recording] = []  # that this turn's prompt tells of
        self._commands: set[str] = set()  # the calls under way that run one
        self._tests: Tally | None = None

    async def equip(self, launch: Launch) -> Launch:
        session = self.observed.session
        checkout = self._checkout = await self._placement.enter(session, self.observed.turn)
        if checkout is None or checkout.folder == launch.folder.resolve():
            return launch
        return replace(launch, folder=checkout.folder)

    async def before(self, prompt: Input) -> Input:
        if self._checkout is None:
            return prompt
        turn, session = self.observed.turn, self.observed.session
        recording = Recording(
            turn=turn.id, session=session.id, project=session.project, folder=self._checkout.folder
        )
        await self._history.open(self._checkout, recording)
        takes_commands = self.observed.harness.capabilities.takes_commands
        if not (takes_commands or prompt.slash or turn.origin == "agent"):
            self._undone = await self._store.run(records.of_session, session.id, "undone")
        if paths := sorted({file.path for each in self._undone for file in each.changes.files}):
            listed = json.dumps(paths, ensure_ascii=False)
            return replace(prompt, text=UNDONE.format(paths=listed, prompt=prompt.text))
        return prompt

    async def saw(self, report: Report) -> None:
        match report:
            case ToolCall(id=call, arguments={"command": _} | {"cmd": _}):
                self._commands.add(call)
            case ToolResult(id=call, output=output) if call in self._commands:
                self._commands.remove(call)
                self._tests = read_tests(output) or self._tests

    async def after(self, ended: TurnEnded) -> TurnEnded:
        turn, checkout = self.observed.turn, self._checkout
        changes, warm = None, self.observed.harness.capabilities.resident
        try:
            if checkout:
                changes = await self._history.close(
                    checkout, turn.session, turn.id, keep_spare=warm
                )
        finally:
            self._placement.leave(turn)
        if ended.outcome == "done":  # or the prompt may never have reached the agent
            for recording in self._undone:
                await self._store.run(records.save, recording, state="told")
        return ended.model_copy(update={"changes": changes, "tests": self._tests})
