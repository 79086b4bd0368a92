"""The table of jobs."""

from gateway.features.schedules.job import Job
from gateway.store.tables import hosts, metadata, people, sessions
from storage.records import Records

jobs = Records(
    Job,
    metadata,
    "jobs",
    "state due_at",
    refers_to={"person": people, "host": hosts},
    part_of={"session": sessions},
)
