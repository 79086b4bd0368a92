"""OpenAI's Chat Completions API for the scripted model, with the tools that Pi offers."""

import json
import uuid

from tests.support.model import INPUT_TOKENS, OUTPUT_TOKENS, Call, Say, Shell, offered_as

ROLES = {"system": "system", "developer": "system", "user": "user", "tool": "result"}


class Completions:
    """One instance writes one reply, as server-sent events."""

    path = "/v1/chat/completions"

    def __init__(self, body):
        self._body = body
        self._finish_reason = "stop"

    def conversation(self):
        for message in self._body["messages"]:
            if role := ROLES.get(message["role"]):
                content = message["content"]
                parts = [{"text": content}] if isinstance(content, str) else content
                yield role, "\n".join(part.get("text", "") for part in parts)

    def error(self, step):
        return {"error": {"type": "api_error", "message": step.message}}

    def opening(self):
        return self._chunk({"role": "assistant"})

    def play(self, step):
        match step:
            case Say():
                return "".join(self._chunk({"content": text}) for text in step.deltas())
            case Shell(command):
                return self.play(Call("bash", {"command": command}))
            case Call(tool, arguments):
                self._finish_reason = "tool_calls"
                names = (each["function"]["name"] for each in self._body["tools"])
                function = {"name": offered_as(tool, names), "arguments": json.dumps(arguments)}
                call = {"index": 0, "id": uuid.uuid4().hex, "type": "function"}
                return self._chunk({"tool_calls": [call | {"function": function}]})

    def closing(self):
        usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
        return self._chunk({}, self._finish_reason, usage=usage) + "data: [DONE]\n\n"

    def _chunk(self, delta, finish_reason=None, **more):
        choice = {"index": 0, "delta": delta, "finish_reason": finish_reason}
        chunk = {"object": "chat.completion.chunk", "model": self._body["model"], **more}
        return f"data: {json.dumps(chunk | {'choices': [choice]})}\n\n"
