"""Matches a turn's permits with its tool calls, and tells its tracker of each operation."""

from collections.abc import Iterable

from host_agent.api.values import Action
from host_agent.features.review.history.operations import Operation, detaches, is_for, left_running
from host_agent.features.review.history.recorder import Recorder
from host_agent.features.review.history.tracker import Tracker
from host_agent.harnesses.protocol import ToolCall, ToolResult
from host_agent.sessions.observers import Observed


class ToolCalls:
    def __init__(self, recorder: Recorder, observed: Observed) -> None:
        self._recorder = recorder
        self._turn = observed.turn
        self._asks_first = observed.harness.capabilities.gates_everything
        self._calls: dict[str, ToolCall] = {}  # under way
        self._unasked: dict[str, Operation] = {}  # those calls that may act without a permit

    async def called(self, call: ToolCall) -> None:
        self._calls[call.id] = call
        if not self._asks_first:  # it may have acted already, so it is too late for a scan
            operation = Operation(Action(kind="tool", tool=call.tool), open_ended=True)
            async with self._recorder.tracking(self._turn.id) as tracker:
                if tracker:
                    self._unasked[call.id] = operation
                    tracker.operations.append(operation)

    def recalled(self, report: ToolCall | ToolResult, tracker: Tracker) -> None:
        """One from before a restart. Until it ends or asks again, a call may write anywhere."""
        if isinstance(report, ToolCall):
            self._calls[report.id] = report
            operation = Operation(Action(kind="tool", tool=report.tool), open_ended=True)
            self._unasked[report.id] = operation
            tracker.operations.append(operation)
        elif call := self._calls.pop(report.id, None):
            if ended := self._unasked.pop(call.id, None):
                tracker.operations.remove(ended)
            if left_running(call, report) or detaches(call):
                tracker.background_writes = True
                self._recorder.note_background(self._turn.session)

    async def allowed(self, action: Action, operation: Operation | None) -> None:
        """Begins the permitted action's operation. One that only reads has none."""
        if not (operation or self._unasked):
            return
        async with self._recorder.tracking(self._turn.id) as tracker:
            if tracker is None:
                return
            if asked := next((c for c in self._unasked if is_for(action, self._calls[c])), None):
                tracker.operations.remove(self._unasked.pop(asked))
            if operation:
                self._recorder.announce(tracker, operation)
                await tracker.begin(operation)

    async def finished(self, result: ToolResult) -> None:
        if (call := self._calls.get(result.id)) is None:
            return
        async with self._recorder.tracking(self._turn.id) as tracker:
            unasked = self._unasked.pop(call.id, None)
            del self._calls[call.id]
            if tracker is None:
                return
            others = (each for each in tracker.operations if each not in self._unasked.values())
            ended = [unasked] if unasked else _first_of(others, call)
            for each in ended:
                each.failed = each.is_edit and not result.ok
            if any(
                each.detached or (not each.is_edit and left_running(call, result)) for each in ended
            ):
                tracker.background_writes = True
                self._recorder.note_background(self._turn.session)
            # A failed edit stays in doubt: the permit may have been for its retry.
            if ended := [each for each in ended if not each.failed]:
                await tracker.note_action()
                await tracker.end(ended)


def _first_of(operations: Iterable[Operation], call: ToolCall) -> list[Operation]:
    """The call's operations: the first for each file, as a later call's may have begun."""
    first: dict[str, Operation] = {}
    for each in sorted(operations, key=lambda each: each.failed):
        if is_for(each.action, call):
            first.setdefault(each.action.target if each.is_edit else "", each)
    return list(first.values())
