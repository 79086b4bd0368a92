"""What anyone may fetch: the viewer's files and wording, under a strict content policy."""

from collections.abc import Iterable
from pathlib import Path

from aiohttp import web

from cards.wording import page_wording

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
# The system's own table of types may be wrong, and browsers then refuse modules.
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def viewer_site(api: Iterable[web.RouteDef]) -> web.Application:
    """The viewer's application, to be mounted at `/desktop`."""
    files = {
        path.name: (path.read_bytes(), kind)
        for extension, kind in _TYPES.items()
        for path in Path(__file__).with_name("viewer").glob(f"*.{extension}")
    }

    async def serve(request: web.Request) -> web.Response:
        if not (found := files.get(request.match_info["name"] or "index.html")):
            raise web.HTTPNotFound
        return web.Response(body=found[0], content_type=found[1], charset="utf-8")

    site = web.Application()
    site.add_routes([*api, web.get("/api/words", _words), web.get("/{name:[^/]*}", serve)])
    site.on_response_prepare.append(_confine)
    return site


async def _confine(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


async def _words(request: web.Request) -> web.Response:
    return web.json_response(page_wording("viewer", request.query.get("language", "")))
