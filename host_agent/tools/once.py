"""Runs each tool call at most once, though the relay repeats it to a host that has restarted."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from mcp.types import CallToolResult

from host_agent.api.values import Action
from host_agent.harnesses.protocol import Denial
from host_agent.harnesses.reattaching import concerning
from host_agent.store import calls
from host_agent.store.transaction import Store
from host_agent.tools.callers import Caller
from host_agent.tools.tool import ToolError

IN_DOUBT = (
    "Orcalink restarted during this call, so it may or may not have taken effect. "
    "Check before you repeat it."
)

Run = Callable[[Caller], Awaitable[CallToolResult]]


async def once(store: Store, caller: Caller, run: Run, *, atomic: bool) -> CallToolResult:
    call, turn = caller.call, caller.observed.turn.id

    async def permit(action: Action) -> Denial | None:
        """A tool asks before it acts, so a call that waits for a person can start over."""
        await store.run(calls.release, call)
        denial = await caller.observed.permit(action)
        await store.run(calls.claim, call, turn)
        return denial

    earlier = await (store.run(calls.find, call) if atomic else store.run(calls.claim, call, turn))
    if earlier and earlier.result is None:
        raise ToolError(IN_DOUBT)
    if earlier and earlier.result:
        return CallToolResult.model_validate_json(earlier.result)
    with concerning(call):
        if atomic:
            return await run(caller)
        result = await run(replace(caller, observed=replace(caller.observed, permit=permit)))
    written = result.model_dump_json(by_alias=True, exclude_unset=True)
    await store.run(calls.finish, call, turn, written)
    return result
