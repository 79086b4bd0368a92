"""What an agent said: as a turn's result, and on the way to a request."""

from dataclasses import replace

from cards.card import Card
from cards.markdown import parse
from cards.tree import Blocks, Code, Details, Quote, plain
from cards.wording import Words
from gateway.store.rows import Document
from host_agent.api.events import TurnEnded

# Past these many characters a text comes as a file, with an excerpt on the card.
LONG_ANSWER = 12_000
LONG_OUTPUT = 3_000
LONG_NARRATION = 1_500  # some platforms cannot fold it away
EXCERPT = 1_200
LONG_PREFACE = 1_000  # more would push a request's own words off a phone's screen

BodyAndFile = tuple[Blocks, Document | None]


def answer(words: Words, ended: TurnEnded) -> BodyAndFile:
    if not ended.answer.strip():
        silent = ended.verbatim and ended.outcome == "done"
        return (plain(words("turn.no_output")),) if silent else (), None
    if ended.verbatim:
        return _output(words, ended)
    body, document = _prose(words, ended.answer, cut=ended.cut)
    if not ended.narration:
        return body, document
    title = words("speech.narration")
    if sum(map(len, ended.narration)) <= LONG_NARRATION and not document:
        return (*body, Details(title, tuple("\n".join(ended.narration).split("\n")))), None
    name, before = ("answer.md", [document.text, "---"]) if document else ("notes.md", [])
    text = "\n\n".join([*before, f"# {title}", *ended.narration])
    return (*body, plain(words("speech.narration_in_file", name=name))), Document(name, text)


def prefaced(card: Card, said: str) -> Card:
    """A request's card, under the agent's words if they are few. A quote sets them apart."""
    if not said or len(said) > LONG_PREFACE:
        return card
    return replace(card, body=(Quote(parse(said)), *card.body))


def preface_card(words: Words, said: str, where: str) -> tuple[Card, Document | None] | None:
    """The card ahead of a request, if the agent's words are too many for the request's own."""
    if len(said) <= LONG_PREFACE:
        return None
    body, document = _prose(words, said)
    return Card(words("speech.preface"), body, footer=where, kind="request"), document


def _output(words: Words, ended: TurnEnded) -> BodyAndFile:
    text = ended.answer
    if len(text) <= LONG_OUTPUT:
        missing = (plain(words("speech.output_cut")),) if ended.cut else ()
        return (Code(text.rstrip()), *missing), None
    note = words("speech.output_cut_in_file" if ended.cut else "turn.output_in_file")
    whole = f"{words('speech.output_cut')}\n\n{text}" if ended.cut else text
    return (Code("…" + text[-EXCERPT:].rstrip()), plain(note)), Document("output.txt", whole)


def _prose(words: Words, text: str, *, cut: bool = False) -> BodyAndFile:
    if len(text) <= LONG_ANSWER:
        return parse(text), None
    opening = parse(text[:EXCERPT].rsplit("\n", 1)[0])
    note = words("speech.answer_cut_in_file" if cut else "turn.answer_in_file")
    whole = f"{words('speech.answer_cut')}\n\n{text}" if cut else text
    return (*opening, plain(note)), Document("answer.md", whole)
