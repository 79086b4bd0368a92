"""A scripted model on loopback, for real harnesses to talk to.

    async with scripted_model() as model:
        prompt = model.script(Shell("make"), hold := Hold(), Say("Built."))

A script plays when its tag is the last one in the conversation. One reply runs up to and including
a tool call, so a `Say` before a call is narration. Which reply is due follows from the number of
tool results since the tag, so retries, restarts and parallel sessions need no bookkeeping.

Another API is a class like `Messages` in a file of its own, handed to `Model.speak`.
"""

import asyncio
import json
import re
import uuid
from collections import Counter
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from aiohttp import web

INPUT_TOKENS = 100  # of every reply
OUTPUT_TOKENS = 20


@dataclass
class Say:
    text: str

    def deltas(self):
        size = len(self.text) // 4 + 1
        return [self.text[start : start + size] for start in range(0, len(self.text), size)]


@dataclass
class Think:
    text: str


@dataclass
class Shell:
    command: str


@dataclass
class Write:
    path: object
    content: str


@dataclass
class Call:
    """Any tool, by its name or, on an MCP server, the last part of its name."""

    tool: str
    arguments: dict = field(default_factory=dict)


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    error: dict = field(default_factory=dict)  # more fields of the body's `error`
    headers: dict = field(default_factory=dict)


def anthropic_limit(lifts_at, claim="five_hour"):
    """How Anthropic refuses a subscription that is used up."""
    unified = {"status": "rejected", "reset": int(lifts_at), "representative-claim": claim}
    headers = {f"anthropic-ratelimit-unified-{name}": str(it) for name, it in unified.items()}
    message = "This request would exceed your account's rate limit. Please try again later."
    return Fail(429, message, headers=headers)


def openai_limit(lifts_at):
    """How OpenAI refuses a subscription that is used up."""
    error = {"type": "usage_limit_reached", "plan_type": "plus", "resets_at": int(lifts_at)}
    return Fail(429, "The usage limit has been reached", error)


def overload():
    return Fail(529, "Overloaded", {"type": "overloaded_error"})


class Hold:
    """Blocks the reply at this point until the test releases it."""

    def __init__(self):
        self.reached = False
        self._released = asyncio.Event()

    def release(self):
        self._released.set()

    async def wait(self):
        self.reached = True
        await self._released.wait()


class Messages:
    """Anthropic's Messages API. One instance writes one reply, as server-sent events."""

    path = "/v1/messages"

    def __init__(self, body):
        self._body = body
        self._blocks = 0
        self._stop_reason = "end_turn"

    def conversation(self):
        """Yield ("system" | "user" | "result", text), oldest first."""
        yield "system", _text_of(self._body.get("system", ""))
        for message in self._body["messages"]:
            if message["role"] == "assistant":
                continue
            content = message["content"]
            for block in [{"text": content}] if isinstance(content, str) else content:
                if block.get("type") == "tool_result":
                    yield "result", _text_of(block.get("content", ""))
                else:
                    yield message["role"], block.get("text", "")

    def error(self, step):
        kinds = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error"}
        error = {"type": kinds.get(step.status, "api_error"), "message": step.message}
        return {"type": "error", "error": error}

    def opening(self):
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "type": "message",
            "role": "assistant",
            "model": self._body["model"],
            "content": [],
            "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": 0},
        }
        return _event("message_start", message=message)

    def play(self, step):
        match step:
            case Say():
                deltas = [{"type": "text_delta", "text": text} for text in step.deltas()]
                return self._block({"type": "text", "text": ""}, deltas)
            case Think(text):
                deltas = [
                    {"type": "thinking_delta", "thinking": text},
                    {"type": "signature_delta", "signature": "scripted"},
                ]
                return self._block({"type": "thinking", "thinking": "", "signature": ""}, deltas)
            case Shell(command):
                return self._call("Bash", {"command": command})
            case Write(path, content):
                return self._call("Write", {"file_path": str(path), "content": content})
            case Call(tool, arguments):
                return self._call(tool, arguments)

    def closing(self):
        stop = {"stop_reason": self._stop_reason}
        usage = {"output_tokens": OUTPUT_TOKENS}
        return _event("message_delta", delta=stop, usage=usage) + _event("message_stop")

    def _call(self, wanted, arguments):
        name = offered_as(wanted, (tool["name"] for tool in self._body["tools"]))
        self._stop_reason = "tool_use"
        start = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        return self._block(start, [delta])

    def _block(self, start, deltas):
        index = self._blocks
        self._blocks += 1
        return (
            _event("content_block_start", index=index, content_block=start)
            + "".join(_event("content_block_delta", index=index, delta=delta) for delta in deltas)
            + _event("content_block_stop", index=index)
        )


def offered_as(wanted, names):
    """Harnesses differ in letter case and prefix, and some turn a hyphen into an underscore."""

    def plain(name):
        return name.split("__")[-1].lower().replace("-", "_")

    return next((name for name in names if plain(name) == plain(wanted)), wanted)


def _event(kind, **fields):
    return f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n"


def _text_of(content):
    if isinstance(content, str):
        return content
    return "\n".join(block.get("text", "") for block in content)


class Model:
    def __init__(self):
        self.url = ""
        self.requests = []  # the bodies, as they came
        self.calls = []  # every request of any kind, as (path, headers, text)
        self.refusal = None  # a `Fail` that answers every request, whatever its script
        self.headers = {}  # of every reply, such as those that say how much of a limit is used
        self._conversations = []
        self._dialects = {Messages.path: Messages}
        self._scripts = {}
        self._cues = {}
        self._starts = Counter()

    def speak(self, dialect):
        self._dialects[dialect.path] = dialect

    def script(self, *steps):
        """Return the tag that, anywhere in a prompt, plays these steps."""
        replies = [[]]
        for step in steps:
            replies[-1].append(step)
            if isinstance(step, Shell | Write | Call):
                replies.append([])
        tag = f"script{len(self._scripts)}go"
        self._scripts[tag] = replies
        return tag

    def script_for(self, words, *steps):
        """Play these steps for a prompt that has these words, such as one that the host writes."""
        self._cues[words] = self.script(*steps)

    def starts(self, tag):
        return self._starts[tag]

    def heard(self, *roles, last=False):
        """What these roles, or any, sent to the model: ever, or in its last request."""
        conversations = self._conversations[-1:] if last else self._conversations
        said = (pair for conversation in conversations for pair in conversation)
        return "\n".join(text for role, text in said if not roles or role in roles)

    def _reply_to(self, conversation):
        tag, results = None, 0
        for role, text in conversation:
            for words, cued in self._cues.items():
                text = text.replace(words, cued)
            if role == "result":
                results += 1
            elif role == "user" and (tags := re.findall(r"script\d+go", text)):
                tag, results = tags[-1], 0
        replies = self._scripts.get(tag, [])
        self._starts[tag] += results == 0
        return replies[results] if results < len(replies) else [Say("Nothing is scripted.")]

    async def _handle(self, request):
        if request.path == "/v1/models":
            return web.json_response({"data": [{"id": "scripted"}]})
        self.calls.append((request.path, dict(request.headers), await request.text()))
        if request.path not in self._dialects:
            raise web.HTTPNotFound
        body = await request.json()
        dialect = self._dialects[request.path](body)
        steps = [Say("Nothing is scripted.")]
        if body.get("tools"):  # without any, it is a harness's own errand, such as a title
            self.requests.append(body)
            self._conversations.append(list(dialect.conversation()))
            steps = self._reply_to(self._conversations[-1])
        if self.refusal:
            steps = [self.refusal]
        if steps and isinstance(failure := steps[-1], Fail):
            for hold in (step for step in steps if isinstance(step, Hold)):
                await hold.wait()
            said = dialect.error(failure)
            said["error"] |= failure.error
            headers = self.headers | (failure.headers or {"retry-after-ms": "1"})
            return web.json_response(said, status=failure.status, headers=headers)
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"} | self.headers)
        with suppress(ConnectionError):  # the harness was stopped
            await response.prepare(request)
            await response.write(dialect.opening().encode())
            for step in steps:
                if isinstance(step, Hold):
                    await step.wait()
                else:
                    await response.write(dialect.play(step).encode())
            await response.write(dialect.closing().encode())
        return response


@asynccontextmanager
async def scripted_model():
    model = Model()
    app = web.Application(client_max_size=2**28)
    app.router.add_route("*", "/{path:.*}", model._handle)
    runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        model.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
        yield model
    finally:
        await runner.cleanup()
