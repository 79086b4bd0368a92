"""The workstation's screen, for a person's browser: who may have it, and the invokes."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from host_agent.api import desktop as api
from host_agent.api.invokes import Receipt
from host_agent.api.values import Actor
from host_agent.errors import ProblemError
from host_agent.features import Feature
from host_agent.features.desktop import journal
from host_agent.features.desktop.assistance import Assistance
from host_agent.features.desktop.screen import open_screen
from host_agent.features.desktop.settings import WithDesktop
from host_agent.features.desktop.viewing import open_viewing
from host_agent.features.desktop.viewings import Viewings
from host_agent.link.invokes import InvokeTable
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.store.transaction import Store
from host_agent.system.processes import Spawner
from host_agent.tools.tool import tool


@dataclass(frozen=True)
class Desktop:
    settings: WithDesktop
    owner: str
    outgoing_files: OutgoingFiles
    environment: Mapping[str, str]
    viewings: Viewings
    assistance: Assistance

    def serve(self, table: InvokeTable) -> None:
        table.at_most_once(api.OpenViewing, self._open)
        table.at_most_once(api.StopViewing, self._stop)
        table.at_most_once(api.SayDone, self._done)
        table.lookup(api.TakeScreenshot, self._screenshot)
        table.live(api.RenewLease, self._renew)
        table.live(api.Connect, self._connect)
        table.live(api.NextFrame, self._frame)
        table.live(api.SendInput, self._input)

    def _check(self, actor: Actor) -> None:
        if self.settings.desktop == "off":
            raise ProblemError("desktop_off")
        if not _may_use(self.settings, self.owner, actor.person):
            raise ProblemError("desktop_not_yours", owner=self.owner)

    async def _open(self, order: api.OpenViewing) -> api.Opened:
        self._check(order.actor)
        viewing = await self.viewings.grant(order.actor.person, order.session, order.lease_seconds)
        return api.Opened(
            viewing=viewing,
            control=self.settings.desktop == "control",
            total_seconds=self.settings.desktop_total_minutes * 60,
        )

    async def _stop(self, order: api.StopViewing) -> api.Stopped:
        self._check(order.actor)
        person = order.actor.person

        def chosen(grant: journal.Grant) -> bool:
            return order.viewing in ("", grant.viewing) and person in (self.owner, grant.person)

        return api.Stopped(count=await self.viewings.end(chosen, "stopped", person))

    async def _done(self, order: api.SayDone) -> Receipt:
        if order.done or not self.assistance.asked_for(order.request, order.actor.person):
            self._check(order.actor)  # a guest can always decline what their own agent asked
        await self.assistance.answer(order)
        return Receipt()

    async def _screenshot(self, order: api.TakeScreenshot) -> api.Still:
        self._check(order.actor)
        async with open_screen(self.environment) as screen:
            if order.monitor not in (None, *range(len(screen.monitors))):
                raise ProblemError("desktop_no_monitor", count=str(len(screen.monitors)))
            screen.monitor = order.monitor
            png = await screen.png()
        return api.Still(file=await self.outgoing_files.pack("screen.png", "image/png", png))

    async def _renew(self, asked: api.RenewLease) -> api.Live:
        found = await self.viewings.admit(asked.viewing)
        return api.Live(ended=found if isinstance(found, str) else None)

    async def _connect(self, asked: api.Connect) -> api.Answer:
        found = await self.viewings.admit(asked.viewing)
        return api.Answer(ended=found) if isinstance(found, str) else await found.connect(asked)

    async def _frame(self, asked: api.NextFrame) -> api.Frame:
        found = await self.viewings.admit(asked.viewing)
        return api.Frame(ended=found) if isinstance(found, str) else await found.frame(asked)

    async def _input(self, asked: api.SendInput) -> api.Replies:
        found = await self.viewings.admit(asked.viewing)
        return api.Replies(ended=found) if isinstance(found, str) else found.input(asked)


@asynccontextmanager
async def open_desktop(
    settings: WithDesktop,
    owner: str,
    store: Store,
    outgoing_files: OutgoingFiles,
    spawner: Spawner,
) -> AsyncIterator[Feature]:
    await store.run(journal.recover)
    viewings = Viewings(store, partial(open_viewing, settings, spawner.environment))
    assistance = Assistance(store, viewings.try_screen, partial(_may_use, settings, owner))
    desktop = Desktop(settings, owner, outgoing_files, spawner.environment, viewings, assistance)
    tools = [tool(assistance.ask_for_hands)] if settings.desktop == "control" else []
    try:
        yield Feature(serve=desktop.serve, tools=tools)
    finally:
        await assistance.close()
        await viewings.end(lambda _: True, "host_stopped")


def _may_use(settings: WithDesktop, owner: str, person: str) -> bool:
    return person == owner or person.lower() in settings.desktop_people
