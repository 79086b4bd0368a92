"""Workstations that link with each other: in this process, or as processes in namespaces."""

from contextlib import AsyncExitStack, asynccontextmanager

from host_agent.api.mesh import Contact, Introduce
from relay.host_client import HostClient
from tests.relay.rig import Rig, stop
from tests.support.agents import claude
from tests.support.deployment import Deployment
from tests.support.model import scripted_model
from tests.support.namespaces import CENTRE, star
from tests.support.platforms.telegram import Telegram
from tests.support.waiting import until

RELAY = CENTRE, 8741


class Wires:
    """A real relay, on which the test plays the gateway's part in introducing hosts."""

    def __init__(self, rig, gateway):
        self._rig, self._gateway = rig, gateway
        self._devices, self._owners, self._hosts, self._clients = {}, {}, {}, {}

    async def plug(self, name, host, owner="ada"):
        """Connect a running `Host`, or the one that follows it after a restart."""
        await self.unplug(name)
        if name not in self._devices:
            self._devices[name] = await self._rig.paired(self._gateway, name)
        device = self._devices[name]
        client = HostClient(
            device.identity, device.membership, handlers={}, on_link=device.on_link, mesh=host.mesh
        )
        self._hosts[name], self._owners[name] = host, owner
        self._clients[name] = self._rig.spawn(client.run())
        await self._introduce()

    async def unplug(self, name):
        if client := self._clients.pop(name, None):
            await stop(client)
            await self._introduce()

    async def revoke(self, name):
        del self._owners[name]
        await self.unplug(name)

    async def linked(self, one, other):
        ends = (self._hosts[one], self._devices[other]), (self._hosts[other], self._devices[one])
        await until("their link", lambda: all(far.id in host.mesh.links for host, far in ends))

    async def _introduce(self):
        for name in self._clients:
            contacts = [
                Contact(
                    name=other,
                    owner=owner,
                    certificate=self._devices[other].identity.peer.certificate,
                    online=other in self._clients,
                )
                for other, owner in self._owners.items()
                if other != name
            ]
            body = Introduce(contacts=contacts).model_dump_json().encode()
            await self._hosts[name].handlers[Introduce.name](None, body)


@asynccontextmanager
async def wires(folder):
    folder.mkdir(exist_ok=True)
    async with Rig(folder) as rig:
        yield Wires(rig, await rig.gateway())


class Machines(Deployment):
    """Ada's workstations, each with a namespace, a `shop` and a scripted model of its own.

    They can reach the relay and nothing else. `hosts` holds their tables until `apart`.
    """

    def __init__(self, folder, chat, centre, networks, models):
        super().__init__(folder, models["laptop"], chat)
        self.centre, self.networks, self.models = centre, networks, models
        self.projects = {name: folder / name / "shop" for name in networks}
        self.hosts = {}
        for name, project in self.projects.items():
            project.mkdir(parents=True)
            self.hosts[name] = self.host | {
                "name": name,
                "projects": {"shop": str(project)},
                "harnesses": {"claude": claude.table(models[name], folder / name / "home")},
            }

    def start(self, part, *command):
        with self.networks.get(part, self.centre).entered():
            return super().start(part, *command)

    async def apart(self):
        """Everything started and paired, with the chat on the laptop."""
        self.start_servers("{}:{}".format(*RELAY))
        for name, table in self.hosts.items():
            self.configure(name, {"host": table})
            await self.platform.say("/pair")
            await self.join(name, self.platform)
        online = len(self.hosts)
        await until("every host", lambda: self.log("gateway").count("is online") == online, 90)
        await self.platform.say("/host laptop")


@asynccontextmanager
async def machines(folder, *names):
    """`names` are those besides "laptop"."""
    with star("laptop", *names) as (centre, networks):
        async with AsyncExitStack() as stack:
            with centre.entered():
                chat = await stack.enter_async_context(Telegram())
            models = {}
            for name, network in networks.items():
                with network.entered():
                    models[name] = await stack.enter_async_context(scripted_model())
            deployment = Machines(folder, chat, centre, networks, models)
            stack.push_async_callback(deployment.close)
            yield deployment
