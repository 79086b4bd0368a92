"""All that someone unknown can do: learn their id, ask for access, or join a person by a code."""

from dataclasses import dataclass

from cards.card import Card
from cards.tree import Paragraph, Span, plain
from cards.wording import Words, language_of
from channels.protocol import Sender
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import AccessRequest, Person, Place
from gateway.people import audit, people
from gateway.sessions import sessions
from gateway.store.tables import access_requests, desired_cards
from gateway.store.transaction import Tx
from gateway.upkeep import confirmation
from gateway.views.actions import AnswerAccessRequest, AskForAccess
from gateway.views.phrases import Rows, notice, shorten

PAUSE = 600  # seconds between two like replies to one stranger
MOST_UNSENT = 20  # replies to strangers that may wait to be sent
ASKING_SECONDS = 24 * 3600  # between two requests of one account
MOST_ASKING = 20  # of all accounts, in that time
JOIN = "join"  # the command that asks for access


@dataclass(frozen=True)
class Stranger:
    tx: Tx
    sender: Sender
    place: Place

    @property
    def account(self) -> str:
        return f"{self.place.channel}:{self.sender.id}"

    @property
    def words(self) -> Words:
        return Words(language_of(self.sender.language), self.place.prefix)

    def asks(self, command: str, argument: str = "") -> None:
        if known := people.account_holder(self.tx, self.place.channel, self.sender.id):
            self._confirm(known, argument if command == "confirm" else "")
        elif command == "link" and argument:
            self._link(argument)
        elif command == JOIN and self.place.direct:
            self._ask_for_access()
        else:
            label = self.words("people.ask_access")
            join = AskForAccess().button(label, typed=self.words.prefix + JOIN)
            self._tell("chat.stranger", ((join,),) if self.place.direct else ())

    def _confirm(self, person: Person, code: str) -> None:
        """Answer someone whom a restore left unconfirmed. Its code lets an admin back in."""
        tx = self.tx
        if person.role != "admin":
            self._tell("restore.person_waits")
        elif confirmation.spend_code(tx, code):
            person = people.meet(tx, person, self.sender, self.place)
            person = confirmation.keep_person(tx, person)
            audit.record(tx, person.id, self.place, "confirmed", f"{person.id} {person.role}")
            if not confirmation.ask(tx, person, person.in_private(self.place)):
                self._tell("restore.welcome_back")
        else:
            self._tell("restore.admin_waits")

    def _link(self, code: str) -> None:
        tx = self.tx
        # A code that a group has seen is spent all the same.
        if not (person := people.spend_link_code(tx, code)) or not self.place.direct:
            self._tell("people.bad_code")
            return
        told = [person.home] if person.home else []
        person = people.add_account(tx, person, self.account)
        person = people.meet(tx, person, self.sender, self.place)
        audit.record(tx, person.id, self.place, "linked", self.account)
        for place in (*told, self.place):
            to = Audience.of(person, place)
            said = to.words("people.linked", account=self.account, name=person.id)
            desired.post(tx, to, notice(said, "success"))
        if last := next((each for each in sessions.recent(tx, person) if each.title), None):
            sessions.switch(tx, person, self.place, last)

    def _ask_for_access(self) -> None:
        tx, recent = self.tx, access_requests.c.at > self.tx.now - ASKING_SECONDS
        if access_requests.count(tx, recent, access_requests.c.id == self.account):
            self._tell("people.asked_already")
            return
        if access_requests.count(tx, recent) >= MOST_ASKING:
            self._tell("people.too_many_asking")
            return
        name = shorten(self.sender.name, 40)
        asked = AccessRequest(self.account, name, self.place, self.words.language, tx.now)
        access_requests.save(tx, asked)
        for admin in people.admins(tx):
            if admin.home:
                to = Audience.of(admin, admin.home)
                desired.post(tx, to, _request_card(to.words, asked), key=asked.card_key(admin.id))
        self._tell("people.asked")

    def _tell(self, key: str, buttons: Rows = ()) -> None:
        unsent = desired_cards.c.state == "due", desired_cards.c.id.startswith("stranger:")
        if desired_cards.count(self.tx, *unsent) < MOST_UNSENT:
            card = Card(body=(plain(self.words(key, account=self.account)),), buttons=buttons)
            once = f"stranger:{self.account}:{key}:{self.place.direct}:{self.tx.now // PAUSE}"
            desired.post(self.tx, Audience(self.place, self.words), card, key=once)


def _request_card(words: Words, asked: AccessRequest) -> Card:
    who = Paragraph((Span(asked.name, bold=True), Span(" "), Span(asked.id, code=True)))
    buttons = [
        AnswerAccessRequest(role=role, account=asked.id).button(words(f"people.as_{role}"))
        for role in ("member", "viewer", "nobody")
    ]
    body = (who, plain(words("people.anyone_can_claim")))
    return Card(
        words("people.access_request"),
        body,
        buttons=(tuple(buttons),),
        kind="request",
        tone="attention",
    )
