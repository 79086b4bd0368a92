"""Brings a gateway's folder in step with a store that another machine may have used."""

from pathlib import Path

from gateway.store import copies
from gateway.store.transaction import Tx
from gateway.upkeep.retention import needed_files
from relay.identity import Identity


def take_over(tx: Tx, folder: Path) -> None:
    """The store's copies win. The first gateway's key is stored before anyone can pin it."""
    copies.lay_out(tx, folder, needed_files(tx))
    Identity.load_or_create(folder / copies.IDENTITY)
    copies.keep_all(tx, folder, ())


def hand_over(tx: Tx, folder: Path) -> None:
    """For a store that has so far relied on this folder."""
    copies.keep_all(tx, folder, needed_files(tx))
