"""Brings a gateway's folder in step with a store that another machine may have used."""

from pathlib import Path

from gateway.store import copies
from gateway.store.transaction import Tx
from gateway.upkeep.retention import needed_files
from relay.identity import Identity


def take_over(tx: Tx, folder: Path) -> None:
    """Lay the store's copies out in the folder. A first key is stored before anyone can pin it."""
    copies.lay_out(tx, folder, needed_files(tx))
    Identity.load_or_create(folder / copies.IDENTITY)
    copies.keep_all(tx, folder, ())


def hand_over(tx: Tx, folder: Path) -> None:
    """Copy the folder's files into a store that has so far relied on them."""
    copies.keep_all(tx, folder, needed_files(tx))
