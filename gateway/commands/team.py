"""`/team`, the buttons on a team's cards, and the cards that follow its events."""

from dataclasses import replace

from gateway import board, prompts, sessions, typed
from gateway.board import Audience
from gateway.calls import Call, command, on_event, reply_to
from gateway.model import RefusalError, Session
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views import team as views
from gateway.views.worktree import pushed_card
from host_agent.api import team as api
from host_agent.api.invokes import Receipt
from host_agent.api.worktree import Merged, Pushed


@command("team", "more")
def team(call: Call, argument: str) -> None:
    name, text = _first_word(argument)
    if not argument:
        call.order(api.ShowTeam, _lead(call))
    elif typed.word(argument) == "stop":
        call.order(api.StopWorkers, _lead(call))
    elif typed.word(argument) == "end":
        call.order(api.EndTeam, _lead(call))
    elif name[0] not in "@＠":
        _start(call, argument)
    elif text:
        call.order(api.TellWorker, _lead(call), in_line=True, worker=name, text=text)
    else:
        call.order(api.ViewWorker, _lead(call), worker=name)


@command("team_view", None)
def view(call: Call, worker: str) -> None:
    call.order(api.ViewWorker, _lead(call), worker=worker)


@command("team_tell", None)
def tell(call: Call, argument: str) -> None:
    worker, text = _first_word(argument)
    if not text:
        raise RefusalError("team.tell_usage")
    call.order(api.TellWorker, _lead(call), in_line=True, worker=worker, text=text)


@command("team_stop", None)
def stop(call: Call, worker: str) -> None:
    call.order(api.StopWorkers, _lead(call), worker=worker)


@command("team_archive", None)
def archive(call: Call, worker: str) -> None:
    call.order(api.ArchiveWorker, _lead(call), worker=worker)


@command("team_evict", None)
def evict(call: Call, _argument: str) -> None:
    call.order(api.EvictVisitor, call.session())


@command("team_merge", None)
def merge(call: Call, argument: str) -> None:
    team_id, branch = _first_word(argument)
    call.order(api.MergeTeam, _lead(call), in_line=True, team=team_id, branch=branch)


@command("team_propose", None)
def propose(call: Call, argument: str) -> None:
    team_id, branch = _first_word(argument)
    call.order(api.ProposeTeam, _lead(call), team=team_id, branch=branch)


@reply_to(api.ShowTeam)
def shown(call: Call, _order: api.ShowTeam, reply: api.TeamShown) -> None:
    if reply.team:
        session = call.session()
        draw = views.final_card if reply.team.state == "ended" else views.live_card
        card = draw(call.words, reply.team, call.whereabouts(session))
        call.reply(replace(card, kind="notice"), session)


@reply_to(api.TellWorker)
def told(call: Call, _order: api.TellWorker, _receipt: Receipt) -> None:
    call.say("team.told")


@reply_to(api.StopWorkers)
def stopped(call: Call, _order: api.StopWorkers, _receipt: Receipt) -> None:
    call.say("team.stopped")


@reply_to(api.ArchiveWorker)
def archived(call: Call, _order: api.ArchiveWorker, _receipt: Receipt) -> None:
    call.say("team.archived")


@reply_to(api.EvictVisitor)
def evicted(call: Call, _order: api.EvictVisitor, _receipt: Receipt) -> None:
    call.say("team.evicted")


@reply_to(api.MergeTeam)
def merged(call: Call, order: api.MergeTeam, reply: Merged) -> None:
    call.reply(views.merged_card(call.words, reply, order.branch))


@reply_to(api.ProposeTeam)
def proposed(call: Call, order: api.ProposeTeam, reply: Pushed) -> None:
    call.reply(pushed_card(call.words, reply, order.branch))


@on_event(api.TeamChanged)
def team_changed(tx: Tx, lead: Session, event: api.TeamChanged) -> None:
    to, key = sessions.audience(tx, lead), f"team:{lead.id}:{event.team.id}"
    where = sessions.where(tx, lead)
    if event.team.state == "ended":
        board.retire(tx, key, views.last_live_card(to.words))
        board.post(tx, to, views.final_card(to.words, event.team, where), key=f"{key}:final")
    elif event.team.state == "active" and event.team.workers:
        board.post(tx, to, views.live_card(to.words, event.team, where), key=key)


@on_event(api.WorkerShown)
def worker_shown(tx: Tx, lead: Session, event: api.WorkerShown) -> None:
    to, key = sessions.audience(tx, lead), f"worker:{lead.id}:{event.worker.id}"
    if event.view == "closed":
        board.retire(tx, key)
    else:
        board.post(tx, to, views.worker_card(to.words, event), key=key)


@on_event(api.HumanNeeded)
def human_needed(tx: Tx, lead: Session, event: api.HumanNeeded) -> None:
    to = sessions.audience(tx, lead)
    board.post(tx, to, views.question_card(to.words, event))


@on_event(api.VisitorArrived)
def visitor_arrived(tx: Tx, visitor: Session, event: api.VisitorArrived) -> None:
    host = tables.hosts.one(tx, visitor.host)
    if (owner := tables.people.one(tx, host.owner)).home and not owner.removed:
        to = Audience.of(owner, owner.home, visitor.id)
        card = views.visitor_card(to.words, event, visitor.label, sessions.where(tx, visitor))
        board.post(tx, to, card)


def _start(call: Call, goal: str) -> None:
    session = call.session()
    if session.is_shell_on(call.host(session)):  # it would run the goal
        raise RefusalError("problem.team_needs_agent")
    call.order(api.StartTeam, session, in_line=True, goal=goal, setup=session.setup)
    prompts.submit(call, goal)


def _lead(call: Call) -> Session:
    return call.require_session("problem.no_team")


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return first, rest
