"""`/permissions`: the rules that hold in a session, and taking back an Always."""

from cards.card import Card
from cards.tree import Block, Heading, Items, Paragraph, Span, plain
from cards.wording import Words, catalogue
from gateway import typed
from gateway.calls import Call, command, on_press, reply_to, verbs
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import RefusalError, Session, new_id
from gateway.store import tables
from gateway.views.actions import ButtonAction
from gateway.views.phrases import rows, stacked, visible
from host_agent.api.invokes import Receipt
from host_agent.api.permissions import ListRules, RemoveRules, RuleList

VERBS = verbs.Verbs(
    {"show": verbs.SHOW, "remove": "remove delete revoke forget rm 删除 移除 撤销"},
)
ALL = ("all", "全部")


class RemoveRule(ButtonAction, frozen=True):
    kind = "remove-rule"
    number: int  # on its card
    rule: str


@command("permissions", "deciding")
def permissions(call: Call, argument: str) -> None:
    session, (first, rest) = call.session(), typed.split(argument)
    verb = VERBS.named(first) if first else "show"
    if verb == "show" and not rest:
        call.order(ListRules(setup=session.setup), session, in_line=True)
    elif verb != "remove" or not rest:
        raise RefusalError("permissions.usage")
    elif typed.word(rest) in ALL:
        _remove(call, None)
    elif (numbers := typed.word(rest).replace(",", " ").replace("、", " ").split()) and all(
        number.isdecimal() for number in numbers
    ):
        for number in dict.fromkeys(numbers):
            _remove(call, _numbered(call, session, number))
    else:
        _remove(call, rest)


@on_press(RemoveRule)
def remove_rule(call: Call, action: RemoveRule) -> None:
    _remove(call, action.rule)


@reply_to(ListRules)
def show(call: Call, _order: ListRules, rules: RuleList) -> None:
    session = call.session()
    is_owner = call.host(session).owner == call.person.id
    card = _card(call.words, rules, call.whereabouts(session), is_owner=is_owner)
    to = Audience(call.place, call.words, session.id, call.person.id)
    desired.post(call.tx, to, card, key=_list_prefix(call, session) + new_id())


@reply_to(RemoveRules)
def removed(call: Call, order: RemoveRules, _receipt: Receipt) -> None:
    if order.rule is None:
        call.say("permissions.removed_all")
    else:
        line = Span(call.words("permissions.removed")), _written(call.words, order.rule)
        call.reply(Card(body=(Paragraph(line),)))


def _remove(call: Call, rule: str | None) -> None:
    session = call.session()
    # In line, so that a prompt sent right after it is already asked again.
    call.order(RemoveRules(rule=rule, setup=session.setup), session, in_line=True)


def _list_prefix(call: Call, session: Session) -> str:
    return f"rules:{session.id}:{call.person.id}:"


def _numbered(call: Call, session: Session, number: str) -> str:
    """By the last list that the caller was sent, so that a removal renumbers nothing."""
    cards, buttons = tables.desired_cards, tables.stored_buttons
    lists = cards.keyed(_list_prefix(call, session))
    last = cards.first(call.tx, lists, by=(cards.c.position.desc(),))
    for button in buttons.find(call.tx, buttons.c.desired_card == last.id) if last else ():
        if str((action := RemoveRule.model_validate_json(button.fields)).number) == number:
            return action.rule
    raise RefusalError("permissions.unknown_number", n=number[:10])


def _card(words: Words, rules: RuleList, where: str, *, is_owner: bool) -> Card:
    body: list[Block] = []
    buttons, first = [], 1
    for scope, granted in (("project", rules.project), ("session", rules.session)):
        if not granted:
            continue
        items = tuple((Paragraph((_written(words, rule),)),) for rule in granted)
        body += Heading((Span(words(f"permissions.{scope}")),), 3), Items(items, first)
        buttons += [
            RemoveRule(number=n, rule=rule).button(words("permissions.remove_nth", n=n))
            for n, rule in enumerate(granted, first)
            if is_owner or scope == "session"
        ]
        first += len(granted)
    body = body or [plain(words("permissions.none"))]
    if in_file := [
        (Span(f"{name} "), Span(visible(rule), code=True))
        for name in ("allow", "ask", "deny", "approvals")
        for rule in getattr(rules, name)
    ]:
        body += Heading((Span(words("permissions.settings")),), 3), stacked(in_file)
    return Card(words("permissions.title"), tuple(body), footer=where, buttons=rows(buttons))


def _written(words: Words, rule: str) -> Span:
    """A kind of rule that nobody writes, such as `trust claude`, is put in words."""
    kind, _, name = rule.partition(" ")
    if (key := f"permissions.rule_{kind}") in catalogue():
        return Span(words(key, name=name))
    return Span(visible(rule), code=True)
