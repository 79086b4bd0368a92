"""Turns a press on a team's card into an order for its workstation."""

from gateway.calls import Call, on_press
from gateway.features.teams import actions, leads, views
from gateway.model import RefusalError
from gateway.store import tables
from host_agent.api import team as api


@on_press(actions.StopAll)
def stop_all(call: Call, action: actions.StopAll) -> None:
    call.order(api.StopWorkers, leads.require(call, action.team), team=action.team)


@on_press(actions.Finish)
def finish(call: Call, action: actions.Finish) -> None:
    call.order(api.EndTeam, leads.require(call, action.team), team=action.team)


@on_press(actions.ShowDiff)
def show_diff(call: Call, action: actions.ShowDiff) -> None:
    call.order(api.ShowTeamDiff, leads.require(call), team=action.team, worker=action.worker)


@on_press(actions.Merge)
def merge(call: Call, action: actions.Merge) -> None:
    call.order(api.MergeTeam, leads.require(call), in_line=True, **action.model_dump())


@on_press(actions.Propose)
def propose(call: Call, action: actions.Propose) -> None:
    call.order(api.ProposeTeam, leads.require(call), **action.model_dump())


@on_press(actions.View)
def view(call: Call, action: actions.View) -> None:
    call.order(api.ViewWorker, leads.require(call), worker=action.worker)


@on_press(actions.CloseView)
def close_view(call: Call, action: actions.CloseView) -> None:
    lead = leads.require(call)
    card = tables.desired_cards.get(call.tx, views.view_key(lead.id, action.worker))
    if not card or card.retired:
        raise RefusalError("chat.stale_button")
    call.order(api.ViewWorker, lead)


@on_press(actions.Tell)
def tell(call: Call, action: actions.Tell) -> None:
    if not (text := call.entered.strip()):
        raise RefusalError("team.tell_usage")
    call.order(api.TellWorker, leads.require(call), in_line=True, worker=action.worker, text=text)


@on_press(actions.Stop)
def stop(call: Call, action: actions.Stop) -> None:
    call.order(api.StopWorkers, leads.require(call), worker=action.worker)


@on_press(actions.Archive)
def archive(call: Call, action: actions.Archive) -> None:
    call.order(api.ArchiveWorker, leads.require(call), worker=action.worker)


@on_press(actions.StopGuest)
def stop_guest(call: Call, _action: actions.StopGuest) -> None:
    call.order(api.StopGuestWorker, call.session())
