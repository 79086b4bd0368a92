"""The teams' tables. A change here needs a revision in the store's `migrations/`."""

from host_agent.features.teams import model
from host_agent.store.tables import metadata
from storage.records import Records

teams = Records(model.Team, metadata, "teams")
workers = Records(model.Worker, metadata, "workers", "team", part_of={"team": teams})
remote_workers = Records(model.RemoteWorker, metadata, "remote_workers", part_of={"id": workers})
messages = Records(
    model.LoggedMessage, metadata, "team_messages", "team", key="position", part_of={"team": teams}
)
guest_workers = Records(model.GuestWorker, metadata, "guest_workers")
guest_updates = Records(
    model.GuestUpdate,
    metadata,
    "guest_updates",
    "guest",
    key="position",
    part_of={"guest": guest_workers},
)
