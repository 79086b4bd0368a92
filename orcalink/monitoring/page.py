"""`/metrics`, on a listener of its own. Each part of the process adds its own while it runs."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass

from aiohttp import web
from prometheus_client import (
    CONTENT_TYPE_PLAIN_0_0_4,
    Metric,
    ProcessCollector,
    disable_created_metrics,
    generate_latest,
)
from prometheus_client.core import GaugeMetricFamily

from orcalink.process import listening

Source = Callable[[], Awaitable[Iterable[Metric]]]


@dataclass(frozen=True)
class _Scrape:
    metrics: list[Metric]

    def collect(self) -> list[Metric]:
        return self.metrics


class MetricsPage:
    def __init__(self) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._process = ProcessCollector(registry=None)
        self._sources: list[Source] = []

    @asynccontextmanager
    async def served(self, listen: str) -> AsyncIterator[None]:
        app = web.Application()
        app.router.add_get("/metrics", self._answer)
        async with listening(app, listen, "monitoring.metrics_listen"):
            yield

    @contextmanager
    def showing(self, source: Source) -> Iterator[None]:
        self._sources.append(source)
        try:
            yield
        finally:
            self._sources.remove(source)

    @contextmanager
    def gauge(self, name: str, description: str, value: Callable[[], float]) -> Iterator[None]:
        async def read() -> list[Metric]:
            return [GaugeMetricFamily(f"orcalink_{name}", description, value())]

        with self.showing(read):
            yield

    async def _answer(self, _request: web.Request) -> web.Response:
        metrics = [*self._process.collect()]
        for source in [*self._sources]:
            metrics += await source()
        body = generate_latest(_Scrape(metrics))
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})
