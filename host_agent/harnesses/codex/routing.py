"""The settings that send every model call of Codex to a provider of the host's."""

import json

from host_agent.harnesses.protocol import Provider
from host_agent.harnesses.providers import NAME

TABLE = f"model_providers.{NAME}"


def flags_for(provider: Provider) -> list[str]:
    """For the whole process: Codex refuses a thread whose provider is not the process's own."""
    settings = {
        "model_provider": NAME,
        f"{TABLE}.name": NAME,
        f"{TABLE}.base_url": f"{provider.url}/v1",
        f"{TABLE}.wire_api": "responses",
        f"{TABLE}.request_max_retries": 0,  # they would multiply with those of the stream
        f"{TABLE}.stream_max_retries": 2,
        "features.unbounded_connection_retries": False,
        "web_search": "disabled",  # only OpenAI's own servers run it
    }
    return [f"--config={key}={json.dumps(value)}" for key, value in settings.items()]


def secret_for(provider: Provider) -> dict[str, object]:
    """For the thread, whose settings go through the pipe."""
    return {f"{TABLE}.experimental_bearer_token": provider.token}
