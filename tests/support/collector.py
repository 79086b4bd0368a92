"""What monitors Orcalink from outside: an OTLP/HTTP collector, and a Prometheus scrape."""

import asyncio
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from prometheus_client.parser import text_string_to_metric_families

from tests.support.waiting import until

PROTOBUF = "application/x-protobuf"


class Collector:
    def __init__(self):
        self.url = ""
        self.bodies, self.headers, self.spans = [], [], []
        self.answering = asyncio.Event()
        self.answering.set()

    async def span(self, name):
        return (await until(f"a span named {name!r}", lambda: self.named(name)))[-1]

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    async def take(self, request):
        assert request.content_type == PROTOBUF
        self.headers.append(request.headers)
        self.bodies.append(body := await request.read())
        await self.answering.wait()
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        reply = ExportTraceServiceResponse().SerializeToString()
        return web.Response(body=reply, content_type=PROTOBUF)


@asynccontextmanager
async def open_collector():
    collector, app = Collector(), web.Application()
    app.router.add_post("/v1/traces", collector.take)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    collector.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield collector
    finally:
        collector.answering.set()
        await runner.cleanup()


def attributes(span):
    return {
        each.key.removeprefix("orcalink."): getattr(each.value, each.value.WhichOneof("value"))
        for each in span.attributes
    }


async def scrape(listen):
    """By a sample's name and its labels' values, in the order of the labels' names."""
    async with aiohttp.request("GET", f"http://{listen}/metrics", raise_for_status=True) as answer:
        families = text_string_to_metric_families(await answer.text())
    return {
        " ".join(
            [it.name.removeprefix("orcalink_"), *map(it.labels.get, sorted(it.labels))]
        ): it.value
        for family in families
        for it in family.samples
    }


async def scraped(listen, wanted):
    """Wait until these samples have these values."""
    deadline = asyncio.get_running_loop().time() + 60
    while (found := {k: v for k, v in (await scrape(listen)).items() if k in wanted}) != wanted:
        assert asyncio.get_running_loop().time() < deadline, f"{found} is not {wanted}"
        await asyncio.sleep(0.05)
