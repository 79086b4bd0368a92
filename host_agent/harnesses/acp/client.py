"""The host as an ACP client: all that an agent may tell or ask it. The SDK refuses the rest."""

import asyncio
from dataclasses import asdict

from acp import schema

from host_agent.api.skills import Skill
from host_agent.api.values import Usage
from host_agent.harnesses.acp import forms
from host_agent.harnesses.acp.exchange import DENIAL, Exchange, StoppedError
from host_agent.harnesses.acp.news import News
from host_agent.harnesses.lenient import MOST
from host_agent.harnesses.protocol import Commands, Denial, Spent

CANCELLED = schema.DeniedOutcome(outcome="cancelled")


class Client:
    def __init__(self) -> None:
        self.exchange: Exchange | None = None  # without one, as while history replays, all is no
        self.skills: list[Skill] = []
        self.has_listed = asyncio.Event()  # its skills
        self.has_plugin = False  # which tells what each call to the model used
        self.session_cost: float | None = None  # in dollars, over all its turns
        self.mode = ""  # that it has changed to by itself

    @property
    def commands(self) -> Commands:
        return Commands(tuple(skill.name for skill in self.skills))

    async def hear(self, update: object) -> None:
        match update:
            case schema.AvailableCommandsUpdate(available_commands=offered):
                self.skills = [Skill(name=it.name, description=it.description) for it in offered]
                if self.has_plugin and "compact" not in self.commands.names:
                    self.skills.append(Skill(name="compact"))  # OpenCode has it, and does not say
                self.has_listed.set()
                if self.exchange:
                    await self.exchange.turn.report(self.commands)
            case schema.UsageUpdate(cost=schema.Cost(currency="USD", amount=amount)):
                await self._hear_cost(amount if 0 <= amount <= MOST else None)
            case schema.CurrentModeUpdate(current_mode_id=mode):
                self.mode = mode
            case News(type="loaded"):
                self.has_plugin = True
            case _ if self.exchange:
                await self.exchange.hear(update)

    async def _hear_cost(self, total: float | None) -> None:
        before, self.session_cost = self.session_cost, total
        added = total - before if total and before is not None else 0
        if added > 0 and self.exchange and not self.has_plugin:
            await self.exchange.report(Spent(Usage(cost_usd=added)))

    async def request_permission(
        self, options: list[schema.PermissionOption], tool_call: schema.ToolCallUpdate, **_: object
    ) -> schema.RequestPermissionResponse:
        try:
            denial = await self.exchange.permit(tool_call) if self.exchange else Denial("void")
        except StoppedError:
            return schema.RequestPermissionResponse(outcome=CANCELLED)
        # Never "always": the agent would stop asking, whatever the mode became.
        wanted = "reject_once" if denial else "allow_once"
        chosen = (
            schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
            for option in options
            if option.kind == wanted
        )
        why = {DENIAL: asdict(denial)} if denial else None
        return schema.RequestPermissionResponse(outcome=next(chosen, CANCELLED), field_meta=why)

    async def create_elicitation(
        self, message: str, mode: object, **_: object
    ) -> schema.AcceptElicitationResponse | schema.DeclineElicitationResponse:
        form = getattr(mode, "requested_schema", None)
        if form and self.exchange:
            content = await forms.fill(message, form, self.exchange.turn)
            if content is not None:
                return schema.AcceptElicitationResponse(action="accept", content=content)
        return schema.DeclineElicitationResponse(action="decline")
