"""The table of viewings."""

from gateway.features.desktop.viewing import Viewing
from gateway.store.tables import hosts, metadata, people
from storage.records import Records

viewings = Records(
    Viewing, metadata, "viewings", "pass_hash", refers_to={"person": people, "host": hosts}
)
