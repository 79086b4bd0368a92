"""Takes in what channels hand over: once each, and routed in the same transaction."""

from dataclasses import dataclass, replace
from functools import partial

from channels.protocol import Address, Capabilities, Edit, Inbound, Message, Moved, Press, Recall
from gateway import access, amendments, board, dispatch, moves, people, sessions, typed
from gateway.board import Chat
from gateway.calls import About, Call
from gateway.facts import Received
from gateway.model import UNFINISHED, Person, Place, Turn
from gateway.store import tables
from gateway.store.rows import Seen
from gateway.store.transaction import Tx
from gateway.strangers import KNOCK, Stranger


@dataclass(frozen=True)
class Inbox:
    """The inbox of one channel."""

    channel: str
    capabilities: Capabilities
    about: About

    def take(self, tx: Tx, event: Inbound) -> bool:
        """Returns whether it was a new message that deserves a sign of receipt."""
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
        origin = _origin(place, message.id)
        if not self._for_the_bot(tx, person, place, message) or not first_time(tx, origin):
            return False
        tx.facts.append(Received(self.channel))
        person = people.meet(tx, person, message.sender, place)
        board.release(tx, Chat(place.channel, place.chat))
        if message.direct and message.sender.id != place.chat:
            board.release(tx, Chat(place.channel, message.sender.id))
        call = Call(tx, self.about, person, place, origin=origin, sent_at=message.sent_at)
        call.attempt(
            partial(dispatch.message, call, message, has_buttons=self.capabilities.buttons)
        )
        return True

    def _for_the_bot(self, tx: Tx, person: Person, place: Place, message: Message) -> bool:
        if message.direct or message.addressed:
            return True
        album = f"{place.chat_id} {message.album}"
        if message.album and tables.drafts.count(tx, tables.drafts.c.album == album):
            return True  # only an album's first picture carries the mention
        if not (self.capabilities.follows_threads and place.thread):
            return False
        session = sessions.current(tx, person, place)
        return session is not None and access.may(tx, person, place, session, "prompt")

    def _press(self, tx: Tx, press: Press) -> None:
        # A press says little of where it happened, but its card knows.
        meaning = tables.meanings.get(tx, press.button)
        posting = meaning and tables.postings.get(tx, meaning.posting)
        known = posting and posting.channel == self.channel and posting.place
        place = known or self._place(tx, press.address, direct=False)
        if not (person := people.identify(tx, self.channel, press.sender.id)):
            knocks = meaning and meaning.command == KNOCK
            Stranger(tx, press.sender, place).asks(KNOCK if knocks else "")
        elif first_time(tx, _origin(place, f"press {press.id}")):
            call = Call(tx, self.about, person, place)
            board.release(tx, Chat(call.place.channel, call.place.chat))
            call.attempt(partial(dispatch.press, call, press.button, press.text))

    def _edit(self, tx: Tx, edit: Edit) -> None:
        person = people.identify(tx, self.channel, edit.sender.id)
        turn, answer = self._turn(tx, edit.address, edit.message), self.capabilities.keeps_history
        if not person or not (turn.person == person.id if turn else answer):
            return
        place = turn.place if turn else self._place(tx, edit.address, direct=True)
        if first_time(tx, _origin(place, f"{edit.message} edit {edit.id}")):
            call = Call(tx, self.about, person, place)
            call.attempt(partial(amendments.edit, call, turn, edit.text, answer=answer))

    def _recall(self, tx: Tx, recall: Recall) -> None:
        turn = self._turn(tx, recall.address, recall.message)
        answer = self.capabilities.keeps_history
        if turn and (
            answer or (turn.phase in UNFINISHED and first_time(tx, f"{turn.origin} recall"))
        ):
            call = Call(tx, self.about, tables.people.one(tx, turn.person), turn.place)
        elif answer and (person := people.identify(tx, self.channel, recall.address.chat)):
            call = Call(tx, self.about, person, self._place(tx, recall.address, direct=True))
        else:
            return
        call.attempt(partial(amendments.recall, call, turn, answer=answer))

    def _turn(self, tx: Tx, address: Address, message: str) -> Turn | None:
        origin = _origin(self._place(tx, address, direct=False), message)
        return tables.turns.first(tx, tables.turns.c.origin == origin)

    def _place(self, tx: Tx, address: Address, *, direct: bool) -> Place:
        place = Place(self.channel, "", address.thread, direct, self.capabilities.command_prefix)
        return replace(place, chat=moves.first_id(tx, Chat(self.channel, address.chat)))


def _origin(place: Place, event: str) -> str:
    return f"{place.chat_id} {event}"


def first_time(tx: Tx, key: str) -> bool:
    """Claims the key, together with whatever else the transaction does."""
    return not tables.inbox.get(tx, key) and bool(tables.inbox.save(tx, Seen(key, tx.now)))
