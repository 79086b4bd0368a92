import pytest

from storage.database import open_database
from tests.support import postgres


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
async def opener(request, tmp_path):
    if request.param == "sqlite":
        yield open_database
    else:
        async with postgres.holding(postgres.cluster().new_database(), tmp_path) as lock:
            yield lock.open


@pytest.fixture
def migrations(tmp_path):
    """Of one table, `t`."""
    (folder := tmp_path / "migrations").mkdir()
    (folder / "1.py").write_text(
        "from alembic import op\nrevision, down_revision = '1', None\n"
        "def upgrade(): op.execute('CREATE TABLE t (a TEXT)')"
    )
    return folder
