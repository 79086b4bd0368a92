"""`/approve` and `/deny`, and the buttons on questions."""

from gateway import typed
from gateway.calls import Call, command, decisions, on_press
from gateway.model import RefusalError, Request
from gateway.store import tables
from gateway.views.actions import DecideRequest, PickChoice, QuestionAction, SendTicked, TypeAnswer
from host_agent.api.events import ApprovalAsked
from host_agent.api.values import Question


@command("approve", "deciding")
def approve(call: Call, argument: str) -> None:
    request, rest = _named(call, argument, "approve")
    if not isinstance(request.asked, ApprovalAsked):
        raise RefusalError("request.is_a_question")
    if not rest:
        decisions.decide(call, request, verdict="allow")
    elif typed.word(rest) == "always" and request.asked.rule:
        decisions.decide(call, request, verdict="always")
    else:  # "but not in production" must not be read as a plain yes
        raise RefusalError("request.approve_usage", code=request.id)


@command("deny", "deciding")
def deny(call: Call, argument: str) -> None:
    request, why = _named(call, argument, "deny")
    decisions.decide(call, request, verdict="deny", reason=why)


@on_press(DecideRequest)
def decide(call: Call, action: DecideRequest) -> None:
    request = decisions.find(call, action.request, to_deny=action.verdict == "deny")
    decisions.decide(call, request, action.verdict, call.entered)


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


def _named(call: Call, argument: str, name: str) -> tuple[Request, str]:
    """The request that a code or a reply names, and the rest of the argument.

    It is never guessed, so that a decision cannot land on a newer request.
    """
    code, rest = typed.split(argument)
    replied = decisions.replied_to(call)
    coded = code and tables.requests.get(call.tx, code.upper())
    if replied and not coded and not (replied.settled and call.place.thread):
        code, rest = replied.id, argument
    if code:
        return decisions.find(call, code, to_deny=name == "deny"), rest
    if not (waiting := decisions.waiting_here(call)):
        raise RefusalError("request.none_waiting")
    lines = ", ".join(f"{call.words.prefix}{name} {request.id}" for request in waiting)
    raise RefusalError("request.name_it", commands=lines)


def _question(call: Call, action: QuestionAction) -> tuple[Request, Question]:
    request = decisions.find(call, action.request)
    if not request.open_question or action.question != len(request.answers):
        raise RefusalError("request.already_answered")
    return request, request.open_question
