"""Turns a press on a team's card into an order for its workstation."""

from typing import Any

from gateway.calls import Call, OnPress, on_press
from gateway.features.teams import actions, leads, views
from gateway.model import RefusalError
from gateway.store import tables
from gateway.views.actions import ButtonAction
from host_agent.api import team as api
from host_agent.api.invokes import Order


def _ordering(
    action: type[ButtonAction], order: type[Order[Any]], *, in_line: bool = False
) -> OnPress:
    """The handler of an action that has its order's fields."""

    def run(call: Call, pressed: ButtonAction) -> None:
        call.order(order.model_validate(vars(pressed)), leads.require(call), in_line=in_line)

    return on_press(action)(run)


view = _ordering(actions.View, api.ViewWorker)
stop = _ordering(actions.Stop, api.StopWorkers)
archive = _ordering(actions.Archive, api.ArchiveWorker)
show_diff = _ordering(actions.ShowDiff, api.ShowTeamDiff)
merge = _ordering(actions.Merge, api.MergeTeam, in_line=True)
propose = _ordering(actions.Propose, api.ProposeTeam)


@on_press(actions.StopAll)
def stop_all(call: Call, action: actions.StopAll) -> None:
    call.order(api.StopWorkers(team=action.team), leads.require(call, action.team))


@on_press(actions.Finish)
def finish(call: Call, action: actions.Finish) -> None:
    call.order(api.EndTeam(team=action.team), leads.require(call, action.team))


@on_press(actions.CloseView)
def close_view(call: Call, action: actions.CloseView) -> None:
    lead = leads.require(call)
    card = tables.desired_cards.get(call.tx, views.view_key(lead.id, action.worker))
    if not card or card.retired:
        raise RefusalError("chat.stale_button")
    call.order(api.ViewWorker(), lead)


@on_press(actions.Tell)
def tell(call: Call, action: actions.Tell) -> None:
    if not (text := call.entered.strip()):
        raise RefusalError("team.tell_usage")
    call.order(api.TellWorker(worker=action.worker, text=text), leads.require(call), in_line=True)


@on_press(actions.StopGuest)
def stop_guest(call: Call, _action: actions.StopGuest) -> None:
    call.order(api.StopGuestWorker(), call.session())
