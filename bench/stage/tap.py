"""`tap.py LOG COMMAND...` runs Claude Code, and notes when prompts, verdicts and results pass."""

import subprocess
import sys
import threading
import time
from typing import BinaryIO, TextIO

INWARD = {"prompt": b'"type":"user"', "verdict": b'"permissionDecision":"allow"'}
OUTWARD = {"result": b'"type":"result"'}


def carry(source: BinaryIO, sink: BinaryIO, signs: dict[str, bytes], log: TextIO) -> None:
    for line in source:
        for name, sign in signs.items():
            if sign in line.replace(b": ", b":"):
                log.write(f"{name} {time.monotonic()}\n")
        sink.write(line)
        sink.flush()


if __name__ == "__main__":
    claude = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    with open(sys.argv[1], "a", buffering=1) as notes:  # noqa: PTH123
        inward = sys.stdin.buffer, claude.stdin, INWARD, notes
        threading.Thread(target=carry, args=inward, daemon=True).start()
        carry(claude.stdout, sys.stdout.buffer, OUTWARD, notes)
