"""The workstation's screen, for a person's browser: who may have it, and the invokes."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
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


class Desktop:
    def __init__(
        self,
        settings: WithDesktop,
        owner: str,
        store: Store,
        outgoing_files: OutgoingFiles,
        environment: Mapping[str, str],
    ) -> None:
        self._settings = settings
        self._owner = owner
        self._outgoing_files = outgoing_files
        self._environment = environment
        self._viewings = Viewings(store, partial(open_viewing, settings, environment))
        self._assistance = Assistance(store, self._viewings.try_screen, self._may_use)
        self.tools = [tool(self._assistance.ask_for_hands)] if settings.desktop == "control" else []

    def serve(self, table: InvokeTable) -> None:
        table.at_most_once(api.OpenViewing, self._open)
        table.at_most_once(api.StopViewing, self._stop)
        table.at_most_once(api.SayDone, self._done)
        table.lookup(api.TakeScreenshot, self._screenshot)
        table.live(api.RenewLease, self._renew)
        table.live(api.Connect, self._connect)
        table.live(api.NextFrame, self._frame)
        table.live(api.SendInput, self._input)

    async def close(self) -> None:
        await self._assistance.close()
        await self._viewings.end(lambda _: True, "host_stopped")

    def _check(self, actor: Actor) -> None:
        if self._settings.desktop == "off":
            raise ProblemError("desktop_off")
        if not self._may_use(actor.person):
            raise ProblemError("desktop_not_yours", owner=self._owner)

    def _may_use(self, person: str) -> bool:
        return person == self._owner or person.lower() in self._settings.desktop_people

    async def _open(self, order: api.OpenViewing) -> api.Opened:
        self._check(order.actor)
        viewing = await self._viewings.grant(order.actor.person, order.session, order.lease_seconds)
        return api.Opened(
            viewing=viewing,
            control=self._settings.desktop == "control",
            total_seconds=self._settings.desktop_total_minutes * 60,
        )

    async def _stop(self, order: api.StopViewing) -> api.Stopped:
        self._check(order.actor)
        person = order.actor.person

        def chosen(grant: journal.Grant) -> bool:
            return order.viewing in ("", grant.viewing) and person in (self._owner, grant.person)

        return api.Stopped(count=await self._viewings.end(chosen, "stopped", person))

    async def _done(self, order: api.SayDone) -> Receipt:
        if order.done or not self._assistance.asked_for(order.request, order.actor.person):
            self._check(order.actor)  # a guest can always decline what their own agent asked
        await self._assistance.answer(order)
        return Receipt()

    async def _screenshot(self, order: api.TakeScreenshot) -> api.Still:
        self._check(order.actor)
        async with open_screen(self._environment) as screen:
            if order.monitor not in (None, *range(len(screen.monitors))):
                raise ProblemError("desktop_no_monitor", count=str(len(screen.monitors)))
            screen.monitor = order.monitor
            png = await screen.png()
        return api.Still(file=await self._outgoing_files.pack("screen.png", "image/png", png))

    async def _renew(self, asked: api.RenewLease) -> api.Live:
        found = await self._viewings.admit(asked.viewing)
        return api.Live(ended=found if isinstance(found, str) else None)

    async def _connect(self, asked: api.Connect) -> api.Answer:
        found = await self._viewings.admit(asked.viewing)
        return api.Answer(ended=found) if isinstance(found, str) else await found.connect(asked)

    async def _frame(self, asked: api.NextFrame) -> api.Frame:
        found = await self._viewings.admit(asked.viewing)
        return api.Frame(ended=found) if isinstance(found, str) else await found.frame(asked)

    async def _input(self, asked: api.SendInput) -> api.Replies:
        found = await self._viewings.admit(asked.viewing)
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
    desktop = Desktop(settings, owner, store, outgoing_files, spawner.environment)
    try:
        yield Feature(serve=desktop.serve, tools=desktop.tools)
    finally:
        await desktop.close()
