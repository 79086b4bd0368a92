"""Applies a folder of Alembic revisions, with no `alembic.ini` or `env.py`."""

from collections.abc import Sequence
from pathlib import Path
from threading import Lock

from sqlalchemy import Connection, inspect, text

_ONE_AT_A_TIME = Lock()  # Alembic's `op` is a global, and each store has a thread of its own


class StoreError(Exception):
    """A store cannot be used. The text says why, and what to do."""


def migrate(connection: Connection, migrations: Path, name: str) -> None:
    """Upgrades to the highest revision. Each is in a file named `REVISION_TOPIC.py`."""
    latest = max(path.stem.partition("_")[0] for path in migrations.glob("*.py"))
    if _revision(connection) != latest:
        _upgrade(connection, migrations, name)


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    return connection.execute(text("SELECT version_num FROM alembic_version")).scalar()


def _upgrade(connection: Connection, migrations: Path, name: str) -> None:
    # Imported only when there is work for it, since it costs 0.2 s and 10 MB.
    from alembic.operations import Operations
    from alembic.runtime.migration import MigrationContext, MigrationStep, RevisionStep
    from alembic.script import ScriptDirectory

    scripts = ScriptDirectory(migrations, version_locations=[str(migrations)])
    known = {script.revision for script in scripts.walk_revisions()}

    def steps(current: Sequence[str], _context: MigrationContext) -> list[RevisionStep]:
        if not known.issuperset(current):
            raise StoreError(f"{name} was written by a newer Orcalink. Upgrade.")
        pending = scripts.iterate_revisions("head", tuple(current) or "base", implicit_base=True)
        return [
            MigrationStep.upgrade_from_script(scripts.revision_map, script)
            for script in reversed(list(pending))
        ]

    context = MigrationContext.configure(connection, opts={"fn": steps})
    with _ONE_AT_A_TIME, Operations.context(context):
        context.run_migrations()
