"""How the host's events move a turn along. Pure."""

from dataclasses import replace

from gateway.model import Activity, Tool, Turn
from host_agent.api import events

TEXT_KEPT = 600  # characters of what the agent is writing
TOOLS_KEPT = 6
ANSWERS = events.Text, events.ToolCalled, events.ApprovalAsked, events.QuestionsAsked  # of a model


def fold(turn: Turn, event: object, now: float) -> Turn:
    match event:
        case events.TurnQueued():
            return turn.queue()
        case events.TurnStarted():
            return turn.start(now)
        case events.TurnPostponed(wait=wait):
            return turn.postpone(wait)
        case _ if isinstance(event, ANSWERS):
            activity = replace(turn.stop_waiting().activity, delay=None)
            return replace(turn, activity=_activity(activity, event))
        case _:
            return replace(turn, activity=_activity(turn.activity, event))


def _activity(activity: Activity, event: object) -> Activity:
    match event:
        case events.Text(text=text):
            return replace(activity, text=(activity.text + text)[-TEXT_KEPT:])
        case events.ToolCalled(call=call, tool=name, summary=summary):
            return replace(
                activity,
                text=activity.text.rstrip() + "\n\n" if activity.text else "",
                tools=(*activity.tools, Tool(call, name, summary))[-TOOLS_KEPT:],
                calls=activity.calls + 1,
            )
        case events.ToolFinished(call=call, ok=ok):
            tools = (replace(tool, ok=ok) if tool.call == call else tool for tool in activity.tools)
            return replace(activity, tools=tuple(tools))
        case events.ApprovalAsked(request=request) | events.QuestionsAsked(request=request):
            return replace(activity, asking=(*activity.asking, request))
        case events.RequestSettled(request=request):
            return replace(activity, asking=tuple(r for r in activity.asking if r != request))
        case events.Delayed(why=why):
            return replace(activity, delay=why)
        case events.ModelChanged(model=model):
            return replace(activity, model=model)
        case _:
            return activity
