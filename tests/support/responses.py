"""OpenAI's Responses API for the scripted model, with the tools that Codex and Pi offer."""

import json
import uuid

from tests.support.model import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Call,
    Say,
    Shell,
    Think,
    Write,
    offered_as,
)


class Responses:
    """One instance writes one reply, as server-sent events."""

    path = "/v1/responses"
    cached_tokens = 0

    def __init__(self, body):
        # Newer models are offered their tools within the input. The model looks for them here.
        offers = (item for item in body["input"] if item.get("type") == "additional_tools")
        body["tools"] = (body.get("tools") or []) + [t for item in offers for t in item["tools"]]
        self._body = body
        self._id = f"resp_{uuid.uuid4().hex}"

    def conversation(self):
        """Yield ("system" | "user" | "result", text), oldest first."""
        yield "system", self._body.get("instructions", "")
        for item in self._body["input"]:
            if item.get("type", "").endswith("call_output"):
                yield "result", _text_of(item["output"])
            elif "content" in item and item.get("role") in ("developer", "system"):
                yield "system", _text_of(item["content"])
            elif item.get("role") == "user" or item.get("type") == "agent_message":
                yield "user", _text_of(item["content"])

    def error(self, step):
        code = "context_length_exceeded" if "too long" in step.message else None
        return {"error": {"type": "invalid_request_error", "code": code, "message": step.message}}

    def opening(self):
        return _event("response.created", response={"id": self._id})

    def play(self, step):
        match step:
            case Say(text):
                message = {"type": "message", "role": "assistant", "content": []}
                whole = {"content": [{"type": "output_text", "text": text}]}
                return _item(message, whole, step.deltas())
            case Think(text):
                summary = [{"type": "summary_text", "text": text}]
                return _item({"type": "reasoning", "summary": []}, {"summary": summary})
            case Shell(command) if any(t.get("name") == "bash" for t in self._body["tools"]):
                return self._call("bash", {"command": command})
            case Shell(command):
                return self._call("exec_command", {"cmd": command})
            case Write(path, content):
                lines = "".join(f"+{line}\n" for line in content.splitlines())
                patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
                return self._call("apply_patch", patch)
            case Call(tool, arguments):
                return self._call(tool, arguments)

    def closing(self):
        usage = {
            "input_tokens": INPUT_TOKENS,
            "input_tokens_details": {"cached_tokens": self.cached_tokens},
            "output_tokens": OUTPUT_TOKENS,
            "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS,
        }
        return _event("response.completed", response={"id": self._id, "usage": usage})

    def _call(self, name, arguments):
        """A tool that takes free text, not JSON, is given a string."""
        call = {"name": name, "call_id": f"call_{uuid.uuid4().hex}"}
        for group in self._body["tools"]:
            names = [tool["name"] for tool in group.get("tools", ())]
            if (offered := offered_as(name, names)) in names:
                call |= {"name": offered, "namespace": group["name"]}
        if isinstance(arguments, str):
            return _item(call | {"type": "custom_tool_call", "input": arguments})
        return _item(call | {"type": "function_call", "arguments": json.dumps(arguments)})


def _item(start, rest=None, deltas=()):
    start = start | {"id": f"item_{uuid.uuid4().hex}"}
    return (
        _event("response.output_item.added", item=start)
        + "".join(_event("response.output_text.delta", delta=delta) for delta in deltas)
        + _event("response.output_item.done", item=start | (rest or {}))
    )


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"


def _text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(part.get("text") or part.get("encrypted_content", "") for part in content)
