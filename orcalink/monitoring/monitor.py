"""What the parts of a process report to. What is switched off is never imported."""

from collections.abc import AsyncIterator, Callable, Collection, Iterator
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    ExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
from dataclasses import dataclass
from typing import TYPE_CHECKING

from orcalink.monitoring.settings import MonitoringSettings

if TYPE_CHECKING:
    from gateway.monitoring.otlp import Tracing
    from gateway.store.transaction import Store
    from orcalink.monitoring.page import MetricsPage


@dataclass(frozen=True)
class Monitor:
    page: "MetricsPage | None" = None
    tracing: "Tracing | None" = None

    def gauge(
        self, name: str, description: str, value: Callable[[], float]
    ) -> AbstractContextManager[None]:
        """Within this, each scrape asks for its value."""
        return self.page.gauge(name, description, value) if self.page else nullcontext()

    @contextmanager
    def gateway(
        self, store: "Store", channels: Collection[str], troubles: Callable[[], Collection[str]]
    ) -> Iterator[None]:
        with ExitStack() as stack:
            if self.page:
                from gateway.monitoring.metrics import GatewayMetrics

                metrics = GatewayMetrics(store, channels, troubles)
                stack.enter_context(metrics.counting())
                stack.enter_context(self.page.showing(metrics.read))
            if self.tracing:
                stack.enter_context(self.tracing.following(store))
            yield


UNMONITORED = Monitor()


@asynccontextmanager
async def open_monitor(settings: MonitoringSettings) -> AsyncIterator[Monitor]:
    page = tracing = None
    async with AsyncExitStack() as stack:
        if settings.metrics_listen:
            from orcalink.monitoring.page import MetricsPage

            page = MetricsPage()
            await stack.enter_async_context(page.served(settings.metrics_listen))
        if settings.otlp_endpoint:
            from gateway.monitoring.otlp import Tracing

            tracing = Tracing(settings.otlp_endpoint, settings.headers)
            stack.callback(tracing.close)
        yield Monitor(page, tracing)
