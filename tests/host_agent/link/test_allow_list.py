import re
from pathlib import Path


def documented(start, end):
    page = (Path(__file__).parents[3] / "docs/reference/devicelink.md").read_text()
    section = page.partition(start)[2].partition(end)[0]
    rows = (row for row in section.splitlines() if row.startswith("|"))
    return set(re.findall(r"`(\w+\.(?!py`)[\w.]+)`", "\n".join(rows)))


async def test_the_protocol_page_lists_exactly_what_a_host_serves(host):
    files, peers = documented("## Files", "## What"), "## What a workstation serves its peers"
    assert documented("## Files", peers) == set(host.host.handlers)
    assert documented(peers, "## Limits") | files == set(host.host.mesh.handlers)
