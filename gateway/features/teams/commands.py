"""`/team`, the buttons on a team's cards, and the cards that follow its events."""

from dataclasses import replace

from cards.card import Button, Card
from cards.wording import Words
from gateway import typed
from gateway.calls import Call, command, on_event, on_stop, prompts, reply_to, verbs
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.review.views import diff_card
from gateway.features.review.worktree_views import merge_doubt_card, push_doubt_card, pushed_card
from gateway.features.teams import final_card, views
from gateway.model import RefusalError, Session, new_id
from gateway.sessions import handoff, sessions
from gateway.sessions.handoff import Outcome
from gateway.store import tables
from gateway.store.rows import Note
from gateway.store.transaction import Tx
from gateway.views.verbs import doubt_card
from host_agent.api import team as api
from host_agent.api.invokes import Receipt
from host_agent.api.review import ShowDiff
from host_agent.api.worktree import Merged, Pushed

VERBS = verbs.Verbs(
    {
        "show": verbs.SHOW,
        "stop": verbs.STOP,
        "end": f"{verbs.END} disband 解散",
        "diff": "diff changes 差异 改动",
        "archive": "archive 归档",
        "help": verbs.HELP,
    },
    nouns=("team", "worker", "workers", "团队", "队员"),
)


@command("team", "more")
def team(call: Call, argument: str) -> None:
    name, text = _first_word(argument)
    verb = VERBS.exact(argument) if argument else "show"
    if call.origin.startswith("button") and call.bound and verb in ("stop", "end"):
        # Stored buttons may have this command, and then do not say which team they are of.
        call.say("team.old_button")
        call.order(api.ShowTeam, _lead(call))
    elif name.startswith(("@", "＠")) and text:
        call.order(api.TellWorker, _lead(call), in_line=True, worker=name, text=text)
    elif name.startswith(("@", "＠")):
        call.order(api.ViewWorker, _lead(call), worker=name)
    elif verb:
        _obey(call, verb)
    elif about_one := _about_one_worker(call, argument):
        _obey(call, *about_one)
    elif VERBS.is_doubtful(argument):
        session = call.session()
        guess = _guess(call.words, VERBS.likely(argument), _at_work(call.tx, session))
        call.reply(doubt_card(call.words, "team", argument, guess), session)
    else:
        set_goal.run(call, argument)


@command("team_goal", None)
def set_goal(call: Call, goal: str) -> None:
    session = call.session()
    if present := _at_work(call.tx, session):
        call.reply(views.new_goal_card(call.words, present, goal), session)
    else:
        _start(call, goal)


@command("team_new_goal", None)
def replace_goal(call: Call, argument: str) -> None:
    team_id, goal = _first_word(argument)
    _lead(call, team_id)
    _start(call, goal, team_id)


@command("team_stop_all", None)
def stop_all(call: Call, team_id: str) -> None:
    call.order(api.StopWorkers, _lead(call, team_id), team=team_id)


@command("team_end", None)
def end(call: Call, team_id: str) -> None:
    call.order(api.EndTeam, _lead(call, team_id), team=team_id)


@command("team_diff", None)
def diff(call: Call, argument: str) -> None:
    team_id, worker = _first_word(argument)
    call.order(api.ShowTeamDiff, _lead(call), team=team_id, worker=worker)


@command("team_close", None)
def close_view(call: Call, worker: str) -> None:
    lead = _lead(call)
    view = tables.desired_cards.get(call.tx, _view_key(lead, worker))
    if not view or view.retired:
        raise RefusalError("chat.stale_button")
    call.order(api.ViewWorker, lead)


@on_stop
def stop_workers(call: Call, lead: Session) -> bool:
    cards = tables.desired_cards.keyed(f"team:{lead.id}:"), ~tables.desired_cards.c.retired
    if busy := any(
        each.card.tone == "working" for each in tables.desired_cards.find(call.tx, *cards)
    ):
        call.order(api.StopWorkers, lead)
    return busy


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
    fields = dict(zip(("team", "branch", "into", "confirms"), argument.split(), strict=False))
    call.order(api.MergeTeam, _lead(call), in_line=True, **fields)


@command("team_propose", None)
def propose(call: Call, argument: str) -> None:
    fields = dict(zip(("team", "branch", "confirms"), argument.split(), strict=False))
    call.order(api.ProposeTeam, _lead(call), in_line=False, **fields)


@reply_to(api.ShowTeam)
def shown(call: Call, _order: api.ShowTeam, reply: api.TeamShown) -> None:
    if not reply.team:
        return
    _note_latest(call.tx, lead := call.session(), reply.team)
    if reply.team.state == "ended":
        to = Audience(call.place, call.words, lead.id)
        _post_final(call.tx, to, lead, reply.team, new_id(), call.person.id)
    else:
        card = views.live_card(call.words, reply.team, sessions.where(call.tx, lead))
        call.reply(replace(card, kind="notice"), lead)


@reply_to(api.ShowTeamDiff)
def show_diff(call: Call, order: api.ShowTeamDiff, reply: api.TeamDiff) -> None:
    lead = call.session()
    unnarrowed = call.draft_order(ShowDiff, order.session)
    for heading, part in final_card.diff_parts(call.words, reply):
        card = diff_card(call.words, unnarrowed, part, lead)
        call.reply(replace(card, title=heading, buttons=()), lead, file=part.patch)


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
    if reply.unconfirmed:
        again = f"team_merge {order.team} {order.branch}"
        call.reply(merge_doubt_card(call.words, reply.unconfirmed, again), call.session())
        return
    call.reply(views.merged_card(call.words, reply, order.branch))
    _settle(call, order.team, "handoff.merged", "team_merge", "team_propose", into=reply.into)


@reply_to(api.ProposeTeam)
def proposed(call: Call, order: api.ProposeTeam, reply: Pushed) -> None:
    if reply.unconfirmed:
        again = f"team_propose {order.team} {order.branch}"
        call.reply(push_doubt_card(call.words, reply.unconfirmed, again), call.session())
        return
    call.reply(pushed_card(call.words, reply, order.branch))
    if reply.opened:
        _settle(call, order.team, "handoff.pushed", "team_propose")


@on_event(api.TeamChanged)
def team_changed(tx: Tx, lead: Session, event: api.TeamChanged) -> None:
    to, key = sessions.audience(tx, lead), f"team:{lead.id}:{event.team.id}"
    if event.team.state == "active" or _at_work(tx, lead) in ("", event.team.id):
        _note_latest(tx, lead, event.team)
    if event.team.state == "ended":
        desired.retire(tx, key, views.last_live_card(to.words))
        _post_final(
            tx,
            to,
            lead,
            event.team,
            _final_key(lead, event.team.id),
            event.team.person or lead.person,
        )
    elif event.team.state == "active" and event.team.workers:
        desired.post(
            tx, to, views.live_card(to.words, event.team, sessions.where(tx, lead)), key=key
        )


@on_event(api.WorkerShown)
def worker_shown(tx: Tx, lead: Session, event: api.WorkerShown) -> None:
    to, key = sessions.audience(tx, lead), _view_key(lead, event.worker.id)
    if event.view == "closed":
        desired.retire(tx, key)
    else:
        desired.post(tx, to, views.worker_card(to.words, event), key=key)


@on_event(api.HumanNeeded)
def human_needed(tx: Tx, lead: Session, event: api.HumanNeeded) -> None:
    to = sessions.audience(tx, lead)
    desired.post(tx, to, views.question_card(to.words, event))


@on_event(api.VisitorArrived)
def visitor_arrived(tx: Tx, visitor: Session, event: api.VisitorArrived) -> None:
    host = tables.hosts.one(tx, visitor.host)
    if (owner := tables.people.one(tx, host.owner)).home and not owner.removed:
        to = Audience.of(owner, owner.home, visitor.id)
        card = views.visitor_card(to.words, event, visitor.label, sessions.where(tx, visitor))
        desired.post(tx, to, card)


def _obey(call: Call, verb: str, worker: str = "") -> None:
    match verb:
        case "show" if worker:
            call.order(api.ViewWorker, _lead(call), worker=worker)
        case "show":
            call.order(api.ShowTeam, _lead(call))
        case "stop":
            call.order(api.StopWorkers, _lead(call), worker=worker)
        case "end" if not worker:
            call.order(api.EndTeam, _lead(call))
        case "archive" | "end" if worker:
            call.order(api.ArchiveWorker, _lead(call), worker=worker)
        case "diff":
            call.order(api.ShowTeamDiff, _lead(call), worker=worker)
        case _:
            call.say("team.usage")


def _about_one_worker(call: Call, argument: str) -> tuple[str, str] | None:
    """The verb and the name in `stop alice`. Where there is no team, that may be a goal."""
    first, rest = typed.split(argument)
    lead, verb = call.existing_session(), VERBS.named(first)
    if not (lead and verb and len(rest.split()) == 1):
        return None
    if verb == "diff" or rest[0] in "@＠" or _at_work(call.tx, lead):
        return verb, typed.name(rest)
    return None


def _guess(words: Words, verb: str | None, team_id: str) -> Button | None:
    commands = {"show": "team", "diff": "team diff"}
    if team_id:
        commands |= {"stop": f"team_stop_all {team_id}", "end": f"team_end {team_id}"}
    if verb not in commands:
        return None
    return Button(f"{words.prefix}team {'status' if verb == 'show' else verb}", commands[verb])


def _post_final(
    tx: Tx, to: Audience, lead: Session, view: api.TeamView, key: str, person: str
) -> None:
    def draw(words: Words) -> Card:
        return final_card.final_card(words, view, sessions.where(tx, lead))

    handoff.post(tx, to, draw(to.words), key=key, person=person, redraw=draw, once=True)


def _settle(call: Call, team_id: str, said: str, *spent: str, **values: str) -> None:
    lead = call.session()
    outcome = Outcome(said=said, values={"who": call.person.id, **values}, spent=spent)
    handoff.settle(call.tx, lead.id, final_card.topic(team_id), outcome, _final_key(lead, team_id))


def _start(call: Call, goal: str, team_id: str = "") -> None:
    session = call.session()
    if session.is_shell_on(call.host(session)):  # it would run the goal
        raise RefusalError("problem.team_needs_agent")
    call.order(api.StartTeam, session, in_line=True, goal=goal, setup=session.setup, team=team_id)
    prompts.submit(call, goal)


def _lead(call: Call, team_id: str = "") -> Session:
    """Refuses a team that is over, since an older host would take its order for the present one."""
    lead = call.require_session("problem.no_team")
    known = tables.notes.get(call.tx, _note_id(lead))
    if team_id and known and known.value != team_id:
        raise RefusalError("problem.team_over")
    return lead


def _at_work(tx: Tx, lead: Session) -> str:
    """The id of its active team, if it has one."""
    note = tables.notes.get(tx, _note_id(lead))
    return note.value if note else ""


def _note_latest(tx: Tx, lead: Session, view: api.TeamView) -> None:
    tables.notes.save(tx, Note(_note_id(lead), view.id if view.state == "active" else ""))


def _note_id(lead: Session) -> str:
    return f"session:{lead.id}:team"


def _final_key(lead: Session, team_id: str) -> str:
    return f"team:{lead.id}:{team_id}:final"


def _view_key(lead: Session, worker: str) -> str:
    return f"worker:{lead.id}:{worker}"


def _first_word(text: str) -> tuple[str, str]:
    first, rest, *_ = [*text.split(maxsplit=1), "", ""]
    return first, rest
