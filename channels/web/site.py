"""What anyone may fetch: the page's files, its wording and its limits."""

from pathlib import Path

from aiohttp import web

from cards.wording import page_wording
from channels.web.wire import MAX_CHARACTERS, MAX_FILE_BYTES, MAX_FILES

# Stated here because the system's own table may be wrong, and browsers then refuse modules.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def site_routes() -> list[web.RouteDef]:
    folder = Path(__file__).with_name("page")
    assets = [_asset(f"/{path.name}", path) for path in folder.iterdir() if path.suffix in _TYPES]
    return [_asset("/", folder / "index.html"), web.get("/api/setup", _setup), *assets]


def _asset(route: str, path: Path) -> web.RouteDef:
    body = path.read_bytes()

    async def serve(_request: web.Request) -> web.Response:
        return web.Response(body=body, content_type=_TYPES[path.suffix], charset="utf-8")

    return web.get(route, serve)


async def _setup(request: web.Request) -> web.Response:
    wording = page_wording("web", request.query.get("language", ""))
    limits = {"file_bytes": MAX_FILE_BYTES, "files": MAX_FILES, "characters": MAX_CHARACTERS}
    return web.json_response(wording | {"limits": limits})
