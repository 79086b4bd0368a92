"""The teams' tables. A change here needs a revision in the store's `migrations/`."""

from host_agent.features.teams.model import (
    GuestUpdate,
    GuestWorker,
    LoggedMessage,
    RemoteWorker,
    Team,
    Worker,
)
from host_agent.store.tables import metadata
from storage.records import Records

teams = Records(Team, metadata, "teams")
workers = Records(Worker, metadata, "workers", "team", part_of={"team": teams})
remote_workers = Records(RemoteWorker, metadata, "remote_workers", part_of={"id": workers})
messages = Records(
    LoggedMessage, metadata, "team_messages", "team", key="position", part_of={"team": teams}
)
guest_workers = Records(GuestWorker, metadata, "guest_workers")
guest_updates = Records(
    GuestUpdate,
    metadata,
    "guest_updates",
    "guest",
    key="position",
    part_of={"guest": guest_workers},
)
