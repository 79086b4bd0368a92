"""`/approve` and `/deny`, and the buttons on questions."""

from dataclasses import replace

from gateway import typed
from gateway.calls import Call, command, decisions
from gateway.model import RefusalError, Request
from gateway.store import tables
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


@command("choose", None)
def choose(call: Call, argument: str) -> None:
    request, question, number = _question(call, argument)
    if question.multiple:
        ticked = tuple(sorted(set(request.ticked) ^ {int(number)}))
        decisions.update(call, replace(request, ticked=ticked))
    else:
        decisions.answer(call, request, question.choices[int(number)].label)


@command("submit", None)
def submit(call: Call, argument: str) -> None:
    request, question, _ = _question(call, argument)
    if not request.ticked:
        raise RefusalError("request.empty_answer")
    decisions.answer(call, request, *(question.choices[n].label for n in request.ticked))


@command("answer", None)
def answer(call: Call, argument: str) -> None:
    request, question, text = _question(call, argument)
    if not text:
        raise RefusalError("request.empty_answer")
    decisions.answer(call, request, *(question.choices[n].label for n in request.ticked), text)


def _named(call: Call, argument: str, name: str) -> tuple[Request, str]:
    """A decision always names its request, so that it cannot land on a newer one.

    A reply to its card names it too.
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


def _question(call: Call, argument: str) -> tuple[Request, Question, str]:
    code, index, *rest = argument.split(" ", 2)
    request = decisions.find(call, code)
    question = decisions.open_question(request)
    if not question or int(index) != len(request.answers):
        raise RefusalError("request.already_answered")
    return request, question, "".join(rest)
