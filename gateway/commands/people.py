"""`/people` and `/link`, and the buttons on a stranger's request for access."""

from dataclasses import replace

from cards.card import Card
from cards.tree import Code, Items, Paragraph, Span, plain
from cards.wording import Words
from gateway import typed
from gateway.calls import Call, command, on_press
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import ROLES, Person, RefusalError, Role
from gateway.people import access, people
from gateway.settings import account_from
from gateway.store import tables
from gateway.upkeep import removal
from gateway.views.actions import AnswerAccessRequest, AskForAccess, ButtonAction
from gateway.views.phrases import dotted, notice, picker

LISTED = 20  # as buttons


class ShowPerson(ButtonAction, frozen=True):
    kind = "show-person"
    person: str


class SetRole(ButtonAction, frozen=True):
    kind = "set-role"
    person: str
    role: Role


class RemovePerson(ButtonAction, frozen=True):
    kind = "dismiss"
    person: str
    ask_first: bool = False


@command("people", "people", role="admin")
def manage(call: Call, argument: str) -> None:
    verb, rest = typed.split(argument)
    match verb, typed.name(rest).split():
        case "", []:
            _list(call)
        case "add", [name, account, *role] if len(role) <= 1:
            _add(call, name, account, _role(role[0]) if role else "member")
        case "role", [name, role]:
            _set_role(call, people.named(call.tx, name), _role(role))
        case "remove", [name]:
            _ask_to_remove(call, people.named(call.tx, name))
        case _, []:
            _show(call, people.named(call.tx, argument))
        case _:
            raise RefusalError("people.usage")


@on_press(ShowPerson, role="admin")
def show(call: Call, action: ShowPerson) -> None:
    _show(call, people.named(call.tx, action.person))


@on_press(SetRole, role="admin")
def set_role(call: Call, action: SetRole) -> None:
    _set_role(call, people.named(call.tx, action.person), action.role)


@on_press(RemovePerson, role="admin")
def remove(call: Call, action: RemovePerson) -> None:
    person = people.named(call.tx, action.person)
    if action.ask_first:
        _ask_to_remove(call, person)
        return
    _require_another_admin(call, person)
    removal.remove_person(call.tx, person)
    call.record("removed", person.id)
    call.say("people.removed", name=person.id)


@on_press(AnswerAccessRequest, role="admin")
def admit(call: Call, action: AnswerAccessRequest) -> None:
    tx, role, account = call.tx, action.role, action.account
    asked = tables.access_requests.get(tx, account)
    if not asked or asked.answered or tables.accounts.get(tx, account):
        raise RefusalError("people.answered_already")
    tables.access_requests.save(tx, replace(asked, answered=True))
    name, verdict = "", "turned_away"
    if role != "nobody":
        name, verdict = people.unused_name(tx, asked.name), "admitted"
        person = Person(name, role, asked.language, asked.place)
        people.add_account(tx, person, account)
    call.record(verdict, f"{account} {name} {role}" if name else account)
    words = Words(asked.language, asked.place.prefix)
    said = notice(words(f"people.you_are_{verdict}", name=name))
    desired.post(tx, Audience(asked.place, words), said)
    for admin in people.everyone(tx):
        words = admin.words(call.place)
        status = words(f"people.{verdict}", name=name, role=role, who=call.person.id)
        desired.close(tx, asked.card_key(admin.id), status)


@on_press(AskForAccess, role="viewer")
def ask_again(_call: Call, _action: AskForAccess) -> None:
    raise RefusalError("people.in_already")


@command("link", "people", role="viewer")
def link(call: Call, code: str) -> None:
    if code:
        people.spend_link_code(call.tx, code)
        call.say("people.account_taken", name=call.person.id)
        return
    words, line = call.words, f"!link {people.new_link_code(call.tx, call.person.id)}"
    body = (plain(words("people.link_how")), Code(line))
    call.reply_privately(Card(words("people.link"), body, footer=words("pair.lasts")))


def _list(call: Call) -> None:
    everyone = people.everyone(call.tx)
    items = []
    for each in everyone:
        facts = dotted(each.role, *people.accounts_of(call.tx, each.id))
        items.append((Paragraph((Span(each.id, bold=True), Span(f" {facts}"))),))
    body = Items(tuple(items)), plain(call.words("people.usage"))
    choices = [(each.id, each.id) for each in everyone[:LISTED]]
    title = call.words("people.title")
    call.reply_privately(picker(title, lambda name: ShowPerson(person=name), choices, None, body))


def _show(call: Call, person: Person) -> None:
    def choose(role: str) -> SetRole:
        return SetRole(person=person.id, role=_role(role))

    body = (plain(", ".join(people.accounts_of(call.tx, person.id))),)
    card = picker(person.id, choose, [(role, role) for role in ROLES], person.role, body)
    remove = RemovePerson(person=person.id, ask_first=True)
    last = (remove.button(call.words("people.remove"), "danger"),)
    call.reply_privately(replace(card, buttons=(*card.buttons, last)))


def _ask_to_remove(call: Call, person: Person) -> None:
    confirm = RemovePerson(person=person.id).button(call.words("people.remove"), "danger")
    body = (plain(call.words("people.remove_means", name=person.id)),)
    call.reply(Card(body=body, buttons=((confirm,),)))


def _add(call: Call, name: str, written: str, role: Role) -> None:
    tx = call.tx
    try:
        account = account_from(written)
    except ValueError:
        raise RefusalError("people.not_an_id", account=written[:60]) from None
    if account.partition(":")[0] not in call.gateway.channels:
        raise RefusalError("people.no_channel", choices=", ".join(call.gateway.channels))
    if taken := tables.accounts.get(tx, account):
        raise RefusalError("people.account_is", account=account, name=taken.person)
    # An admin who could add an account to someone else could use that person's workstation.
    if (free := people.unused_name(tx, name)) != typed.word(name):
        raise RefusalError("people.name_taken", name=name[:40], free=free)
    people.add_account(tx, Person(free, role), account)
    call.record("admitted", f"{account} {free} {role}")
    call.say("people.admitted", name=free, role=role, who=call.person.id)


def _set_role(call: Call, person: Person, role: Role) -> None:
    if role != "admin":
        _require_another_admin(call, person)
    person = tables.people.save(call.tx, replace(person, role=role))
    if not access.has_role(person, "member"):
        removal.halt_work(call.tx, person)
    call.record("role_set", f"{person.id} {role}")
    call.say("people.role_set", name=person.id, role=role)


def _require_another_admin(call: Call, leaving: Person) -> None:
    if all(each.id == leaving.id for each in people.admins(call.tx)):
        raise RefusalError("people.last_admin")


def _role(written: str) -> Role:
    if role := next((role for role in ROLES if role == typed.word(written)), None):
        return role
    raise RefusalError("people.usage")
