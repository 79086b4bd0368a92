"""The host as an ACP client: all that an agent may tell or ask it. The SDK refuses the rest."""

from acp import schema

from host_agent.harnesses.acp import forms
from host_agent.harnesses.acp.exchange import Exchange
from host_agent.harnesses.lenient import MOST
from host_agent.harnesses.protocol import Commands


class Client:
    def __init__(self) -> None:
        self.exchange: Exchange | None = None  # without one, as while history replays, all is no
        self.commands = Commands(())
        self.session_cost: float | None = None  # in dollars, over all its turns

    async def hear(self, notification: schema.SessionNotification) -> None:
        match notification.update:
            case schema.AvailableCommandsUpdate(available_commands=offered):
                self.commands = Commands(tuple(command.name for command in offered))
                if self.exchange:
                    await self.exchange.turn.report(self.commands)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                self.session_cost = amount if 0 <= amount <= MOST else None
            case update if self.exchange:
                await self.exchange.hear(update)

    async def request_permission(
        self, options: list[schema.PermissionOption], tool_call: schema.ToolCallUpdate, **_: object
    ) -> schema.RequestPermissionResponse:
        allowed = self.exchange is not None and await self.exchange.permit(tool_call)
        # Never "always": the agent would stop asking, whatever the mode became.
        wanted = "allow_once" if allowed else "reject_once"
        for option in options:
            if option.kind == wanted:
                chosen = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
                return schema.RequestPermissionResponse(outcome=chosen)
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))

    async def create_elicitation(
        self, message: str, mode: object, **_: object
    ) -> schema.AcceptElicitationResponse | schema.DeclineElicitationResponse:
        form = getattr(mode, "requested_schema", None)
        if form and self.exchange:
            content = await forms.fill(message, form, self.exchange.turn)
            if content is not None:
                return schema.AcceptElicitationResponse(action="accept", content=content)
        return schema.DeclineElicitationResponse(action="decline")
