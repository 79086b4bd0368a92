"""`/approve` and `/deny`, and the buttons on approvals and questions."""

from collections.abc import Sequence

from gateway import typed
from gateway.calls import Call, command, decisions, on_press
from gateway.model import RefusalError, Request
from gateway.sessions import batches, requests
from gateway.store import tables
from gateway.views.actions import (
    DecideBatch,
    DecideRequest,
    PickChoice,
    QuestionAction,
    SendTicked,
    SplitBatch,
    TypeAnswer,
)
from gateway.views.approval import allow_lasts
from host_agent.api.events import ApprovalAsked
from host_agent.api.values import Question

ALWAYS = {"always", "始终", "始终允许", "全部始终允许"}
PROJECT = {"project", "项目", "本项目", "本项目始终允许"}
ALL = {"all", "全部"}
FILLERS = {"for", "in", "this", "the"}


@command("approve", "deciding")
def approve(call: Call, argument: str) -> None:
    named, rest = _named(call, argument, "approve")
    said = {typed.word(each) for each in rest.split()}
    for request in named:
        if not isinstance(asked := request.asked, ApprovalAsked):
            raise RefusalError("request.is_a_question")
        if not rest:
            decisions.decide(call, request, "allow")
        elif asked.rule and said - FILLERS and said <= ALWAYS | PROJECT | FILLERS:
            # Where Allow lasts for the session, the owner's one Always is for the project.
            host = tables.hosts.one(call.tx, tables.turns.one(call.tx, request.turn).host)
            implied = allow_lasts(asked) and host.owner == call.person.id
            decisions.decide(call, request, "always", for_project=implied or bool(said & PROJECT))
        else:  # "but not in production" must not be read as a plain yes
            raise RefusalError("request.approve_usage", code=request.id)


@command("deny", "deciding")
def deny(call: Call, argument: str) -> None:
    named, why = _named(call, argument, "deny")
    for request in named:
        decisions.decide(call, request, "deny", why)


@on_press(DecideRequest)
def decide(call: Call, action: DecideRequest) -> None:
    request = decisions.find(call, action.request, to_deny=action.verdict == "deny")
    _decide_as_seen(call, [request], action)


@on_press(DecideBatch)
def decide_all(call: Call, action: DecideBatch) -> None:
    listed = _still_open(call, action.requests, to_deny=action.verdict == "deny")
    listed = [each for each in listed if (each.batch or each.id) == action.batch]
    if action.verdict != "deny":  # a no to one of them may be on its way, and must not be overtaken
        listed = _undecided(call, listed)
    if not listed:
        raise RefusalError("request.decided_already")
    _decide_as_seen(call, listed, action)


@on_press(SplitBatch)
def decide_each(call: Call, action: SplitBatch) -> None:
    requests.split(call.tx, _still_open(call, action.requests, to_deny=True)[0])


@on_press(PickChoice)
def pick(call: Call, action: PickChoice) -> None:
    request, question = _question(call, action)
    if question.multiple:
        decisions.update(call, request.tick(action.choice))
    else:
        decisions.answer(call, request, question.choices[action.choice].label)


@on_press(SendTicked)
def send_ticked(call: Call, action: SendTicked) -> None:
    request, question = _question(call, action)
    if not request.ticked:
        raise RefusalError("request.empty_answer")
    decisions.answer(call, request, *(question.choices[n].label for n in request.ticked))


@on_press(TypeAnswer)
def type_answer(call: Call, action: TypeAnswer) -> None:
    request, question = _question(call, action)
    if not call.entered:
        raise RefusalError("request.empty_answer")
    ticked = (question.choices[n].label for n in request.ticked)
    decisions.answer(call, request, *ticked, call.entered)


def _decide_as_seen(call: Call, listed: list[Request], action: DecideRequest | DecideBatch) -> None:
    """Decide what the card showed to whoever tapped, and ask again for what it has gained."""
    for request in listed:
        if action.verdict == "deny" or not batches.may_be_unseen(call.tx, request, call.place):
            verdict, for_project = action.verdict, action.for_project
            decisions.decide(call, request, verdict, call.entered, for_project=for_project)
    if left := [r for r in _undecided(call, batches.members(call.tx, listed[0])) if r.batch]:
        requests.ask_anew(call.tx, left)


def _undecided(call: Call, among: list[Request]) -> list[Request]:
    return [r for r in among if not (r.settled or call.person.id in dict(r.decided_in))]


def _still_open(call: Call, codes: Sequence[str], *, to_deny: bool) -> list[Request]:
    """Refuses if none is, and says what became of the first."""
    known = (tables.requests.get(call.tx, code) for code in codes)
    wanted = [each.id for each in known if each and not each.settled] or codes[:1]
    return [decisions.find(call, code, to_deny=to_deny) for code in wanted]


def _named(call: Call, argument: str, name: str) -> tuple[list[Request], str]:
    """The requests that codes or a reply name, and the rest of the argument.

    They are never guessed, so that a decision cannot land on a newer request.
    """
    codes, rest = [], argument
    while (word := typed.split(rest))[0] and tables.requests.get(call.tx, word[0].upper()):
        codes.append(word[0].upper())
        rest = word[1]
    replied, waiting = decisions.replied_to(call), []
    if replied and not codes and not (replied.settled and call.place.thread):
        sharing = batches.members(call.tx, replied)
        waiting = [each for each in sharing if not each.settled]
        codes = [] if sharing[1:] and waiting else [replied.id]
    elif not codes and word[0] and word[0] not in ALL:
        codes = [word[0]]
    if codes:
        return _still_open(call, list(dict.fromkeys(codes)), to_deny=name == "deny"), rest
    if not (waiting := waiting or decisions.waiting_here(call)):
        raise RefusalError("request.none_waiting")
    lines = ", ".join(f"{call.words.prefix}{name} {request.id}" for request in waiting)
    raise RefusalError("request.name_it", commands=lines)


def _question(call: Call, action: QuestionAction) -> tuple[Request, Question]:
    request = decisions.find(call, action.request)
    if not request.open_question or action.question != len(request.answers):
        raise RefusalError("request.already_answered")
    return request, request.open_question
