"""The loopback address at which a harness reaches a peer's model server. Its token says which."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import hdrs, web

from host_agent.api.mesh import CallService, CancelService, ReadService
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.mesh import lending
from host_agent.features.mesh.peers import Neighbour, Peers

# As text inside JSON it can double, and a link's message holds 16 MiB.
LARGEST_REQUEST = 7 * 1024 * 1024
CANCEL_SECONDS = 5


@dataclass(frozen=True)
class Loan:
    host: str
    service: str
    # Hears why the service cannot be had. A harness would retry for minutes, and then not know.
    failed: Callable[[Problem], None]


class Endpoint:
    """The loopback server. It listens from its first loan until `close`."""

    def __init__(self, peers: Peers) -> None:
        app = web.Application(client_max_size=LARGEST_REQUEST)
        app.add_routes(web.post(path, self._forward) for path in lending.ROUTES)
        self._peers = peers
        self._runner = web.AppRunner(
            app, handler_cancellation=True, access_log=None, shutdown_timeout=1
        )
        self._starting = asyncio.Lock()
        self._tokens: dict[str, str] = {}  # by holder, so that a warm agent keeps its own
        self._loans: dict[str, Loan] = {}  # by token

    async def lend(self, holder: str, loan: Loan) -> tuple[str, str]:
        """The URL and the holder's token, which from now on is good for this loan alone."""
        async with self._starting:
            if not self._runner.sites:
                await self._runner.setup()
                await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        token = self._tokens.setdefault(holder, secrets.token_urlsafe())
        self._loans[token] = loan
        return f"http://127.0.0.1:{self._runner.addresses[0][1]}", token

    def revoke(self, holder: str) -> None:
        if token := self._tokens.pop(holder, None):
            del self._loans[token]

    async def close(self) -> None:
        await self._runner.cleanup()

    async def _forward(self, request: web.Request) -> web.StreamResponse:
        bearer = request.headers.get(hdrs.AUTHORIZATION, "").removeprefix("Bearer ")
        loan = self._loans.get(bearer) or self._loans.get(request.headers.get("x-api-key", ""))
        if loan is None:
            return _error(401, "This endpoint needs the token of a session.")
        call = CallService(
            call=secrets.token_hex(8),
            service=loan.service,
            path=request.path,
            headers=lending.only(lending.REQUEST_HEADERS, request.headers),
            body=(await request.read()).decode(errors="replace"),
        )
        while True:
            linked = False
            try:
                peer = await self._peers.reach(loan.host)
                linked = self._peers.is_linked(peer.id)
                return await self._relay(peer, call, request)
            except ProblemError as error:
                if error.problem.code == "service_busy":
                    return _error(429, f"{loan.host} is busy.")
                # Inference has no side effect, so a call that a cut link took is made again.
                if not linked or self._peers.is_linked(peer.id):
                    loan.failed(error.problem)
                    return _error(502, f"{loan.service} on {loan.host} cannot be reached.")

    async def _relay(
        self, peer: Neighbour, call: CallService, request: web.Request
    ) -> web.StreamResponse:
        """Streams a call's answer. Every invoke is `bulk`, so that no cancel overtakes its call."""
        ask, ask_raw, patience = self._peers.ask, self._peers.ask_raw, lending.SILENCE_SECONDS + 60
        response, more, whole = web.StreamResponse(), ReadService(call=call.call), False
        try:
            head = await ask(peer, call, timeout=patience, bulk=True)
            # Not all of them: a harness would follow a `location`.
            headers = lending.only(lending.RESPONSE_HEADERS, head.headers)
            response = web.StreamResponse(status=head.status, headers=headers)
            await response.prepare(request)
            while piece := await ask_raw(peer, more, timeout=patience, bulk=True):
                await response.write(piece)
            whole = True
        except (ProblemError, ConnectionError):
            if not response.prepared:
                raise
            if request.transport:
                request.transport.abort()  # so that half an answer cannot pass for a whole one
        finally:
            if not whole:
                with suppress(ProblemError):
                    cancel = CancelService(call=call.call)
                    await ask(peer, cancel, timeout=CANCEL_SECONDS, bulk=True)
        return response


def _error(status: int, message: str) -> web.Response:
    """In a shape that the clients of all three APIs read."""
    body = {"type": "error", "error": {"type": "api_error", "message": message}}
    return web.json_response(body, status=status)
