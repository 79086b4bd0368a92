"""Codex runs this before each tool call. It passes the call to the host, and waits for the verdict.

It is a program of its own and imports little, since every call waits for it to start. Given a
command, it runs that as somebody else's hook instead.
"""

import hmac
import json
import os
import select
import socket
import sys
from contextlib import suppress

VARIABLE = "ORCALINK_CODEX_HOOK"  # holds "PORT SECRET"
BLOCK = 2  # the exit code on which Codex drops the call, and tells the model the error output
NONCE_BYTES = 16
RETRY_MILLISECONDS = 200


def proof(secret: str, role: bytes, nonce: bytes) -> bytes:
    """The secret is never sent: while the host is away, anybody may listen on its port."""
    return hmac.digest(secret.encode(), role + nonce, "sha256")


def ask_host(port: int, secret: str, call: bytes) -> dict[str, str] | None:
    """None if no host gives a whole verdict."""
    with suppress(OSError, ValueError), socket.create_connection(("127.0.0.1", port)) as host:
        said, nonce = host.makefile("rb"), os.urandom(NONCE_BYTES)
        host.sendall(nonce)
        expected = proof(secret, b"host", nonce)
        if hmac.compare_digest(said.read(len(expected)), expected):
            host.sendall(proof(secret, b"relay", said.read(NONCE_BYTES)) + call + b"\n")
            return dict(json.loads(said.readline()))
    return None


def relay() -> int:
    port, secret = os.environ[VARIABLE].split()
    call = sys.stdin.buffer.read().replace(b"\n", b" ")
    codex = select.poll()
    codex.register(sys.stdout, select.POLLERR)
    while (verdict := ask_host(int(port), secret, call)) is None:
        if codex.poll(RETRY_MILLISECONDS):  # it has ended
            return BLOCK
    if verdict["denial"]:
        sys.stderr.buffer.write(verdict["denial"].encode())
        return BLOCK
    if verdict["command"]:
        output = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
        updated = {"updatedInput": {"command": verdict["command"]}}
        sys.stdout.write(json.dumps({"hookSpecificOutput": output | updated}))
    return 0


def run_without_rewriting(hook: list[str]) -> int:
    """Of two hooks that rewrite a command the slower wins, which could undo the sandbox."""
    import subprocess

    ran = subprocess.run(hook, stdout=subprocess.PIPE, check=False)
    with suppress(ValueError):  # Codex ignores plain text too
        output = json.loads(ran.stdout)
        match output:
            case {"hookSpecificOutput": {"updatedInput": _} as specific}:
                del specific["updatedInput"]
                if specific.get("permissionDecision") == "allow":
                    del specific["permissionDecision"]
                    specific.pop("permissionDecisionReason", None)
        sys.stdout.write(json.dumps(output))
    return ran.returncode


if __name__ == "__main__":
    sys.exit(run_without_rewriting(sys.argv[1:]) if sys.argv[1:] else relay())
