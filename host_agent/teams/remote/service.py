"""Puts both ends of a visit together: every workstation can be either."""

from host_agent.files.parcels import Parcels
from host_agent.mesh.peers import Peers
from host_agent.review.service import Review
from host_agent.session import Sessions
from host_agent.teams import catalogue
from host_agent.teams.members import Members
from host_agent.teams.post import Post
from host_agent.teams.remote.cargo import Cargo
from host_agent.teams.remote.courier import Couriers
from host_agent.teams.remote.desk import Desk
from host_agent.teams.remote.hosts import Hosts
from host_agent.teams.remote.lodgings import Lodgings
from host_agent.teams.remote.reception import Reception
from relay.files import Blobs


class Remote:
    def __init__(
        self,
        members: Members,
        post: Post,
        awake: Sessions,
        review: Review,
        peers: Peers,
        parcels: Parcels,
        blobs: Blobs,
    ) -> None:
        store, rights, settings = members.store, members.rights, members.rights.offer.settings
        lodgings = Lodgings(store, rights, review, parcels, blobs)
        reception = Reception(store, rights, awake, peers, lodgings)
        cargo = Cargo(store, review, peers, parcels, blobs)
        couriers = Couriers(store, peers, Desk(settings, members, post), cargo)
        self.hosts = Hosts(peers, settings.name, rights.owner)
        self.tools = reception.calls.tools(catalogue.of_workers(post))
        self.evict = reception.evict
        self.duties = reception.attend, couriers.attend
