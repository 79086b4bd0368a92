"""The table of viewings. A viewing is one person's permission to watch a screen."""

from dataclasses import dataclass
from typing import Literal

from gateway.model import Place
from gateway.store.tables import hosts, metadata, people
from host_agent.api.desktop import Ending
from storage.records import Records

# Besides the host's own: `expired` is a link that nobody opened, `barred` a person who lost their
# access, and `revoked` a workstation that did.
Why = Ending | Literal["expired", "barred", "revoked"]


@dataclass(frozen=True)
class Viewing:
    id: str  # the hash of its link's secret
    host: str
    remote_id: str  # the workstation's id for it
    person: str
    place: Place  # where they asked, since a share may hold only in one group
    seconds: float  # that the host lets it last
    expires_at: float
    state: Literal["offered", "spent", "ended"] = "offered"
    pass_hash: str = ""  # of the token that the browser got for the link
    why: Why | None = None


viewings = Records(
    Viewing, metadata, "viewings", "pass_hash", refers_to={"person": people, "host": hosts}
)
