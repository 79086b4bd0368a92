"""Puts every tool call and every request of Codex before the host.

The hook decides. Codex's approval requests then follow, as a second check: one for anything but
what the hook allowed is put to the host as well.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from host_agent.api.events import Noticed
from host_agent.api.values import Action, Choice, Problem, Question
from host_agent.harnesses.codex import tools
from host_agent.harnesses.codex.exchange import Exchange
from host_agent.harnesses.codex.messages import Asked, Call, Item, Request
from host_agent.harnesses.protocol import Denial, ToolResult, ToolServer

REMEMBERED = 256  # actions between their hook and their approval request


class Permissions:
    def __init__(
        self, exchange: Callable[[], Exchange | None], ours: ToolServer | None, home: Path
    ) -> None:
        self._exchange = exchange
        self._ours = ours
        self._home = home
        self._allowed: deque[tuple[str, str, str]] = deque(maxlen=REMEMBERED)

    async def judge(self, call: Call) -> Denial | None:
        if tools.is_harmless(call.tool_name):
            return None
        if not (exchange := self._exchange()):  # a subagent that outlasts its turn
            return Denial("void")
        await exchange.called(tools.announcement(call))
        if self._ours and call.tool_name.startswith(tools.mcp_name(self._ours.name, "")):
            return None
        actions = await asyncio.to_thread(tools.actions_of, call, self._home)
        if denial := await _permit(exchange, actions):
            await exchange.finished(ToolResult(call.tool_use_id, False, denial.for_agent()))
        else:
            self._allowed.extend(_mark(call.tool_use_id, action) for action in actions)
        return denial

    async def answer(self, method: str, request: Request) -> object:
        if not (exchange := self._exchange()):
            return None
        match method:
            case "item/commandExecution/requestApproval":
                action = tools.command_action(tools.script_in(request.command), request.cwd)
                if request.kind != "command" or not request.command:
                    action = tools.tool_action(request.kind, request.model_dump())
                return {"decision": await self._confirm(exchange, [(request.item_id, action)])}
            case "item/fileChange/requestApproval":
                edits = await asyncio.to_thread(_edits, exchange.steps[request.item_id])
                return {"decision": await self._confirm(exchange, edits)}
            case "mcpServer/elicitation/request":
                return {"action": await self._elicit(exchange, request), "content": {}}
            case "item/tool/requestUserInput":
                return {"answers": await _question(exchange, request.questions)}
        return None

    async def _confirm(self, exchange: Exchange, wanted: Sequence[tuple[str, Action]]) -> str:
        unseen = [action for call, action in wanted if _mark(call, action) not in self._allowed]
        return "accept" if wanted and not await _permit(exchange, unseen) else "decline"

    async def _elicit(self, exchange: Exchange, request: Request) -> str:
        """Codex asks this way about an MCP call, without saying which of a server's calls."""
        server = request.server_name
        if request.meta.get("codex_approval_kind") != "mcp_tool_call":
            problem = Problem(code="codex_form", values={"server": server}, detail=request.message)
            await exchange.turn.report(Noticed(problem=problem))
            return "decline"
        calls = [
            (step.id, tools.tool_action(tools.mcp_name(server, step.tool), step.arguments))
            for step in exchange.steps.values()
            if step.server == server
        ]
        return await self._confirm(exchange, calls)


def _mark(call: str, action: Action) -> tuple[str, str, str]:
    """What the hook and the request have to agree on. They word a diff differently."""
    return call, action.target, action.detail if action.kind == "command" else action.kind


def _edits(step: Item) -> list[tuple[str, Action]]:
    return [
        (step.id, action)
        for change in step.changes
        for action in tools.edit_actions(
            change, Path(change.path), Path(change.kind.move_path or change.path)
        )
    ]


async def _permit(exchange: Exchange, actions: Iterable[Action]) -> Denial | None:
    for action in actions:
        if denial := await exchange.turn.permit(action):
            return denial
    return None


async def _question(exchange: Exchange, asked: Sequence[Asked]) -> dict[str, object]:
    questions = [
        Question(
            text=each.question,
            choices=tuple(Choice(label=o.label, description=o.description) for o in each.options),
        )
        for each in asked
    ]
    answers = await exchange.turn.question(questions)
    if isinstance(answers, Denial):
        answers = ((answers.for_agent(),),) * len(asked)
    return {each.id: {"answers": answer} for each, answer in zip(asked, answers, strict=True)}
