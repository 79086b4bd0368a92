"""The instant harness: an ACP agent that answers `say WORD` with `said WORD.`"""

import json
import re
import sys

ABILITIES = {"loadSession": True, "mcpCapabilities": {"http": True}}


def send(**message: object) -> None:
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def reply(method: str, asked: dict) -> dict:
    if method == "initialize":
        return {"protocolVersion": 1, "agentCapabilities": ABILITIES}
    if method != "session/prompt":
        return {"sessionId": "only"}
    word = re.findall(r"say (\w+)", asked["prompt"][0]["text"])[-1]
    text = {"type": "text", "text": f"said {word}."}
    update = {"sessionUpdate": "agent_message_chunk", "content": text}
    send(method="session/update", params={"sessionId": "only", "update": update})
    return {"stopReason": "end_turn"}


if __name__ == "__main__":
    for line in sys.stdin:
        if "id" in (request := json.loads(line)):
            send(id=request["id"], result=reply(request["method"], request["params"]))
