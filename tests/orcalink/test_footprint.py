import subprocess
import sys

SCRIPT = """
import sys
from orcalink.footprint import reduce_footprint
reduce_footprint()
import channels.telegram, orcalink.run_up
print(*sys.modules)
import click, httpx
httpx.AsyncClient()
"""


def test_a_start_loads_no_library_that_only_some_work_needs():
    python = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, check=True)
    loaded = set(python.stdout.decode().split())
    assert "telegram" in loaded
    assert not loaded & {"rich", "pygments", "alembic", "tomlkit", "mcp", "genai_prices", "psycopg"}
