"""An ACP agent that starts in milliseconds, obeys `job ID KIND`, and notes each step in a ledger.

It runs as `python -IS agent.py LEDGER`, so it has only the standard library.
"""

import hashlib
import json
import os
import random
import re
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

WORKERS = ("a", "b")
PARTS = 3  # of a long answer, each too long to share a message with another
TICK = "tick"  # the id and kind of the job that repeats
TICK_SECONDS = 2
IN_DOUBT = "may or may not have taken effect"  # of a call during which its host was killed
ABILITIES = {"loadSession": True, "mcpCapabilities": {"http": True}}


def command_for(job: str, ledger: Path) -> str:
    """The one that needs approval."""
    return f"echo $(date +%s.%N) ran {job} >> {shlex.quote(str(ledger))}"


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def think() -> None:
    """Now and then for long enough to get a progress card."""
    time.sleep(1.2 if random.random() < 0.1 else random.uniform(0, 0.2))


class Agent:
    def __init__(self, ledger: Path) -> None:
        self._ledger = ledger
        self._server: dict = {}

    def serve(self) -> None:
        for line in sys.stdin:
            if "id" in (request := json.loads(line)):
                send(id=request["id"], result=self._reply(request["method"], request["params"]))

    def _reply(self, method: str, asked: dict) -> dict:
        if method == "initialize":
            return {"protocolVersion": 1, "agentCapabilities": ABILITIES}
        if method != "session/prompt":
            self._server = asked["mcpServers"][0]
            return {"sessionId": "only"}
        text = {"type": "text", "text": "\n\n".join(self._turn(asked["prompt"][0]["text"]))}
        update = {"sessionUpdate": "agent_message_chunk", "content": text}
        send(method="session/update", params={"sessionId": "only", "update": update})
        return {"stopReason": "end_turn"}

    def _turn(self, prompt: str) -> Iterator[str]:
        """Yields the answer's paragraphs."""
        for task in re.findall(r"report (j\w+)", prompt):
            self._note("heard", task)
            yield f"heard {task}"
        for worker in re.findall(r'worker="(\w+)" turn="cut off', prompt):
            self._note("missed", worker)
            yield f"missed {worker}"
        if not (asked := re.search(r"job (\w+) (\w+)", prompt)):
            return
        job, kind = asked.groups()
        job += "r" * ("request below was interrupted" in prompt)
        job += os.urandom(6).hex() * (kind == TICK)  # a schedule's prompts are all alike
        self._note("start", job)
        think()
        self._work(job, kind, prompt)
        think()
        self._note("end", job)
        yield f"answer {job}"
        if kind == "long":
            yield from (f"part {n} of {job} {'word ' * 500}" for n in range(PARTS))

    def _work(self, job: str, kind: str, prompt: str) -> None:
        match kind:
            case "allow" | "deny":
                if self._permitted(command := command_for(job, self._ledger)):
                    subprocess.run(command, shell=True, check=True)
            case "upload":
                data = Path(prompt.rpartition("\n- ")[2]).read_bytes()
                self._note("got", job, hashlib.sha256(data).hexdigest())
            case "download":
                data, path = os.urandom(random.randint(1, 600_000)), Path(f"{job}.bin")
                path.write_bytes(data)
                if self._tool(job, "send_file", path=path.name):
                    self._note("sent", job, hashlib.sha256(data).hexdigest())
                path.unlink()
            case "team":
                for worker in WORKERS:
                    self._delegate(job + worker, worker)
            case "task":
                if self._tool(job, "send_to_lead", message=f"report {job}"):
                    self._note("reported", job)

    def _delegate(self, task: str, worker: str) -> None:
        text = f"job {task} task"
        given = self._tool(task, "send_to_worker", worker_id=worker, message=text)
        if given is False:
            first = {"label": worker, "role": "developer", "initial_task": text}
            given = self._tool(task, "create_worker", **first)
        if given:
            self._note("gave", task, worker)

    def _permitted(self, command: str) -> bool:
        call = {"toolCallId": command, "kind": "execute", "rawInput": {"command": command}}
        options = [{"optionId": k, "name": k, "kind": k} for k in ("allow_once", "reject_once")]
        asking = {"sessionId": "only", "toolCall": call | {"title": "sh"}, "options": options}
        send(id="may", method="session/request_permission", params=asking)
        return json.loads(sys.stdin.readline())["result"]["outcome"].get("optionId") == "allow_once"

    def _tool(self, job: str, name: str, **arguments: object) -> bool | None:
        """Whether the call took effect. None if the host cannot tell."""
        from urllib.request import Request, urlopen  # slower to import than all the rest

        call = {"name": name, "arguments": arguments}
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
        began = time.time()
        headers = {each["name"]: each["value"] for each in self._server["headers"]}
        headers["Content-Type"] = "application/json"
        headers["Accept"] = "application/json, text/event-stream"
        with urlopen(Request(self._server["url"], body.encode(), headers), timeout=120) as reply:
            result = json.loads(re.findall(rb"^data: (.+)", reply.read(), re.M)[-1])["result"]
        if result.get("isError") and IN_DOUBT in result["content"][0]["text"]:
            self._note("doubted", job, str(began))
            return None
        if result.get("isError"):
            self._note("refused", name, json.dumps(result["content"][0]["text"]))
        return not result.get("isError")

    def _note(self, verb: str, job: str, detail: str = "") -> None:
        with self._ledger.open("a") as ledger:
            ledger.write(f"{time.time()} {verb} {job} {detail}\n")


if __name__ == "__main__":
    Agent(Path(sys.argv[1])).serve()
