"""A warm turn from chat to answer, beside the same Claude Code driven over its own pipes.

The two take turns, so that their conversations are equally long and the machine equally busy.
"""

import asyncio
import json
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from statistics import median, quantiles

from bench.figure import Figure
from bench.stage.running import deployment, running
from tests.support.deployment import Deployment
from tests.support.model import Say, Shell

WARMING, TURNS, TAPS = 5, 200, 30
PAUSE = 0.1  # seconds before each message, so that none meets the last turn's tidying
TAP = Path(__file__).with_name("stage") / "tap.py"
OUTSIDE = "# outside the sandbox: to be timed\npython3 -c pass"  # so that it asks
STREAMING = (
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
)


@asynccontextmanager
async def claude_alone(orcalink: Deployment) -> AsyncIterator[asyncio.subprocess.Process]:
    table = orcalink.host["harnesses"]["claude"]
    claude = await asyncio.create_subprocess_exec(
        *(table["command"], *STREAMING),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        cwd=orcalink.project,
        env=orcalink.environment | table["env"],
        limit=2**24,
    )
    try:
        yield claude
    finally:
        claude.terminate()
        await claude.wait()


async def direct_turn(
    orcalink: Deployment, claude: asyncio.subprocess.Process, say: str, pause: float = PAUSE
) -> float:
    message = {"role": "user", "content": orcalink.model.script(Say(say))}
    await asyncio.sleep(pause)
    began = time.monotonic()
    claude.stdin.write(json.dumps({"type": "user", "message": message}).encode() + b"\n")
    while (frame := json.loads(await claude.stdout.readline()))["type"] != "result":
        pass
    assert frame["result"] == say, frame
    return time.monotonic() - began


async def timed_turn(
    orcalink: Deployment, say: str, group: str | None = None, *steps: Shell
) -> float:
    """Seconds to the answer."""
    chat, prompt = orcalink.platform, orcalink.model.script(*steps, Say(say))
    await asyncio.sleep(PAUSE)
    began = time.monotonic()
    await chat.say(prompt, group=group)
    return await chat.answer(say, group) - began


async def chat_turn(orcalink: Deployment, say: str) -> tuple[float, float, float]:
    """Seconds to the answer, those of them outside Claude Code, and to the sign of receipt."""
    chat, prompt = orcalink.platform, orcalink.model.script(Say(say))
    await asyncio.sleep(PAUSE)
    began = time.monotonic()
    said = await chat.say(prompt)
    whole = await chat.answer(say) - began
    received = await chat.until(lambda: chat.received_at.get(said.id))
    passed = last_passed(orcalink)
    assert began < passed["prompt"] < passed["result"]
    return whole, whole - (passed["result"] - passed["prompt"]), received - began


async def tapped_turn(orcalink: Deployment, say: str) -> float:
    """Seconds from the tap until Claude Code has the verdict."""
    chat = orcalink.platform
    await chat.say(orcalink.model.script(Shell(OUTSIDE), Say(say)))
    (card,) = await chat.until(lambda: chat.showing(button="Allow"))
    await asyncio.sleep(PAUSE)
    began = time.monotonic()
    await chat.tap(card, "Allow")
    await chat.answer(say)
    await chat.until(lambda: "Allow" not in card.buttons)
    resumed = last_passed(orcalink)["verdict"]
    assert resumed > began
    return resumed - began


def tap_log(orcalink: Deployment) -> Path:
    """In Claude Code's own folder, which it can write from its sandbox."""
    return orcalink.folder / "home/.claude/tap.log"


def last_passed(orcalink: Deployment) -> dict[str, float]:
    lines = tap_log(orcalink).read_text().splitlines()
    return {name: float(at) for name, at in map(str.split, lines)}


async def measure(folder: Path) -> list[Figure]:
    async with deployment(folder) as orcalink, claude_alone(orcalink) as claude:
        table = orcalink.host["harnesses"]["claude"]
        arguments = ["-IS", str(TAP), str(tap_log(orcalink)), table["command"]]
        orcalink.host["harnesses"]["claude"] |= {"command": sys.executable, "args": arguments}
        async with running(orcalink, paced=False):
            direct, ours = [], []
            for number in range(WARMING + TURNS):
                direct.append(await direct_turn(orcalink, claude, f"Answer {number}."))
                ours.append(await chat_turn(orcalink, f"Answer {number}."))
            taps = [await tapped_turn(orcalink, f"Ran {number}.") for number in range(TAPS)]
        offered = {tool["name"] for tool in orcalink.model.requests[-1]["tools"]}
        assert "mcp__orca__send_file" in offered
        assert "Your commands run in a sandbox" in json.dumps(orcalink.model.requests[-1])
    whole, share, receipt = zip(*ours[WARMING:], strict=True)
    alone = median(direct[WARMING:])
    beside = f"{median(whole) * 1e3:.0f} ms against {alone * 1e3:.0f} ms"
    return [
        Figure("Warm turn, against Claude Code alone", median(whole) / alone, "times", 2, beside),
        Figure("Our share of it, p50", median(share) * 1e3, "ms", 30),
        Figure("Our share of it, p99", quantiles(share, n=100)[-1] * 1e3, "ms", 100),
        Figure("Message to first sign of receipt, p50", median(receipt) * 1e3, "ms", 20),
        Figure("Tap to the agent resuming, p50", median(taps) * 1e3, "ms", 20),
    ]
