import re
from pathlib import Path


async def test_the_protocol_page_lists_exactly_what_a_host_serves(host):
    page = (Path(__file__).parents[2] / "docs/devicelink.md").read_text()
    rows = (row for row in page.partition("## Files")[2].splitlines() if row.startswith("|"))
    documented = set(re.findall(r"`(\w+\.(?!py`)[\w.]+)`", "\n".join(rows)))
    assert documented == set(host.host.handlers)
