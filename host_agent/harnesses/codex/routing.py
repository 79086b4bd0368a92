"""The settings that send every model call of Codex to a provider of the host's."""

from host_agent.harnesses.codex.config import Table, flag, merged
from host_agent.harnesses.protocol import Provider
from host_agent.harnesses.providers import NAME


def flags_for(provider: Provider) -> list[str]:
    """For the whole process: Codex refuses a thread whose provider is not the process's own."""
    return [flag(key, value) for key, value in _public(provider).items()]


def settings_for(provider: Provider) -> Table:
    """For the thread, whose settings go through the pipe."""
    secret = {"model_providers": {NAME: {"experimental_bearer_token": provider.token}}}
    return merged(_public(provider), secret)


def _public(provider: Provider) -> Table:
    table = {
        "name": NAME,
        "base_url": f"{provider.url}/v1",
        "wire_api": "responses",
        "request_max_retries": 0,  # they would multiply with those of the stream
        "stream_max_retries": 2,
    }
    return {
        "model_provider": NAME,
        "model_providers": {NAME: table},
        "web_search": "disabled",  # only OpenAI's own servers run it
    }
