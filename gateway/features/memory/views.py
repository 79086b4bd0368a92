"""The cards of `/memory`. Pure."""

from dataclasses import replace

from cards.card import Card
from cards.tree import Blocks, Items, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.views.actions import ButtonAction, RunCommand
from gateway.views.phrases import dotted, explain, picker, rows, shorten
from host_agent.api.memory import LONGEST_NOTE, MemoryStatus, Notes, Scopes

BROWSED = 200  # characters of each note in the list of them all; a search shows them whole
MOST_SCOPES = 20


class ShowPage(ButtonAction, frozen=True):
    kind = "memory_page"

    page: str


class Forget(ButtonAction, frozen=True):
    kind = "memory_forget"

    note: str


def notes_card(words: Words, where: str, query: str, found: Notes) -> Card:
    title = dotted(words("memory.title"), shorten(query, 40))
    footer = f"{where}\n{words('memory.usage')}"
    if not found.notes:
        said = words("memory.no_match" if query else "memory.none")
        return Card(title, (plain(said),), footer=footer)
    items = tuple((plain(n.text if query else shorten(n.text, BROWSED)),) for n in found.notes)
    buttons = [
        Forget(note=note.id).button(words("memory.forget", n=number))
        for number, note in enumerate(found.notes, 1)
    ]
    if found.more:
        buttons.append(ShowPage(page=found.more).button(words("memory.more")))
    return Card(title, (Items(items, start=1),), footer=footer, buttons=rows(buttons))


def unclear_card(words: Words, text: str) -> Card:
    buttons = [
        RunCommand(name="memory", argument=f"{verb} {text}").button(words(f"memory.{verb}"))
        for verb in ("add", "search")
    ]
    body = plain(words("memory.unknown")), Quote((plain(shorten(text, BROWSED)),))
    return Card(body=body, footer=words("memory.usage"), buttons=rows(buttons))


def added_card(words: Words, where: str, text: str) -> Card:
    body = (plain(shorten(text, BROWSED)),)
    return Card(words("memory.added"), body, footer=where, tone="success")


def forgotten_card(words: Words, where: str, text: str) -> Card:
    add = RunCommand(name="memory", argument=f"add {text}")
    undo = [add.button(words("memory.undo"))] if len(text) <= LONGEST_NOTE else []
    return Card(words("memory.forgotten"), (plain(text),), footer=where, buttons=rows(undo))


def scopes_card(words: Words, offered: Scopes) -> Card:
    choices = [(f"bind {scope.id}", scope.title) for scope in offered.scopes[:MOST_SCOPES]]
    choices.append(("unbind", words("memory.no_scope")))
    current = f"bind {offered.bound}" if offered.bound else "unbind"
    card = picker(words("memory.pick_scope"), "memory", choices, current)
    more = len(offered.scopes) > MOST_SCOPES
    return replace(card, footer=words("memory.more_scopes")) if more else card


def status_card(words: Words, where: str, status: MemoryStatus) -> Card:
    body: Blocks
    if status.problem:
        body = explain(words, status.problem)
    elif status.scope:
        said = Span(words("memory.scope", title=status.scope.title) + "\n")
        body = (Paragraph((said, Span(status.scope.id, code=True))),)
    else:
        body = (plain(words("memory.notes", n=status.notes)),)
    if status.where:
        body += (Paragraph((Span(status.where, code=True),)),)
    explained = [status.problem]
    for key, attempt in (("memory.recall", status.recall), ("memory.capture", status.capture)):
        if attempt:
            body += (plain(words(key, result=words(f"memory.result_{attempt.result}"))),)
            if attempt.problem and attempt.problem not in explained:
                explained.append(attempt.problem)
                body += explain(words, attempt.problem)
    return Card(
        words("memory.title"), body, footer=where, tone="attention" if status.problem else "neutral"
    )
