"""The rules that Always has kept for a project, for all of its sessions."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from host_agent.store import tables
from host_agent.store.transaction import Transaction
from storage.records import Condition, Records


class ProjectKey(NamedTuple):
    """A project as the settings give it. Under another name or folder, it is another project."""

    name: str
    folder: Path  # its own checkout, also for a session in a worktree


@dataclass(frozen=True)
class _Grant:
    id: str
    project: str
    folder: str
    rule: str


_grants = Records(_Grant, tables.metadata, "grants", "project")


def of_project(tx: Transaction, project: ProjectKey) -> tuple[str, ...]:
    return tuple(grant.rule for grant in _grants.find(tx, *_within(project)))


def keep(tx: Transaction, project: ProjectKey, rule: str) -> None:
    name, folder = project.name, str(project.folder)
    _grants.save(tx, _Grant(repr((name, folder, rule)), name, folder, rule))


def remove(tx: Transaction, project: ProjectKey, rule: str) -> None:
    _grants.delete(tx, *_within(project), _grants.c.rule == rule)


def clear(tx: Transaction) -> None:
    _grants.delete(tx)


def _within(project: ProjectKey) -> tuple[Condition, Condition]:
    return _grants.c.project == project.name, _grants.c.folder == str(project.folder)
