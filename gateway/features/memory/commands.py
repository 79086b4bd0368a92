"""`/memory`, its buttons, and the cards that answer them."""

from typing import Any

from gateway import typed
from gateway.calls import Call, command, on_press, reply_to
from gateway.features.memory import views
from gateway.model import RefusalError
from host_agent.api import memory as api
from host_agent.api.invokes import Receipt

LONGEST_QUERY = 2000


@command("memory", "more")
def memory(call: Call, argument: str) -> None:
    verb, rest = typed.split(argument)
    match verb:
        case "" | "list" | "show" | "all" | "列表" | "查看" if not rest:
            _order(call, api.FindNotes())
        case "status" | "state" | "info" | "状态" if not rest:
            _order(call, api.ShowMemory())
        case "help" | "帮助" if not rest:
            call.say("memory.usage")
        case "add" | "remember" | "添加" | "记住":
            _add(call, rest)
        # Only a button forgets.
        case "search" | "find" | "forget" | "delete" | "remove" | "搜索" | "查找" | "删除" | "忘记":
            _order(call, api.FindNotes(query=rest[:LONGEST_QUERY]))
        case "bind" | "绑定" if scope := typed.name(rest):
            _order(call, api.BindScope(scope=scope))
        case "bind" | "绑定":
            _order(call, api.ListScopes())
        case "unbind" | "解绑" if not rest:
            _order(call, api.BindScope(scope=""))
        case _:
            call.reply(views.unclear_card(call.words, argument), call.session())


@on_press(views.ShowPage)
def show_page(call: Call, action: views.ShowPage) -> None:
    _order(call, api.FindNotes(page=action.page))


@on_press(views.Forget)
def forget(call: Call, action: views.Forget) -> None:
    _order(call, api.ForgetNote(note=action.note))


@reply_to(api.FindNotes)
def found(call: Call, order: api.FindNotes, notes: api.Notes) -> None:
    call.reply(views.notes_card(call.words, _where(call), order.query, notes), call.session())


@reply_to(api.AddNote)
def added(call: Call, order: api.AddNote, _receipt: Receipt) -> None:
    call.reply(views.added_card(call.words, _where(call), order.text), call.session())


@reply_to(api.ForgetNote)
def forgot(call: Call, _order: api.ForgetNote, reply: api.Forgotten) -> None:
    call.reply(views.forgotten_card(call.words, _where(call), reply.text), call.session())


@reply_to(api.ListScopes)
def offer_scopes(call: Call, _order: api.ListScopes, scopes: api.Scopes) -> None:
    call.reply(views.scopes_card(call.words, scopes), call.session())


@reply_to(api.BindScope)
def bound(call: Call, _order: api.BindScope, reply: api.Bound) -> None:
    if reply.scope:
        call.say("memory.bound", title=reply.scope.title)
    else:
        call.say("memory.unbound")


@reply_to(api.ShowMemory)
def shown(call: Call, _order: api.ShowMemory, status: api.MemoryStatus) -> None:
    call.reply(views.status_card(call.words, _where(call), status), call.session())


def _add(call: Call, text: str) -> None:
    if len(text) > api.LONGEST_NOTE:
        raise RefusalError("problem.memory_too_long", limit=f"{api.LONGEST_NOTE:,}")
    _order(call, api.AddNote(text=text))


def _order(call: Call, order: api.MemoryOrder[Any]) -> None:
    session = call.session()
    # In line, so that a prompt sent right after a note or a binding has it.
    call.order(order.model_copy(update={"setup": session.setup}), session, in_line=True)


def _where(call: Call) -> str:
    return call.whereabouts(call.session())
