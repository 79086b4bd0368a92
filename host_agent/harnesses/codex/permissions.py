"""Puts every tool call and every request of Codex before the host.

The hook decides. Codex's approval requests then follow, as a second check: one for anything but
what the hook allowed is put to the host as well.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from host_agent.api.events import Noticed
from host_agent.api.values import Action, Choice, Problem, Question
from host_agent.harnesses.codex import tools
from host_agent.harnesses.codex.exchange import Exchange
from host_agent.harnesses.codex.hook import Verdict
from host_agent.harnesses.codex.messages import Asked, Call, Item, Request
from host_agent.harnesses.codex.sandbox import Wrapping
from host_agent.harnesses.protocol import Denial, Sandbox, ToolResult
from host_agent.harnesses.reattaching import concerning
from host_agent.policy.sandbox import Contained, Outside

REMEMBERED = 256  # actions between their hook and their approval request


@dataclass(frozen=True)
class Servers:
    """The MCP servers whose tools need less of a permit."""

    ours: str = ""
    contained: Sequence[str] = ()


class Permissions:
    def __init__(
        self,
        exchange: Callable[[], Exchange | None],
        sandbox: Sandbox | None,
        program: str,
        home: Path,
    ) -> None:
        self.servers = Servers()
        self._exchange = exchange
        self._sandbox = sandbox
        self._wrapping = sandbox and Wrapping(sandbox, program)
        self._home = home
        self._allowed: deque[tuple[str, str, str]] = deque(maxlen=REMEMBERED)

    async def judge(self, call: Call) -> Verdict:
        if tools.is_harmless(call.tool_name):
            return Verdict()
        if not (exchange := self._exchange()):  # a subagent that outlasts its turn
            return Verdict(Denial("void").for_agent())
        await exchange.called(tools.announcement(call))
        if self.servers.ours and call.tool_name.startswith(tools.mcp_name(self.servers.ours, "")):
            return Verdict()
        actions = await asyncio.to_thread(tools.actions_of, call, self._home)
        if denial := await self._permit(exchange, [(call.tool_use_id, each) for each in actions]):
            await exchange.finished(ToolResult(call.tool_use_id, False, denial.for_agent()))
            return Verdict(denial.for_agent())
        self._allowed.extend(_mark(call.tool_use_id, action) for action in actions)
        if self._wrapping and call.tool_name == tools.SHELL:
            return Verdict(command=self._wrapping.wrapped(call.tool_input["command"]))
        return Verdict()

    async def answer(self, method: str, request: Request) -> object:
        if not (exchange := self._exchange()):
            return None
        match method:
            case "item/commandExecution/requestApproval":
                return {"decision": await self._confirm_command(exchange, request)}
            case "item/permissions/requestApproval":
                # Codex's own sandbox is off, so this opens nothing. Each use is judged by itself.
                return {"permissions": request.permissions, "scope": "turn"}
            case "item/fileChange/requestApproval":
                edits = await asyncio.to_thread(_edits, exchange.steps[request.item_id])
                return {"decision": await self._confirm(exchange, edits)}
            case "mcpServer/elicitation/request":
                return {"action": await self._elicit(exchange, request), "content": {}}
            case "item/tool/requestUserInput":
                with concerning(request.item_id):
                    return {"answers": await _question(exchange, request.questions)}
        return None

    async def _confirm_command(self, exchange: Exchange, request: Request) -> str:
        call, script = request.item_id, tools.script_in(request.command)
        if wanted := request.network_approval_context:
            port = 80 if wanted.protocol == "http" else 443
            action = Action(kind="network", tool="sandbox", target=f"{wanted.host}:{port}")
            return await self._confirm(exchange, [(call, action)])
        if request.kind != "command" or not request.command:
            action = tools.tool_action(request.kind, request.model_dump())
            return await self._confirm(exchange, [(call, action)])
        if not (self._sandbox and self._wrapping):
            return await self._confirm(
                exchange, [(call, tools.command_action(script, request.cwd))]
            )
        if (command := self._wrapping.unwrapped(script)) is None:
            return "decline"
        action = tools.command_action(command, request.cwd)
        if self._sandbox.runs_outside(command):
            return "accept"
        if request.reason or request.additional_permissions:  # which the hook is not told
            outside = Outside(**action.model_dump(), why=request.reason)
            return "decline" if await self._permit(exchange, [(call, outside)]) else "accept"
        return await self._confirm(exchange, [(call, action)])

    async def _confirm(self, exchange: Exchange, wanted: Sequence[tuple[str, Action]]) -> str:
        unseen = [each for each in wanted if _mark(*each) not in self._allowed]
        return "accept" if wanted and not await self._permit(exchange, unseen) else "decline"

    async def _permit(
        self, exchange: Exchange, wanted: Iterable[tuple[str, Action]]
    ) -> Denial | None:
        contained = tuple(tools.mcp_name(name, "") for name in self.servers.contained)
        for call, action in wanted:
            is_contained = action.kind == "tool" and action.tool.startswith(contained)
            with concerning(call):
                put = Contained(**action.model_dump()) if is_contained else action
                if denial := await exchange.turn.permit(put):
                    return denial
        return None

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
