"""How the desktop plugs into the gateway."""

from aiohttp import web
from pydantic import BaseModel

from gateway.features import Feature, Runtime
from gateway.features.desktop import assistance, commands, viewings
from gateway.features.desktop.api import ViewerApi
from gateway.features.desktop.ice import IceSettings
from gateway.features.desktop.site import viewer_site
from gateway.features.desktop.tables import viewings as viewing_table
from gateway.keyed_tasks import KeyedTasks
from gateway.model import Host
from gateway.store.hooks import Hooks
from gateway.store.transaction import Tx
from gateway.upkeep.retention import DAY


class DesktopHooks(Hooks):
    def host_changed(self, tx: Tx, before: Host, after: Host) -> None:
        if before.online and not after.online:
            viewings.show_stops(tx, after)

    def restored(self, tx: Tx) -> None:
        """A link may have been spent, or a viewing ended, since the backup."""
        viewing_table.delete(tx)

    def prune(self, tx: Tx) -> set[str]:
        viewing_table.delete(tx, viewing_table.c.expires_at < tx.now - DAY)
        return set()


async def _watch_viewings(runtime: Runtime) -> None:
    store = runtime.store
    await store.run(viewings.note_address, runtime.gateway.viewer_url)
    tasks = KeyedTasks[viewings.LinkOffered](lambda _: store.run(viewings.expire))
    with store.listening(viewings.LinkOffered, tasks.wake):
        tasks.wake(viewings.LinkOffered())
        await tasks.run()


def _serve_viewer(runtime: Runtime, app: web.Application, settings: BaseModel) -> None:
    ice = IceSettings.model_validate(settings, from_attributes=True)
    api = ViewerApi(runtime.store, runtime.link_to, ice)
    app.add_subapp("/desktop", viewer_site(api.routes()))
    app.on_shutdown.append(lambda _: api.leases.close())


FEATURE = Feature([commands, assistance], DesktopHooks(), _watch_viewings, _serve_viewer)
