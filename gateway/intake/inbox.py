"""Takes in what channels hand over: once each, and routed in the same transaction."""

from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial

from channels.protocol import Address, Capabilities, Edit, Inbound, Message, Moved, Press, Recall
from gateway import typed
from gateway.calls import Call, GatewayInfo, amendments
from gateway.delivery import desired, messages, moves
from gateway.delivery.desired import Chat
from gateway.intake import bundles, dispatch
from gateway.intake.strangers import JOIN, Stranger
from gateway.model import UNFINISHED, Person, Place, Turn
from gateway.people import access, people
from gateway.sessions import replies, sessions
from gateway.store import tables
from gateway.store.facts import Received
from gateway.store.rows import Bundle, Seen
from gateway.store.transaction import Tx
from gateway.views.actions import AskForAccess

MOST_SKEW = 10  # seconds between a platform's clock and ours; a longer lag is a late delivery
GONE = "none"  # in place of the turn of a late piece, if the earlier ones made none


@dataclass(frozen=True)
class Inbox:
    """The inbox of one channel."""

    channel: str
    capabilities: Capabilities
    gateway: GatewayInfo
    # How long after their sending the last messages came. The least tells how the clocks differ.
    _lags: deque[float] = field(default_factory=lambda: deque(maxlen=20))

    def take(self, tx: Tx, event: Inbound) -> bool:
        """Act on one event. Returns whether it was a new message that deserves a receipt."""
        match event:
            case Message():
                return self._message(tx, event)
            case Press():
                self._press(tx, event)
            case Edit():
                self._edit(tx, event)
            case Recall():
                self._recall(tx, event)
            case Moved():
                moves.record(tx, Chat(self.channel, event.address.chat), event.chat)
        return False

    def _message(self, tx: Tx, message: Message) -> bool:
        place = self._place(tx, message.address, direct=message.direct)
        person = people.identify(tx, self.channel, message.sender.id)
        if not person:
            if message.direct or message.addressed:
                command, argument = typed.command(typed.clean(message.text)) or ("", "")
                Stranger(tx, message.sender, place).asks(command, argument)
            return False
        before = tables.bundles.get(tx, bundles.key(person, place, message))
        follows = before if before and bundles.takes(before, message, tx.now) else None
        wanted = bool(follows and follows.message.addressed)  # only one piece has the mention
        wanted = wanted or self._for_the_bot(tx, person, place, message)
        message = replace(message, addressed=wanted)
        # One that is not for the bot is kept for a moment, if its next piece could say that it is.
        kept = wanted or follows or bundles.due_at(message, tx.now)
        if not kept or not first_time(tx, messages.key(place, message.id)):
            return False
        if wanted:
            tx.facts.append(Received(self.channel))
            person = people.meet(tx, person, message.sender, place)
            desired.release(tx, Chat(place.channel, place.chat))
            if message.direct and message.sender.id != place.chat:
                desired.release(tx, Chat(place.channel, message.sender.id))
        if message.sent_at:
            self._lags.append(tx.now - message.sent_at)
        skew = max(-MOST_SKEW, min(MOST_SKEW, min(self._lags, default=0)))
        self._gather(Call(tx, self.gateway, person, place, skew=skew), message, before, follows)
        return wanted

    def _gather(
        self, call: Call, message: Message, before: Bundle | None, follows: Bundle | None
    ) -> None:
        tx, joint = call.tx, "\n"
        bundle = bundles.begin(call.person, call.place, message, tx.now)
        if follows and follows.due_at is not None:
            bundle = bundles.grow(follows, message, tx.now)
        elif follows:  # too late to be joined here, so its text waits for nothing more
            joint = bundles.joint(follows.message)
            due_at = None if message.text else bundle.due_at
            bundle = replace(bundle, place=follows.place, turn=follows.turn or GONE, due_at=due_at)
        elif before and before.due_at is not None:
            dispatch.complete(tx, self.gateway, before)
        if bundle.due_at is None:
            call = replace(call, place=bundle.place)
            dispatch.bundle(call, bundle, has_buttons=self.capabilities.buttons, joint=joint)
        else:
            tx.wake(tables.bundles.save(tx, bundle))

    def _for_the_bot(self, tx: Tx, person: Person, place: Place, message: Message) -> bool:
        if message.direct or message.addressed:
            return True
        if not (self.capabilities.follows_threads and place.thread):
            return False
        replied = replies.target(tx, person, place, message)
        session = replied[1] if replied else sessions.current(tx, person, place)
        return session is not None and access.may(tx, person, place, session, "prompt")

    def _press(self, tx: Tx, press: Press) -> None:
        # A press says little of where it happened, but its card knows.
        button = tables.stored_buttons.get(tx, press.button)
        stored = button and tables.desired_cards.get(tx, button.desired_card)
        known = stored and stored.channel == self.channel and stored.place
        place = known or self._place(tx, press.address, direct=False)
        if not (person := people.identify(tx, self.channel, press.sender.id)):
            joins = button and button.kind == AskForAccess.kind
            Stranger(tx, press.sender, place).asks(JOIN if joins else "")
        elif first_time(tx, messages.key(place, f"press {press.id}")):
            call = Call(tx, self.gateway, person, place)
            desired.release(tx, Chat(call.place.channel, call.place.chat))
            call.attempt(partial(dispatch.press, call, press.button, press.text))

    def _edit(self, tx: Tx, edit: Edit) -> None:
        person = people.identify(tx, self.channel, edit.sender.id)
        turn, answer = self._turn(tx, edit.address, edit.message), self.capabilities.keeps_history
        if not person or not (turn.person == person.id if turn else answer):
            return
        place = turn.place if turn else self._place(tx, edit.address, direct=True)
        if first_time(tx, messages.key(place, f"{edit.message} edit {edit.id}")):
            call = Call(tx, self.gateway, person, place)
            if not (turn and tables.messages.get(tx, messages.key(place, edit.message))):
                call.attempt(partial(amendments.edit, call, turn, edit.text, answer=answer))
            elif typed.clean(edit.text) not in turn.text:  # a link's preview is an edit too
                call.say("chat.edit_of_piece")

    def _recall(self, tx: Tx, recall: Recall) -> None:
        turn = self._turn(tx, recall.address, recall.message)
        answer = self.capabilities.keeps_history
        unfinished = turn is not None and turn.phase in UNFINISHED
        if turn and (answer or (unfinished and first_time(tx, f"{turn.origin} recall"))):
            call = Call(tx, self.gateway, tables.people.one(tx, turn.person), turn.place)
        elif answer and (person := people.identify(tx, self.channel, recall.address.chat)):
            call = Call(tx, self.gateway, person, self._place(tx, recall.address, direct=True))
        else:
            return
        call.attempt(partial(amendments.recall, call, turn, answer=answer))

    def _turn(self, tx: Tx, address: Address, message: str) -> Turn | None:
        """The turn of a message that is edited or recalled. Its further pieces are not awaited."""
        place = self._place(tx, address, direct=False)
        for bundle in tables.bundles.find(tx, tables.bundles.c.due_at.is_not(None)):
            if bundle.place.chat_id == place.chat_id and message in bundle.pieces:
                dispatch.complete(tx, self.gateway, bundle)
        origin = messages.key(place, message)
        if (piece := tables.messages.get(tx, origin)) and piece.turn:
            return tables.turns.get(tx, piece.turn)
        return tables.turns.first(tx, tables.turns.c.origin == origin)

    def _place(self, tx: Tx, address: Address, *, direct: bool) -> Place:
        chat, can = moves.first_id(tx, Chat(self.channel, address.chat)), self.capabilities
        return Place(self.channel, chat, address.thread, direct, can.command_prefix, can.edits)


def first_time(tx: Tx, key: str) -> bool:
    """Whether this key is new. It is claimed together with the rest of the transaction."""
    return not tables.inbox.get(tx, key) and bool(tables.inbox.save(tx, Seen(key, tx.now)))
