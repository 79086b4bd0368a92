"""`python -m bench.fuzz [TARGET] --seconds N`. The exit status is 1 after any finding."""

import argparse
import multiprocessing
import shutil
import sys
import tempfile
from pathlib import Path
from random import Random

from bench.fuzz.target import TARGETS, load

OURS = ["cards", "channels", "gateway", "host_agent", "relay"]
LONGEST_INPUT = 8192
SECONDS_FOR_ONE = 10


def fuzz(name: str, seconds: int, folder: Path, replay: Path | None) -> None:
    """In a process of its own, which libFuzzer ends."""
    import atheris

    with atheris.instrument_imports(include=OURS):
        target = load(name)
    (corpus := folder / name).mkdir()
    for number, seed in enumerate(target.seeds):
        (corpus / str(number)).write_bytes(seed)

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        random = Random(seed)
        if target.mutate and random.random() < 0.7:
            return target.mutate(data, random.choice(target.seeds), random)[:most]
        return atheris.Mutate(data, most)

    flags = {
        "max_total_time": seconds,
        "max_len": LONGEST_INPUT,
        "timeout": SECONDS_FOR_ONE,
        "artifact_prefix": folder / f"{name}-",
        "verbosity": 0,
        "print_final_stats": 1,
    }
    arguments = ["fuzz", *(f"-{flag}={value}" for flag, value in flags.items())]
    atheris.Setup([*arguments, str(replay or corpus)], target.attempt, custom_mutator=mutate)
    atheris.Fuzz()


def main() -> int:
    parser = argparse.ArgumentParser("python -m bench.fuzz", description=__doc__)
    parser.add_argument("target", nargs="?", choices=TARGETS, help="all of them, if left out")
    parser.add_argument("--seconds", type=int, default=40, help="for each target")
    parser.add_argument("--replay", type=Path, help="try only this input, as kept by a failed run")
    asked, failed = parser.parse_args(), []
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    for name in [asked.target] if asked.target else TARGETS:
        print(f"--- {name}", flush=True)
        child = multiprocessing.Process(
            target=fuzz, args=(name, asked.seconds, folder, asked.replay)
        )
        child.start()
        child.join()
        failed += [name] if child.exitcode else []
    if failed:
        print(f"Findings in {', '.join(failed)}. Their inputs are in {folder}.")
        return 1
    shutil.rmtree(folder)
    print("No finding.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
