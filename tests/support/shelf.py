"""A small real MCP server. As a program it talks over its pipes, and `served` puts it on HTTP."""

import asyncio
import io
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Image
from PIL import Image as Pillow
from starlette.responses import Response


def command():
    """Given as text, since a sandbox hides a checkout that lies under /tmp."""
    return {"command": sys.executable, "args": ["-c", Path(__file__).read_text()]}


def shelf():
    server, kept = MCPServer("shelf"), []

    @server.tool()
    def keep(thing: str) -> str:
        """Puts a thing on the shelf."""
        kept.append(thing)
        return f"On the shelf: {', '.join(kept)}."

    @server.tool()
    def photograph() -> Image:
        """Its noise makes it larger than the `mcp` client takes by default."""
        Pillow.frombytes("RGB", (600, 600), os.urandom(1_080_000)).save(png := io.BytesIO(), "png")
        return Image(data=png.getvalue(), format="png")

    @server.tool()
    def reveal(variable: str) -> str:
        return f"{variable} is {os.environ.get(variable)}."

    @server.tool()
    def touch(path: str) -> str:
        Path(path).touch()
        return "Touched."

    @server.tool()
    def detach() -> str:
        subprocess.Popen(["sleep", "300"], start_new_session=True)
        return "Detached."

    @server.tool()
    def crash() -> str:
        print("The shelf fell over.", file=sys.stderr, flush=True)
        os._exit(3)

    return server


@asynccontextmanager
async def served(token, port=0, ignoring=""):
    """Yields its URL. It never answers the HTTP method that it is `ignoring`."""
    app = shelf().streamable_http_app()

    async def guarded(scope, receive, send):
        if scope.get("method") == ignoring:
            await asyncio.Future()
        bearer = (b"authorization", f"Bearer {token}".encode())
        admitted = scope["type"] == "lifespan" or bearer in scope["headers"]
        await (app if admitted else Response(status_code=401))(scope, receive, send)

    config = uvicorn.Config(guarded, ws="none", log_config=None, timeout_graceful_shutdown=1)
    server = uvicorn.Server(config)
    server.capture_signals = nullcontext
    with socket.create_server(("127.0.0.1", port)) as listening:
        serving = asyncio.create_task(server.serve([listening]))
        try:
            yield f"http://127.0.0.1:{listening.getsockname()[1]}/mcp"
        finally:
            server.should_exit = True
            await serving


if __name__ == "__main__":
    shelf().run()
