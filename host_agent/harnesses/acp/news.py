"""What the host's plugin in OpenCode tells, in notifications that extend ACP."""

from collections.abc import Iterator

from pydantic import AliasPath, Field

from host_agent.api.values import Usage
from host_agent.harnesses.lenient import Count, Dollars, Lenient
from host_agent.harnesses.limit_headers import windows_in
from host_agent.harnesses.protocol import Report, Spent
from host_agent.harnesses.provider_status import Compacting, LimitsUsed, Retrying

METHOD = "_orcalink/news"


class News(Lenient):
    """Each type fills a few of the fields."""

    type: str = ""
    headers: dict[str, str] = Field(default={})

    message: str = ""
    attempt: Count = 0
    seconds: float = Field(default=0, ge=0, allow_inf_nan=False)  # until it tries again
    next: float = Field(default=0, ge=0, allow_inf_nan=False)  # that time, in milliseconds

    model: str = ""
    cost: Dollars = 0
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache_read: Count = Field(default=0, validation_alias=AliasPath("cache", "read"))
    cache_write: Count = Field(default=0, validation_alias=AliasPath("cache", "write"))

    def reports(self) -> Iterator[Report]:
        match self.type:
            case "retry":
                yield Retrying(self.message, self.attempt, self.seconds)
            case "compacting" | "compacted":
                yield Compacting(done=self.type == "compacted")
            case "refused" if windows := windows_in(self.headers):
                yield LimitsUsed(windows)
            case "spent":
                usage = Usage(
                    input_tokens=self.input + self.cache_read + self.cache_write,
                    output_tokens=self.output + self.reasoning,
                    cost_usd=self.cost or None,
                )
                yield Spent(usage, self.model, self.cache_read, self.cache_write)
