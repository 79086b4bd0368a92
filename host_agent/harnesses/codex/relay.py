"""Codex runs this before each tool call. It passes the call to the host, and waits for the verdict.

It is a program of its own and imports little, since every call waits for it to start.
"""

import os
import socket
import sys

VARIABLE = "ORCALINK_CODEX_HOOK"  # holds "PORT SECRET"
ALLOWED = b"allowed"
BLOCK = 2  # the exit code on which Codex drops the call, and tells the model the error output


def main() -> int:
    port, secret = os.environ[VARIABLE].split()
    call = sys.stdin.buffer.read().replace(b"\n", b" ")
    with socket.create_connection(("127.0.0.1", int(port))) as host:
        host.sendall(b"%s\n%s\n" % (secret.encode(), call))
        verdict = host.makefile("rb").read()
    if verdict == ALLOWED:
        return 0
    sys.stderr.buffer.write(verdict or b"The workstation could not check this call.")
    return BLOCK


if __name__ == "__main__":
    sys.exit(main())
