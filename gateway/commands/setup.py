"""`/project`, `/mode` and `/model`: where and how a session runs."""

from collections.abc import Collection
from dataclasses import replace

from cards.tree import Items, Paragraph, Span
from gateway import sessions, typed
from gateway.calls import Call, command, reply_to
from gateway.model import RefusalError, Session
from gateway.store import tables
from gateway.views.phrases import picker
from gateway.views.status import session_card
from host_agent.api.invokes import Configure, ListModels, Models, Receipt
from host_agent.api.values import MODES, Setup, Workstation

LISTED = 24
DEFAULT = "default"


@command("project", "setup")
def project(call: Call, wanted: str) -> None:
    session, offer, setup = _situation(call)
    if not wanted:
        choices = [(name, name) for name in offer.projects[:LISTED]]
        call.reply(picker(call.words("setup.pick_project"), "project", choices, setup.project))
        return
    name, _, branch = (part.strip() for part in typed.name(wanted).partition("@"))
    name = _one_of(name or setup.project or "", offer.projects, "setup.unknown_project")
    # An agent's history belongs to its folder, so another project or branch is another session.
    moves = (name, branch) != (setup.project, setup.branch or "")
    if moves:
        session = sessions.begin(call.tx, call.person, call.place, project=name, branch=branch)
    title = "session.begun" if moves else "session.this"
    call.reply(session_card(call.words, title, session, call.host(session)))


@command("mode", "setup")
def mode(call: Call, wanted: str) -> None:
    session, offer, setup = _situation(call)
    if wanted:
        _configure(call, session, mode=_one_of(wanted, MODES, "setup.unknown_mode"))
        return
    words = call.words
    lines = [(Span(name, bold=True), Span(f" {words(f'setup.{name}')}")) for name in offer.modes]
    body = Items(tuple((Paragraph(line),) for line in lines))
    choices = [(name, name) for name in offer.modes]
    call.reply(picker(words("setup.pick_mode"), "mode", choices, setup.mode, (body,)), session)


@command("model", "setup")
def model(call: Call, wanted: str) -> None:
    session = call.session()
    if wanted:
        _configure(call, session, model="" if typed.word(wanted) == DEFAULT else typed.name(wanted))
    else:
        call.order(ListModels, session, setup=session.setup)


@reply_to(ListModels)
def list_models(call: Call, _order: ListModels, offered: Models) -> None:
    session = call.session()
    if not offered.models:
        raise RefusalError("setup.no_models")
    choices = {DEFAULT: call.words("setup.default")}
    choices |= {each.id: each.label or each.id for each in offered.models[:LISTED]}
    title, current = call.words("setup.pick_model"), session.setup.model or DEFAULT
    call.reply(picker(title, "model", choices.items(), current), session)


@reply_to(Configure)
def configured(call: Call, order: Configure, _receipt: Receipt) -> None:
    session = call.session()
    changes = order.setup.model_dump(exclude_none=True, exclude={"project", "harness"})
    session = replace(
        session,
        setup=session.setup.model_copy(update=changes),
        chosen=session.chosen.model_copy(update=changes),
    )
    tables.sessions.save(call.tx, session)
    call.reply(session_card(call.words, "session.changed", session, call.host(session)))


def _situation(call: Call) -> tuple[Session, Workstation, Setup]:
    session = call.session()
    host = call.host(session)
    if not host.offer:
        raise RefusalError("setup.never_linked", host=host.name)
    return session, host.offer, session.setup_on(host)


def _configure(call: Call, session: Session, **changes: str) -> None:
    setup = session.chosen.model_copy(update={"mode": None} | changes)
    # In line, so that a prompt sent right after it already runs that way.
    call.order(Configure, session, in_line=True, setup=setup)


def _one_of(wanted: str, among: Collection[str], refusal: str) -> str:
    if found := typed.choose(wanted, among):
        return found
    raise RefusalError(refusal, name=wanted[:60], choices=", ".join(among))
