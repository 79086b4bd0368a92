"""`/team` and its words, the choice of a goal, and a team's part in `/stop`."""

from cards.card import Button
from cards.wording import Words
from gateway import typed
from gateway.calls import Call, command, on_press, on_stop, prompts, verbs
from gateway.features.teams import actions, leads, views
from gateway.model import RefusalError, Session
from gateway.views.actions import ButtonAction, RunCommand
from gateway.views.verbs import doubt_card
from host_agent.api import team as api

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
    name, text, *_ = *argument.split(maxsplit=1), "", ""
    verb = VERBS.exact(argument) if argument else "show"
    if call.origin.startswith("button") and call.bound and verb in ("stop", "end"):
        # Stored buttons may have this command, and then do not say which team they are of.
        call.say("team.old_button")
        call.order(api.ShowTeam(), leads.require(call))
    elif name.startswith(("@", "＠")) and text:
        call.order(api.TellWorker(worker=name, text=text), leads.require(call), in_line=True)
    elif name.startswith(("@", "＠")):
        _run_verb(call, "show", name)
    elif verb:
        _run_verb(call, verb)
    elif about_one := _about_one_worker(call, argument):
        _run_verb(call, *about_one)
    elif VERBS.is_doubtful(argument):
        session = call.session()
        guess = _guess(call.words, VERBS.likely(argument), leads.find(call.tx, session).team)
        as_goal = actions.SetGoal(goal=argument)
        call.reply(doubt_card(call.words, "team", argument, guess, as_goal), session)
    else:
        set_goal.run(call, actions.SetGoal(goal=argument))


@on_press(actions.SetGoal)
def set_goal(call: Call, action: actions.SetGoal) -> None:
    session = call.session()
    if present := leads.find(call.tx, session).team:
        call.reply(views.new_goal_card(call.words, present, action.goal), session)
    else:
        _start(call, action.goal)


@on_press(actions.ReplaceGoal)
def replace_goal(call: Call, action: actions.ReplaceGoal) -> None:
    leads.require(call, action.team)
    _start(call, action.goal, action.team)


@on_stop
def stop_workers(call: Call, lead: Session) -> bool:
    if busy := leads.find(call.tx, lead).busy:
        call.order(api.StopWorkers(), lead)
    return busy


def _run_verb(call: Call, verb: str, worker: str = "") -> None:
    match verb:
        case "show" if worker:
            call.order(api.ViewWorker(worker=worker), leads.require(call))
        case "show":
            call.order(api.ShowTeam(), leads.require(call))
        case "stop":
            call.order(api.StopWorkers(worker=worker), leads.require(call))
        case "end" if not worker:
            call.order(api.EndTeam(), leads.require(call))
        case "archive" | "end" if worker:
            call.order(api.ArchiveWorker(worker=worker), leads.require(call))
        case "diff":
            call.order(api.ShowTeamDiff(worker=worker), leads.require(call))
        case _:
            call.say("team.usage")


def _about_one_worker(call: Call, argument: str) -> tuple[str, str] | None:
    """The verb and the name in `stop alice`. Where there is no team, that may be a goal."""
    first, rest = typed.split(argument)
    lead, verb = call.existing_session(), VERBS.named(first)
    if not (lead and verb and len(rest.split()) == 1):
        return None
    if verb == "diff" or rest[0] in "@＠" or leads.find(call.tx, lead).team:
        return verb, typed.name(rest)
    return None


def _guess(words: Words, verb: str | None, team_id: str) -> Button | None:
    meant: dict[str, ButtonAction] = {
        "show": RunCommand(name="team"),
        "diff": actions.ShowDiff(team=team_id),
    }
    if team_id:
        meant |= {"stop": actions.StopAll(team=team_id), "end": actions.Finish(team=team_id)}
    label = f"{words.prefix}team {'status' if verb == 'show' else verb}"
    return meant[verb].button(label) if verb in meant else None


def _start(call: Call, goal: str, team_id: str = "") -> None:
    session = call.session()
    if session.is_shell_on(call.host(session)):  # it would run the goal
        raise RefusalError("problem.team_needs_agent")
    call.order(api.StartTeam(goal=goal, setup=session.setup, team=team_id), session, in_line=True)
    prompts.submit(call, goal)
