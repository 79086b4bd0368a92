"""A turn's life at the gateway: the changes to its record, and the cards that follow."""

from dataclasses import replace

from sqlalchemy import Integer, bindparam, literal_column, select

from cards.card import Card
from cards.wording import Words
from gateway.delivery import bursts, desired
from gateway.delivery.desired import Audience
from gateway.model import UNFINISHED, UNSENT, Host, Person, Place, Session, Turn, new_id
from gateway.sessions import handoff, outbox
from gateway.sessions.sessions import is_open_to, task_of
from gateway.store.facts import Ended
from gateway.store.rows import Document, Original
from gateway.store.tables import desired_cards, drafts, hosts, originals, people, sessions, turns
from gateway.store.tables import outbox as orders
from gateway.store.transaction import Tx
from gateway.views import progress
from gateway.views.phrases import dotted, naming, task_name, whereabouts
from gateway.views.result import result_card
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Prompt
from storage.records import Condition

PROGRESS_AFTER = 1.0  # seconds; a quicker turn spends no send on progress
BURST_GAP = 10.0  # seconds between two prompts whose wait is shown on one card
BESIDES_TEXT = {"files", "excerpts", "capped", "slash", "scheduled"}  # what a retry has to keep
_IN_ORDER = (turns.c.created_at, literal_column("rowid", Integer))  # a batch comes in one instant
_UNFINISHED = turns.all.where(turns.c.phase.in_(UNFINISHED)).order_by(*_IN_ORDER)
_SESSION = bindparam("session", type_=turns.c.session.type)
_TASK = select(sessions.c.id).where((sessions.c.id == _SESSION) | (sessions.c.parent == _SESSION))
_IN_TASK = _UNFINISHED.where(turns.c.session.in_(_TASK))
_IN_SESSION = _UNFINISHED.where(turns.c.session == _SESSION)
_ON_HOST = _UNFINISHED.where(turns.c.host == bindparam("host"))
_RECENT = _IN_SESSION.where(
    turns.c.created_at.between(bindparam("since"), bindparam("now")), turns.c.phase != "held"
)
_IN_BURST = _IN_SESSION.where(
    (turns.c.burst == bindparam("burst")) | (turns.c.id == bindparam("turn"))
)


def unfinished(tx: Tx, *where: Condition) -> list[Turn]:
    return turns.find(tx, turns.c.phase.in_(UNFINISHED), *where, by=_IN_ORDER)


def unfinished_in_task(tx: Tx, session: str) -> list[Turn]:
    """Those of a session, and of the sessions that work for it."""
    return turns.all_of(tx, _IN_TASK, session=session)


def unfinished_on(tx: Tx, host: str) -> list[Turn]:
    return turns.all_of(tx, _ON_HOST, host=host)


def audience(tx: Tx, turn: Turn) -> Audience:
    return Audience.of(people.one(tx, turn.person), turn.place, turn.session)


def where(tx: Tx, turn: Turn, reader: Person | None = None, place: Place | None = None) -> str:
    """The footer of a turn's cards: its task, for those who may know of it, and where it runs."""
    session = sessions.one(tx, turn.session)
    task, place = task_of(tx, session), place or turn.place
    if turn.job and place == turn.place:
        title = turn.text
    elif is_open_to(tx, reader or people.one(tx, turn.person), place, task):
        title = turn.text if turn.job else task.title
    else:
        title = ""
    return dotted(task_name(title), whereabouts(hosts.one(tx, turn.host), session))


def labelled(tx: Tx, words: Words, turn: Turn, card: Card) -> Card:
    """The card, saying in its title what started the turn, if no person did."""
    labels = (hooks.label(words, turn) for hooks in tx.hooks)
    return replace(card, title=dotted(card.title, *labels))


def burst_of(tx: Tx, turn: Turn) -> str:
    """The name under which a new turn's wait is shown: prompts sent in a row share a card."""
    recent = turns.all_of(tx, _RECENT, session=turn.session, since=tx.now - BURST_GAP, now=tx.now)
    for last in recent[-1:]:
        if _alike(last, turn) and bursts.can_grow(tx, audience(tx, turn), f"notice:{_burst(last)}"):
            return _burst(last)
    return turn.id


def show(tx: Tx, turn: Turn) -> None:
    """Save a turn, and bring its progress card, or the notice of its wait, up to date."""
    turns.save(tx, turn)
    to, key = audience(tx, turn), f"progress:{turn.id}"
    session, host = sessions.one(tx, turn.session), hosts.one(tx, turn.host)
    # Two messages, since not every platform can turn the notice of a wait into a live card.
    if turn.started_at is None or _is_live(tx, f"notice:{_burst(turn)}"):
        _show_waiting(tx, to, turn, session, host)
    # A new message would push an open request out of sight.
    in_the_way = turn.activity.asking and not desired.is_shown(tx, key)
    waits = _waits(turn, host) or turn.activity.limit  # a limit has a card of its own
    if _is_visible(turn, session, host) and not waits and not in_the_way:
        card = progress.progress_card(to.words, turn, host, where(tx, turn), tx.now)
        desired.post(tx, to, labelled(tx, to.words, turn, card), key=key, delay=PROGRESS_AFTER)
    else:
        desired.retire(tx, key, progress.last_progress_card(to.words, turn))


def advance(tx: Tx, before: Turn, after: Turn) -> None:
    """As `show`, for a change that may begin or end a wait for the provider."""
    show(tx, after)
    was, now = before.activity, after.activity
    if (was.wait, was.trying) != (now.wait, now.trying):
        for hooks in tx.hooks:
            hooks.wait_changed(tx, before, after)


def refresh(tx: Tx, *where: Condition) -> None:
    for turn in unfinished(tx, *where):
        show(tx, turn)


def with_slow_clocks(tx: Tx, rested: float) -> list[str]:
    """The turns whose card shows too little elapsed time, and has not changed for `rested` s."""
    cards = desired_cards.c.id == "progress:" + turns.c.id, ~desired_cards.c.retired
    drawn = select(desired_cards.c.changed_at).where(*cards).scalar_subquery()
    running = select(turns.c.id, turns.c.started_at, drawn).where(turns.c.phase == "running")
    return [
        turn
        for turn, began, at in tx.db.execute(running)
        if at
        and abs(tx.now - at) >= rested
        and progress.clock_reading(at - began) != progress.clock_reading(tx.now - began)
    ]


def result_key(turn: Turn) -> str:
    return f"result:{turn.id}"


def sharing_result(tx: Tx, turn: Turn) -> list[Turn]:
    """This turn, and the later ones that came to nothing in the same way and are on its card."""
    alike = turns.c.session == turn.session, turns.c.burst == result_key(turn)
    return [turn, *turns.find(tx, *alike, by=_IN_ORDER)]


def end(tx: Tx, turn: Turn, ended: TurnEnded) -> None:
    """Close a turn with its result card."""
    session = sessions.one(tx, turn.session)
    reported_elsewhere = session.parent and turn.phase not in UNSENT
    silent = ended.silent or any(hooks.hides_result(turn, ended) for hooks in tx.hooks)
    card_key = result_key(turn)
    # A withdrawn turn's end was shown then.
    if not (silent or reported_elsewhere or turn.phase == "withdrawn"):
        bursts.free(tx, card_key)  # it was withdrawn, and turned out to be running
        card_key = _post_result(tx, turn, ended, session)
    for hooks in tx.hooks:
        hooks.turn_ended(tx, turn, ended)
    leave_outbox(tx, turn)
    if ended.outcome == "done" or (ended.outcome == "stopped" and not ended.problem):
        originals.remove(tx, turn.id)
    advance(tx, turn, turn.end())
    if card_key != result_key(turn):
        turns.amend(tx, turn.id, burst=card_key)
    if turn.phase != "withdrawn":
        tx.facts.append(Ended(turn, ended, tx.now))


def withdraw(tx: Tx, turn: Turn) -> None:
    """Cancel a prompt that its host has not confirmed."""
    end(tx, turn, TurnEnded(outcome="stopped"))
    turns.save(tx, turn.withdraw())


def hold(tx: Tx, turn: Turn) -> None:
    """Set a prompt aside until someone says that it is still wanted."""
    outbox.update(tx, replace(orders.one(tx, turn.id), state="held"))
    show(tx, turn := turn.hold())
    others = unfinished(tx, turns.c.session == turn.session, turns.c.phase == "held")
    cards = (desired_cards.get(tx, f"held:{_burst(each)}") for each in others if _alike(each, turn))
    just_now = [card.id for card in cards if card and card.changed_at == tx.now and not card.shown]
    burst = just_now[0].removeprefix("held:") if just_now else new_id()
    turn = turns.save(tx, replace(turn, burst=burst))
    _show_held(tx, turn, _in_burst(tx, turn))


def release(tx: Tx, turn: Turn) -> None:
    held = replace(orders.one(tx, turn.id), created_at=tx.now)
    outbox.update(tx, replace(held, state="draft" if drafts.get(tx, turn.id) else "ready"))
    _leave_held_card(tx, turn)
    show(tx, turn.release())


def leave_outbox(tx: Tx, turn: Turn) -> None:
    """Make sure that the prompt is not sent (again): the host has it, or it is over."""
    if outgoing := outbox.remove(tx, turn.id):
        prompt, draft = Prompt.model_validate_json(outgoing.body), drafts.get(tx, turn.id)
        if draft or prompt.model_dump(include=BESIDES_TEXT, exclude_defaults=True):
            originals.save(tx, Original(turn.id, prompt.model_copy(update={"text": ""}), draft))
        if draft:
            drafts.remove(tx, turn.id)
        _leave_held_card(tx, turn)


def _post_result(tx: Tx, turn: Turn, ended: TurnEnded, session: Session) -> str:
    """Post a turn's result, and return the key of the card whose buttons apply to it."""
    to, host, key = audience(tx, turn), hosts.one(tx, turn.host), result_key(turn)
    subject, summary = turn, None  # of the card

    def draw(words: Words, ended: TurnEnded, footer: str) -> tuple[Card, Document | None]:
        card, document = result_card(tx.hooks, words, subject, ended, session, host, footer)
        named = naming(words, summary.prompts, summary.count) if summary else ()
        return labelled(tx, words, turn, replace(card, body=card.body + named)), document

    def for_owner(words: Words) -> Card:
        unsaid = ended.model_copy(update={"answer": "", "narration": ()})
        owner = people.one(tx, host.owner)
        return draw(words, unsaid, where(tx, turn, owner, owner.home))[0]

    if _came_to_nothing(turn, ended) and not turn.job:
        subject, theirs = replace(turn, text=""), replace(to, presser=turn.person)
        card, _ = draw(to.words, ended, where(tx, turn))
        if not card.buttons:
            # The news of the turn that is being stopped goes first.
            busy = turns.count(tx, turns.c.session == turn.session, turns.c.phase == "running")
            bursts.tell(tx, theirs, card, turn.text, key=key, delay=bursts.PAUSE if busy else 0)
            return key
        summary = bursts.add(tx, theirs, card, turn.text, key)
        key = summary.desired_card
        subject = replace(subject, id=key.removeprefix("result:"))
    card, document = draw(to.words, ended, where(tx, turn))
    redraw = for_owner if ended.changes or ended.problem else None
    handoff.post(tx, to, card, key=key, person=turn.person, redraw=redraw, document=document)
    if summary and not to.place.edits:  # where it can grow only until it is sent
        desired_cards.amend(tx, key, not_before=tx.now + bursts.PAUSE)
    return key


def _came_to_nothing(turn: Turn, ended: TurnEnded) -> bool:
    """Whether it was cancelled or refused, or given up with no word from its host."""
    given_up = ended.outcome == "stopped" and ended.problem is not None and not ended.seconds
    never_ran = turn.started_at is None and ended.outcome != "done"
    return (never_ran or given_up) and not ended.answer


def _show_waiting(tx: Tx, to: Audience, turn: Turn, session: Session, host: Host) -> None:
    key = f"notice:{_burst(turn)}"
    waiting = [t for t in _in_burst(tx, turn) if _waits(t, host) and _is_visible(t, session, host)]
    if waiting:
        card = progress.waiting_card(to.words, waiting, host, where(tx, turn))
        bursts.show(tx, to, labelled(tx, to.words, turn, card), key, PROGRESS_AFTER)
    else:
        desired.retire(tx, key)


def _show_held(tx: Tx, turn: Turn, burst: list[Turn]) -> None:
    to, key = audience(tx, turn), f"held:{_burst(turn)}"
    if held := [each for each in burst if each.phase == "held"]:
        card = progress.held_card(to.words, held, hosts.one(tx, turn.host), where(tx, turn))
        desired.post(tx, to, labelled(tx, to.words, turn, card), key=key)
    else:
        desired.close(tx, key, to.words("turn.held_over"))


def _leave_held_card(tx: Tx, turn: Turn) -> None:
    if turn.phase == "held":
        _show_held(tx, turn, [each for each in _in_burst(tx, turn) if each.id != turn.id])


def _is_visible(turn: Turn, session: Session, host: Host) -> bool:
    if turn.phase not in UNFINISHED or turn.phase == "held":
        return False
    hidden = session.quiet or session.parent or turn.silent
    return not hidden or (turn.phase == "sending" and not host.online)


def _waits(turn: Turn, host: Host) -> bool:
    return turn.started_at is None and (turn.phase == "queued" or not host.online)


def _is_live(tx: Tx, key: str) -> bool:
    return bool((stored := desired_cards.get(tx, key)) and not stored.retired)


def _burst(turn: Turn) -> str:
    return turn.burst or turn.id


def _in_burst(tx: Tx, turn: Turn) -> list[Turn]:
    """The unfinished turns of its burst."""
    return turns.all_of(tx, _IN_BURST, session=turn.session, burst=_burst(turn), turn=turn.id)


def _alike(one: Turn, other: Turn) -> bool:
    return (one.person, one.place, one.job) == (other.person, other.place, other.job)
