"""The manual's table of channels says what they declare, and what the contract holds them to."""

from pathlib import Path

import pytest

from host_agent.link.outgoing_files import LARGEST_FILE
from tests.support.platforms.base import platforms

MANUAL = Path(__file__).parents[2] / "docs/operate/channels/README.md"


def column(kind):
    table = next(part for part in MANUAL.read_text("utf-8").split("\n\n") if part.startswith("|"))
    head, _, *rows = ([c.strip() for c in line.split("|")[1:-1]] for line in table.splitlines())
    (index,) = (number for number, cell in enumerate(head) if f"({kind}.md)" in cell)
    return {row[0]: {"yes": True, "no": False}.get(row[index], row[index]) for row in rows}


@pytest.mark.parametrize("stand_in", platforms(), ids=lambda platform: platform.kind)
async def test_each_column_is_true_of_its_channel(stand_in, tmp_path):
    async with stand_in() as platform:
        can, lacks = platform.channel(tmp_path).capabilities, platform.lacks
    assert column(platform.kind) == {
        "Buttons": can.buttons,
        "A field for a reason or an answer": can.dialogs,
        "Live progress": can.edits or can.streams,
        "Other cards change in place": can.edits,
        "Spent cards are removed": can.deletes,
        "Follow-ups in a group thread need no mention": can.follows_threads,
        "Commands are shown with": f"`{can.command_prefix}`",
        "Largest file from the bot": f"{min(can.max_upload, LARGEST_FILE) // 10**6} MB",
        "Groups": "groups" not in lacks,
        "A session for each thread or topic in a group": "threads" not in lacks,
        "The agent reads a thread's earlier messages": "history" not in lacks,
        "Editing a message changes its queued prompt": "message edits" not in lacks,
        "Taking it back cancels it": "recalls" not in lacks,
        "The platform transcribes voice": "transcripts" not in lacks,
    }
