"""The card of one of an agent's questions."""

from cards.card import Card
from cards.tree import Block, Items, Paragraph, Span, plain
from cards.wording import Words
from gateway.model import Request
from gateway.views.actions import PickChoice, SendTicked, TypeAnswer
from gateway.views.approval import outcome
from gateway.views.phrases import Rows, dotted, rows, shorten
from host_agent.api.events import QuestionsAsked
from host_agent.api.values import Choice, Question


def question_card(
    words: Words, request: Request, asked: QuestionsAsked, index: int, where: str
) -> Card:
    question, total = asked.questions[index], len(asked.questions)
    title = words("request.question_of" if total > 1 else "request.question", n=index + 1, of=total)
    body: tuple[Block, ...] = (plain(question.text),)
    if question.choices:
        body += (Items(tuple((_choice(choice),) for choice in question.choices), start=1),)
    if index < len(request.answers):
        status = words("request.answer", text=shorten(", ".join(request.answers[index]), 200))
        return Card(title, body, status, where, kind="request", tone="success")
    if request.settled:
        return Card(title, body, outcome(words, request.settled), where, kind="request")
    how = "text" if not question.choices else "several" if question.multiple else "one"
    ticked = ", ".join(question.choices[number].label for number in request.ticked)
    return Card(
        title,
        (*body, Paragraph((Span(words(f"request.reply_{how}"), italic=True),))),
        words("request.ticked", text=shorten(ticked, 200)) if ticked else "",
        dotted(where, words("request.code", code=request.id)),
        _buttons(words, request, index, question),
        "request",
        "attention",
    )


def _choice(choice: Choice) -> Paragraph:
    described = f" — {choice.description}" if choice.description else ""
    return Paragraph((Span(choice.label, bold=True), Span(described)))


def _buttons(words: Words, request: Request, index: int, question: Question) -> Rows:
    choices = [
        PickChoice(request=request.id, question=index, choice=number).button(
            ("✓ " if number in request.ticked else "") + shorten(choice.label, 40),
            typed=str(number + 1),
        )
        for number, choice in enumerate(question.choices)
    ]
    other = TypeAnswer(request=request.id, question=index)
    last = [other.button(words("request.other"), asks=shorten(question.text, 100))]
    if question.multiple:
        send = SendTicked(request=request.id, question=index)
        last.append(send.button(words("request.send"), "primary"))
    return (*rows(choices), tuple(last))
