"""What every harness needs in its environment to talk to a `Provider`, and to nobody else."""

from collections.abc import Mapping

from yarl import URL

from host_agent.harnesses.protocol import Provider

NAME = "orcalink"  # in a harness's own list of providers
# The vendors' SDKs add the keys and headers that they find in these to every request.
VENDORS = ("ANTHROPIC_", "OPENAI_")
NO_PROXY = ("no_proxy", "NO_PROXY")  # programs disagree on which of them wins


def overrides_for(provider: Provider, environment: Mapping[str, str]) -> dict[str, str]:
    """Empties the user's own credentials, and keeps their web proxy out of the way."""
    exempt = next(filter(None, map(environment.get, NO_PROXY)), "")
    direct = exempt if exempt == "*" else f"{exempt},{URL(provider.url).host}".lstrip(",")
    emptied = {name: "" for name in environment if name.startswith(VENDORS)}
    return emptied | dict.fromkeys(NO_PROXY, direct)
