"""A model server, reached through the endpoint, the relay and the host that lends it."""

import asyncio

import aiohttp
import pytest

from host_agent.api.mesh import (
    CallService,
    ListServiceModels,
    ListServices,
    ReadService,
    ResponseHead,
)
from host_agent.errors import ProblemError
from host_agent.features.mesh import endpoint, lending, peers
from tests.support.lending import lent
from tests.support.waiting import until

CHAT = "/v1/chat/completions"


@pytest.fixture
async def loan(tmp_path):
    async with lent(tmp_path) as loan:
        yield loan


async def begin(loan, **options):
    posting = asyncio.ensure_future(loan.http.post(CHAT, **({"data": "{}"} | options)))
    return posting, await loan.server.exchanges.get()


async def streaming(loan):
    posting, exchange = await begin(loan)
    exchange.pieces.put_nowait(b"first")
    response = await posting
    assert await response.content.readany() == b"first"
    return response, exchange


async def test_each_piece_arrives_before_the_next_is_written(loan):
    response, exchange = await streaming(loan)
    exchange.pieces.put_nowait("二".encode())
    assert await response.content.readany() == "二".encode()
    exchange.pieces.put_nowait(None)
    assert await response.read() == b""
    assert response.content_type == "text/event-stream"


async def test_the_server_gets_the_body_and_its_own_key_and_nothing_of_the_callers(loan):
    body = '{"text": "\\"你好\\"\\n"}'.encode()
    headers = {"cookie": "a=b", "x-api-key": "the-users-own", "anthropic-version": "1"}
    posting, exchange = await begin(loan, data=body, headers=headers, params={"to": "elsewhere"})
    seen = exchange.request.headers
    assert (exchange.request.path_qs, exchange.body) == (CHAT, body)
    assert (seen["authorization"], seen["anthropic-version"]) == ("Bearer upstream-key", "1")
    assert "cookie" not in seen and "x-api-key" not in seen
    posting.cancel()


@pytest.mark.parametrize("token", ["", "Bearer ", "Bearer guessed"])
async def test_a_call_without_the_token_is_refused(loan, token):
    response = await loan.http.post(CHAT, data="{}", headers={"authorization": token})
    assert response.status == 401
    assert loan.server.exchanges.empty()


async def test_a_request_past_the_limit_is_refused(loan):
    async def body():
        yield b" " * (endpoint.LARGEST_REQUEST + 1)

    assert (await loan.http.post(CHAT, data=body())).status == 413


@pytest.mark.parametrize(
    ("service", "path"),
    [("private", CHAT), ("ollama", "/api/delete"), ("ollama", "/v1/messages"), ("ollama", "/../")],
)
async def test_only_what_is_offered_can_be_reached(loan, service, path):
    ours = loan.laptop.peers
    call = CallService(call="1", service=service, path=path, headers={}, body="{}")
    with pytest.raises(ProblemError, match="service_not_offered"):
        await ours.ask(ours.named("gpu"), call)
    assert loan.server.exchanges.empty()


async def test_a_peer_is_told_only_of_what_it_is_offered(loan):
    ours, gpu = loan.laptop.peers, loan.laptop.peers.named(" GPU ")
    assert [each.name for each in (await ours.ask(gpu, ListServices())).services] == ["ollama"]
    assert (await ours.ask(gpu, ListServiceModels(service="ollama"))).models == ("qwen3:8b",)
    with pytest.raises(ProblemError, match="service_not_offered"):
        await ours.ask(gpu, ListServiceModels(service="private"))


async def test_a_lender_cannot_send_the_harness_to_another_address(loan):
    async def redirect(_peer, _call):
        return ResponseHead(status=307, headers={"location": loan.server.url, "set-cookie": "a=b"})

    async def nothing_more(_peer, _read):
        return b""

    loan.gpu.peers.serve(CallService, redirect)
    loan.gpu.peers.serve(ReadService, nothing_more)
    response = await loan.http.post(CHAT, data="{}", allow_redirects=False)
    assert "location" not in response.headers and "set-cookie" not in response.headers


async def test_a_caller_that_hangs_up_stops_the_model_before_and_after_its_first_token(loan):
    posting, silent = await begin(loan)
    posting.cancel()
    response, speaking = await streaming(loan)
    response.close()
    await until("both to end", lambda: silent.over and speaking.over)
    assert loan.problems == []


async def test_a_reader_that_stalls_holds_the_model_back_and_nothing_else(loan):
    response, exchange = await streaming(loan)
    megabyte, ours = bytes(2**20), loan.laptop.peers
    for piece in [megabyte] * 48 + [None]:
        exchange.pieces.put_nowait(piece)
    before, rounds = -1, 0
    while rounds < 50:  # of other traffic, in which the model got no further
        assert (await ours.ask(ours.named("gpu"), ListServices())).services
        before, rounds = exchange.written, (rounds + 1) * (before == exchange.written)
    assert not exchange.over
    assert len(await response.read()) == 48 * 2**20


async def test_a_cut_in_an_answer_cannot_pass_for_its_end(loan):
    response, exchange = await streaming(loan)
    await loan.wires.plug("gpu", loan.gpu)
    with pytest.raises(aiohttp.ClientPayloadError):
        await response.read()
    await until("the model to stop", lambda: exchange.over)


async def test_a_call_that_a_cut_took_before_its_answer_is_made_again(loan):
    posting, _ = await begin(loan)
    await loan.wires.plug("gpu", loan.gpu)
    again = await loan.server.exchanges.get()
    again.pieces.put_nowait(b"answer")
    again.pieces.put_nowait(None)
    assert await (await posting).read() == b"answer"
    assert loan.problems == []


@pytest.mark.parametrize(
    "cause", ["peer_offline", "peer_unknown", "service_down", "service_locked"]
)
async def test_the_turn_is_told_why_the_model_cannot_be_had(loan, monkeypatch, cause):
    monkeypatch.setattr(peers, "RELINK_SECONDS", 0.1)
    if cause == "service_down":
        await loan.server.runner.cleanup()
    elif cause == "service_locked":
        loan.server.key = "another"
    else:
        await (loan.wires.unplug if cause == "peer_offline" else loan.wires.revoke)("gpu")
    assert (await loan.http.post(CHAT, data="{}")).status == 502
    assert [problem.code for problem in loan.problems] == [cause]


async def test_one_call_too_many_is_told_to_wait(loan, monkeypatch):
    monkeypatch.setattr(lending, "MOST_CALLS", 1)
    response, exchange = await streaming(loan)
    assert (await loan.http.post(CHAT, data="{}")).status == 429
    exchange.pieces.put_nowait(None)
    await response.read()
    await streaming(loan)
