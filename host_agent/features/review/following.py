"""Follows a turn's permits and tool calls, and tells its tracker when activities begin and end."""

from collections.abc import Iterable

from host_agent.api.values import Action
from host_agent.features.review.activities import Activity, is_for, went_on
from host_agent.features.review.history import History
from host_agent.harnesses.protocol import ToolCall, ToolResult
from host_agent.sessions.observers import Observed


class Follower:
    def __init__(self, history: History, observed: Observed) -> None:
        self._history = history
        self._turn = observed.turn
        self._asks_first = observed.harness.capabilities.gates_everything
        self._calls: dict[str, ToolCall] = {}  # under way
        self._unasked: dict[str, Activity] = {}  # those calls that may act without a permit

    async def called(self, call: ToolCall) -> None:
        self._calls[call.id] = call
        if not self._asks_first:  # it may have acted already, so it is too late for a look
            activity = Activity(Action(kind="tool", tool=call.tool), open_ended=True)
            async with self._history.tracking(self._turn.id) as tracker:
                if tracker:
                    self._unasked[call.id] = activity
                    tracker.activities.append(activity)

    async def allowed(self, action: Action, activity: Activity | None) -> None:
        """There is no `activity` if the action only reads."""
        if not (activity or self._unasked):
            return
        async with self._history.tracking(self._turn.id) as tracker:
            if tracker is None:
                return
            if asked := next((c for c in self._unasked if is_for(action, self._calls[c])), None):
                tracker.activities.remove(self._unasked.pop(asked))
            if activity:
                self._history.announce(tracker, activity)
                await tracker.begin(activity)

    async def finished(self, result: ToolResult) -> None:
        if (call := self._calls.get(result.id)) is None:
            return
        async with self._history.tracking(self._turn.id) as tracker:
            unasked = self._unasked.pop(call.id, None)
            del self._calls[call.id]
            if tracker is None:
                return
            others = (each for each in tracker.activities if each not in self._unasked.values())
            ended = [unasked] if unasked else _first_of(others, call)
            for each in ended:
                each.failed = each.is_edit and not result.ok
            if any(each.lasts or (not each.is_edit and went_on(call, result)) for each in ended):
                tracker.in_doubt = True
                self._history.note_lasting(self._turn.session)
            # A failed edit stays in doubt: the permit may have been for its retry.
            if ended := [each for each in ended if not each.failed]:
                await tracker.note_action()
                await tracker.end(ended)


def _first_of(activities: Iterable[Activity], call: ToolCall) -> list[Activity]:
    """One for each file that the call names. A later call may have been permitted already."""
    first: dict[str, Activity] = {}
    for each in sorted(activities, key=lambda each: each.failed):
        if is_for(each.action, call):
            first.setdefault(each.action.target if each.is_edit else "", each)
    return list(first.values())
