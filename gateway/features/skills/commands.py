"""`/skills` lists the agent's own commands and skills, and `/skills NAME` runs one."""

from collections.abc import Container
from dataclasses import replace

from cards.card import Card
from cards.tree import Paragraph, Span
from cards.wording import Words
from gateway import typed
from gateway.calls import Call, command, prompts, reply_to, verbs
from gateway.model import RefusalError
from gateway.store import tables
from gateway.views.phrases import shorten
from host_agent.api.skills import ListSkills, Skill, Skills

LONGEST_DESCRIPTION = 90


@command("skills", "work")
def skills(call: Call, wanted: str) -> None:
    session = call.session()
    if own := typed.choose(_name_in(wanted), session.commands):
        prompts.submit(call, " ".join([f"/{own}", *wanted.split(maxsplit=1)[1:]]), slash=True)
    else:
        call.order(ListSkills(setup=session.setup, wanted=wanted), session, in_line=True)


@reply_to(ListSkills)
def listed(call: Call, order: ListSkills, offered: Skills) -> None:
    if not offered.skills:
        raise RefusalError("skills.none", agent=offered.agent)
    # So that they can be typed before the session's first turn.
    session = replace(call.session(), commands=tuple(skill.name for skill in offered.skills))
    tables.sessions.save(call.tx, session)
    name = _name_in(order.wanted)
    if name and typed.choose(name, session.commands):
        skills.run(call, order.wanted)
        return
    words, ours = call.words, call.gateway.handlers.commands
    body = [_line(words, skill, ours) for skill in offered.skills]
    if name and name.casefold() not in f"{verbs.SHOW} {verbs.HELP}".split():
        body.insert(0, Paragraph((Span(words("skills.unknown", name=shorten(name))),)))
    call.reply(Card(words("skills.title", agent=offered.agent), tuple(body)), session)


def _name_in(wanted: str) -> str:
    return typed.name(next(iter(wanted.split()), "")).lstrip("/")


def _line(words: Words, skill: Skill, ours: Container[str]) -> Paragraph:
    to_type = f"skills {skill.name}" if skill.name.casefold() in ours else skill.name
    description = shorten(skill.description, LONGEST_DESCRIPTION)
    return Paragraph((Span(words.prefix + to_type, code=True), Span(f" {description}".rstrip())))
