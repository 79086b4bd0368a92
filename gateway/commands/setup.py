"""`/project`, `/agent`, `/mode`, `/model` and `/effort`: where and how a session runs."""

from collections.abc import Collection
from dataclasses import replace
from typing import TypeVar

from cards.tree import Items, Paragraph, Span, plain
from gateway import typed
from gateway.calls import Call, command, on_press, prompts, reply_to, verbs
from gateway.model import RefusalError, Session
from gateway.people import access
from gateway.sessions import modes, sessions
from gateway.sessions.turns import result_key
from gateway.store import tables
from gateway.views.actions import ButtonAction, GoAhead
from gateway.views.phrases import picker
from host_agent.api.invokes import Choosing, Configure, ListModels, Models, Receipt
from host_agent.api.values import MODES, Setup, Workstation

LISTED = 24
DEFAULT = "default"

Name = TypeVar("Name", bound=str)


class ChooseForAgent(ButtonAction, frozen=True):
    """Picks from a list of one agent's models or efforts."""

    kind = "agent_choice"
    harness: str
    choosing: Choosing
    value: str


@command("project", "setup")
def project(call: Call, wanted: str) -> None:
    session, _, setup = _current_setup(call)
    host = call.host(session)
    projects = access.projects(call.tx, call.person, call.place, host, "prompt")
    if not wanted:
        choices = [(name, name) for name in projects[:LISTED]]
        call.reply(
            picker(call.words("setup.pick_project"), "project", choices, setup.project), session
        )
        return
    name, _, branch = (part.strip() for part in typed.name(wanted).partition("@"))
    name = _one_of(name or setup.project or "", projects, "setup.unknown_project")
    # An agent's history belongs to its folder, so another project or branch is another session.
    current = sessions.current(call.tx, call.person, call.place)
    is_current = current is not None and current.id == session.id  # not so on an old card
    if is_current and (name, branch) == (setup.project, setup.branch or ""):
        call.show_session("session.this", session)
    else:
        begun = sessions.begin(call.tx, call.person, call.place, host, project=name, branch=branch)
        call.show_session("session.begun", begun)


@command("agent", "setup")
def agent(call: Call, wanted: str) -> None:
    session, offer, setup = _current_setup(call)
    if wanted:
        _configure(call, session, harness=_one_of(wanted, offer.harnesses, "setup.unknown_agent"))
    else:
        choices = [(name, name) for name in offer.harnesses]
        call.reply(picker(call.words("setup.pick_agent"), "agent", choices, setup.harness), session)


@command("mode", "setup")
def mode(call: Call, wanted: str) -> None:
    session, offer, setup = _current_setup(call)
    if wanted:
        picked = _one_of(wanted, MODES, "setup.unknown_mode")
        if session.person == call.person.id:
            modes.remember(call.tx, session, picked)
        _configure(call, session, mode=picked)
        return
    words = call.words
    lines = [(Span(name, bold=True), Span(f" {words(f'setup.{name}')}")) for name in offer.modes]
    body = Items(tuple((Paragraph(line),) for line in lines))
    choices = [(name, name) for name in offer.modes]
    call.reply(picker(words("setup.pick_mode"), "mode", choices, setup.mode, (body,)), session)


@on_press(GoAhead)
def go_ahead(call: Call, action: GoAhead) -> None:
    origin = f"go-ahead {action.turn}"
    if tables.turns.count(call.tx, tables.turns.c.origin == origin):
        raise RefusalError("setup.plan_accepted_already")
    if _has_later_plan(call, action.turn):  # the agent would carry out that one
        raise RefusalError("setup.plan_replaced")
    _configure(call, call.session(), mode=action.mode)
    prompts.submit(replace(call, origin=origin), call.words("setup.carry_out_plan"))


@command("model", "setup")
def model(call: Call, wanted: str) -> None:
    _choose(call, "model", typed.name(wanted))


@command("effort", "setup")
def effort(call: Call, wanted: str) -> None:
    _choose(call, "effort", typed.word(wanted))


@on_press(ChooseForAgent)
def choose_for_agent(call: Call, action: ChooseForAgent) -> None:
    if _current_setup(call)[2].harness != action.harness:
        raise RefusalError("setup.other_agent", agent=action.harness, command=action.choosing)
    _choose(call, action.choosing, action.value)


@reply_to(ListModels)
def list_choices(call: Call, order: ListModels, offered: Models) -> None:
    session = call.session()
    if order.choosing == "model":
        choices = {each.id: each.label or each.id for each in offered.models if each.id}
    else:
        in_use = [each for each in offered.models if each.id == (session.setup.model or "")]
        choices = {name: name for each in in_use or offered.models for name in each.efforts}
    if not choices:
        raise RefusalError(f"setup.no_{order.choosing}s")
    if order.wanted:
        _configure(call, session, effort=_one_of(order.wanted, choices, "setup.unknown_effort"))
        return
    listed = [(DEFAULT, call.words("setup.default")), *choices.items()][:LISTED]
    current = getattr(session.setup, order.choosing) or DEFAULT
    harness = session.setup_on(call.host(session)).harness or ""

    def choose(value: str) -> ChooseForAgent:
        return ChooseForAgent(harness=harness, choosing=order.choosing, value=value)

    call.reply(picker(call.words(f"setup.pick_{order.choosing}"), choose, listed, current), session)


@reply_to(Configure)
def configured(call: Call, order: Configure, _receipt: Receipt) -> None:
    session = call.session()
    changes = order.setup.model_dump(exclude_none=True)
    session = replace(
        session,
        setup=session.setup.model_copy(update=changes),
        chosen=session.chosen.model_copy(update=changes),
    )
    tables.sessions.save(call.tx, session)
    lasts = "remembered" if modes.remembered(call.tx, session) == order.setup.mode else "for_now"
    note = (plain(call.words(f"setup.mode_{lasts}")),) if order.setup.mode else ()
    call.show_session("session.changed", session, note)


def _choose(call: Call, choosing: Choosing, wanted: str) -> None:
    """Set or list a model or an effort. A harness takes unlisted models, but no such efforts."""
    session = call.session()
    if wanted.casefold() in f"{verbs.SHOW} {verbs.HELP}".split():
        wanted = ""
    if wanted.casefold() == DEFAULT:
        _configure(call, session, **{choosing: ""})
    elif wanted and choosing == "model":
        _configure(call, session, model=wanted)
    else:
        call.order(
            ListModels(setup=session.setup, choosing=choosing, wanted=wanted), session, in_line=True
        )


def _has_later_plan(call: Call, turn_id: str) -> bool:
    c, buttons = tables.turns.c, tables.stored_buttons
    shown = prompts.turn_of_button(call, turn_id)
    later = tables.turns.find(call.tx, c.session == shown.session, c.created_at > shown.created_at)
    cards = buttons.c.desired_card.in_([result_key(each) for each in later])
    return bool(buttons.count(call.tx, cards, buttons.c.kind == GoAhead.kind))


def _current_setup(call: Call) -> tuple[Session, Workstation, Setup]:
    session = call.session()
    host = call.host(session)
    if not host.offer:
        raise RefusalError("setup.never_linked", host=host.name)
    return session, host.offer, session.setup_on(host)


def _configure(call: Call, session: Session, **changes: str) -> None:
    if "harness" in changes:
        changes |= {"model": "", "effort": ""}  # those belong to a harness
    # Until its first prompt the host does not know the session, and needs all of its setup.
    known = Setup() if session.folder else session.setup
    # In line, so that a prompt sent right after it already runs that way.
    call.order(Configure(setup=known.model_copy(update=changes)), session, in_line=True)


def _one_of(wanted: str, among: Collection[Name], refusal: str) -> Name:
    if found := typed.choose(wanted, among):
        return next(each for each in among if each == found)
    raise RefusalError(refusal, name=wanted[:60], choices=", ".join(among))
