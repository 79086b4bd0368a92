"""`python -m bench.chaos --kills N --seed S`. The exit status is 1 after any violation."""

import argparse
import asyncio
import io
import json
import shutil
import signal
import sys
import tempfile
from contextlib import redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path

from bench.chaos.chat import Chat
from bench.chaos.cluster import Cluster
from bench.chaos.proxy import Proxy
from bench.chaos.tally import ENOUGH_PROMPTS, LEAST_UNAIDED, unaided
from bench.chaos.trial import Trial
from tests.support.model import scripted_model


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.chaos", description=__doc__)
    add = parser.add_argument
    add("--kills", type=int, default=50)
    add("--seed", type=int, default=1)
    add("--gap", type=float, default=1, help="mean seconds between kills")
    add("--claude", type=float, default=0.03, help="the real Claude Code's share of the prompts")
    add("--patience", type=float, default=90, help="seconds for all to end once faults stop")
    add("--reboots", type=float, default=0, help="the share of host kills that end its agents too")
    add("--plant", default="", help="a fault to patch into the product")
    asked = parser.parse_args()
    if asked.plant:
        from bench.chaos.plants import PLANTS  # which imports most of the product

        if asked.plant not in PLANTS:
            parser.error(f"--plant is one of: {', '.join(PLANTS)}")
    return asked


async def judge(asked: argparse.Namespace, folder: Path) -> list[str]:
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    async with scripted_model() as model, Chat() as chat:
        cluster = Cluster(folder, model, chat, asked.plant)
        async with Proxy(cluster.relay_port) as proxy:
            trial = Trial(
                cluster, proxy, chat, asked.seed, asked.claude, asked.patience, asked.reboots
            )
            try:
                await cluster.open(proxy.url)
                violations = await trial.run(asked.kills, asked.gap)
                counts = trial.counts()
                judged = counts["prompts"] >= ENOUGH_PROMPTS and not asked.reboots
                if judged and unaided(counts) < LEAST_UNAIDED:
                    violations.append(f"too many taps: under {LEAST_UNAIDED:.0%} needed none")
                return violations
            finally:
                (folder / "evidence.json").write_text(json.dumps(asdict(trial.evidence())))
                for name, count in trial.counts().items():
                    print(f"{count:7} {name}")
                print(f"{unaided(trial.counts()):7.2%} of prompts finished without a tap on Resume")
                # Closing prints the logs, and objects to tracebacks, which the trial has named.
                with redirect_stdout(io.StringIO()), suppress(AssertionError):
                    await cluster.close()


def main() -> int:
    asked, folder = options(), Path(tempfile.mkdtemp(prefix="chaos-")).resolve()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"Logs, stores and evidence are in {folder}, and stay there if the run fails.")
    if violations := asyncio.run(judge(asked, folder)):
        print(f"Violations: {len(violations)}", *violations[:30], sep="\n")
        return 1
    shutil.rmtree(folder)
    print("No violation.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
