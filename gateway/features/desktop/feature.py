"""How desktop plugs into the gateway."""

from aiohttp import web

from gateway.features import Feature, Runtime
from gateway.features.desktop import commands, viewings
from gateway.features.desktop.api import ViewerApi
from gateway.features.desktop.site import viewer_site
from gateway.features.desktop.tables import viewings as viewing_table
from gateway.keyed_tasks import KeyedTasks
from gateway.settings import IceSettings
from gateway.store.hooks import Hooks
from gateway.store.transaction import Tx
from gateway.upkeep.retention import DAY


class DesktopHooks(Hooks):
    def prune(self, tx: Tx) -> set[str]:
        viewing_table.delete(tx, viewing_table.c.expires_at < tx.now - DAY)
        return set()


async def _watch_viewings(runtime: Runtime) -> None:
    store = runtime.store
    await store.run(viewings.note_address, runtime.about.viewer_url)
    tasks = KeyedTasks[viewings.LinkOffered](lambda _: store.run(viewings.tend))
    with store.listening(viewings.LinkOffered, tasks.wake):
        tasks.wake(viewings.LinkOffered())
        await tasks.run()


def _serve_viewer(runtime: Runtime, app: web.Application, ice: IceSettings) -> None:
    api = ViewerApi(runtime.store, runtime.link_to, ice)
    app.add_subapp("/desktop", viewer_site(api.routes()))
    app.on_shutdown.append(api.close)


FEATURE = Feature([commands], DesktopHooks(), _watch_viewings, _serve_viewer)
