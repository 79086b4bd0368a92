"""Puts both ends of a visit together: every workstation can be either."""

from host_agent.features.mesh.peers import Peers
from host_agent.features.review.service import Review
from host_agent.features.teams import catalogue
from host_agent.features.teams.members import Members
from host_agent.features.teams.post import Post
from host_agent.features.teams.remote.cargo import Cargo
from host_agent.features.teams.remote.courier import Couriers
from host_agent.features.teams.remote.desk import Desk
from host_agent.features.teams.remote.hosts import Hosts
from host_agent.features.teams.remote.lodgings import Lodgings
from host_agent.features.teams.remote.reception import Reception
from host_agent.link.outgoing_files import OutgoingFiles
from host_agent.sessions.session import Sessions
from relay.files import Blobs


class Remote:
    def __init__(
        self,
        members: Members,
        post: Post,
        awake: Sessions,
        review: Review,
        peers: Peers,
        outgoing_files: OutgoingFiles,
        blobs: Blobs,
    ) -> None:
        store, rights, settings = members.store, members.rights, members.rights.offer.settings
        lodgings = Lodgings(store, rights, review, outgoing_files, blobs)
        reception = Reception(store, rights, awake, peers, lodgings)
        cargo = Cargo(store, review, peers, outgoing_files, blobs)
        couriers = Couriers(store, peers, Desk(settings, members, post), cargo)
        self.hosts = Hosts(peers, settings.name, rights.owner)
        self.tools = reception.calls.tools(catalogue.of_workers(post))
        self.evict = reception.evict
        self.duties = reception.attend, couriers.attend
