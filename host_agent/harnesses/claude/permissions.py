"""Puts every tool call of Claude Code before the host."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Container
from pathlib import Path
from typing import Any

from claude_agent_sdk import (
    ClaudeAgentOptions,
    HookContext,
    HookInput,
    HookJSONOutput,
    HookMatcher,
    PermissionResult,
    PermissionResultAllow,
    PermissionResultDeny,
    ToolPermissionContext,
)

from host_agent.api.values import Action
from host_agent.harnesses.claude import restrictions, tools
from host_agent.harnesses.claude.loaded import Loaded
from host_agent.harnesses.protocol import CALL_TIMEOUT_SECONDS, Denial, Launch, Turn
from host_agent.harnesses.reattaching import concerning
from host_agent.policy.restrictions import MustAsk
from host_agent.policy.sandbox import Contained

CHANGED = "its hooks have changed, and the user is asked about them with their next message"

# Claude Code shows a refusal to the model as a "hook error", which reads as something to mend.
NOT_A_FAULT = "That refusal is a decision, not a broken hook. Go on with what does not need it."


class Permissions:
    """Decides in a hook, which sees every call.

    The permission callback does not: read-only commands, and whatever the user's own rules and
    hooks allow, never reach it.
    """

    def __init__(
        self,
        turn: Callable[[], Awaitable[Turn]],
        launch: Launch,
        loaded: Loaded,
        questioned: Container[object],
    ) -> None:
        self._turn = turn
        self._folder = launch.folder
        self._ours = launch.tools and f"mcp__{launch.tools.name}"
        self._loaded = loaded
        self._questioned = questioned
        self._own_rules = launch.own_rules
        self._allowed: deque[tuple[str | None, tools.Arguments]] = deque(maxlen=32)

    def options(self) -> ClaudeAgentOptions:
        hook = HookMatcher(
            hooks=[self._before_call], timeout=CALL_TIMEOUT_SECONDS, on_failure="block"
        )
        # The SDK passes on an event that it has no type for.
        hooks: dict[Any, list[HookMatcher]] = {"PreToolUse": [hook]}
        hooks["ConfigChange"] = [HookMatcher(hooks=[self._before_reload])]
        return ClaudeAgentOptions(hooks=hooks, can_use_tool=self._when_asked)

    async def _before_reload(
        self, _change: HookInput, _call_id: str | None, _context: HookContext
    ) -> HookJSONOutput:
        """A checkout in the middle of a turn must not bring hooks that run at once."""
        added = await asyncio.to_thread(self._loaded.added)
        return {"decision": "block", "reason": "The owner has not been asked."} if added else {}

    async def _before_call(
        self, call: HookInput, call_id: str | None, _context: HookContext
    ) -> HookJSONOutput:
        assert call["hook_event_name"] == "PreToolUse"
        tool, arguments = call["tool_name"], call["tool_input"]
        if tool == tools.QUESTION:
            return {}
        skill = str(arguments.get("skill") or "") if tool == "Skill" else ""
        changed = bool(skill) and await asyncio.to_thread(self._loaded.is_changed, skill)
        if changed:
            denial: Denial | None = Denial("forbidden", CHANGED)
        elif tools.rereads_output(tool, arguments, Path(call["transcript_path"])):
            denial = None
        else:
            with concerning(call_id):
                denial = await self._permit(tool, arguments, Path(call["cwd"]))
        note = skill and not denial and await asyncio.to_thread(self._loaded.note_for, skill)
        if denial is None:
            self._allowed.append((call_id, arguments))
        return {
            "hookSpecificOutput": {
                "hookEventName": "PreToolUse",
                "permissionDecision": "deny" if denial else "allow",
                "permissionDecisionReason": denial.for_agent() if denial else "",
                "additionalContext": NOT_A_FAULT if denial else note or "",
            }
        }

    async def _when_asked(
        self, tool: str, arguments: tools.Arguments, context: ToolPermissionContext
    ) -> PermissionResult:
        """Claude Code asks again about what it thinks sensitive, and puts its questions here."""
        with concerning(context.tool_use_id):
            return await self._answer(tool, arguments, context)

    async def _answer(
        self, tool: str, arguments: tools.Arguments, context: ToolPermissionContext
    ) -> PermissionResult:
        if tool == tools.QUESTION:
            return await self._question(arguments)
        decided = (context.tool_use_id, arguments) in self._allowed
        denial = None
        if context.tool_use_id in self._questioned or restrictions.asks_about(
            self._own_rules, tool
        ):
            action = await self._action(tool, arguments, self._folder)
            denial = await self._ask_host(MustAsk(**action.model_dump(exclude={"search"})))
        elif not decided:
            denial = await self._permit(tool, arguments, self._folder)
        return (
            PermissionResultDeny(message=denial.for_agent()) if denial else PermissionResultAllow()
        )

    async def _permit(self, tool: str, arguments: tools.Arguments, folder: Path) -> Denial | None:
        if tools.is_harmless(tool, arguments) or tool.rpartition("__")[0] == self._ours:
            return None
        return await self._ask_host(await self._action(tool, arguments, folder))

    async def _action(self, tool: str, arguments: tools.Arguments, folder: Path) -> Action:
        home = self._loaded.user.home
        action = await asyncio.to_thread(tools.action_of, tool, arguments, folder, home)
        server = tool.rpartition("__")[0].removeprefix("mcp__")
        return Contained(**action.model_dump()) if server in self._loaded.contained else action

    async def _ask_host(self, action: Action) -> Denial | None:
        turn = await self._turn()
        # A background subagent can outlast the turn that it asked in, and asks again in the next.
        while (denial := await turn.permit(action)) and denial.cause == "void":
            asked_in, turn = turn, await self._turn()
            if turn is asked_in:
                break
        return denial

    async def _question(self, arguments: tools.Arguments) -> PermissionResult:
        questions = tools.questions_in(arguments)
        answers = await (await self._turn()).question(questions)
        if isinstance(answers, Denial):
            return PermissionResultDeny(message=answers.for_agent())
        by_text = {
            question.text: ", ".join(answer)
            for question, answer in zip(questions, answers, strict=True)
        }
        return PermissionResultAllow(updated_input={**arguments, "answers": by_text})
