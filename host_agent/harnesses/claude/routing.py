"""The environment that sends every model call of Claude Code to a provider of the host's."""

from collections.abc import Mapping

from host_agent.harnesses.protocol import Provider

# Any of these could hold a credential of the user's, or choose another way to a model.
THEIRS = ("CLAUDE_CODE_USE_", "CLAUDE_CODE_OAUTH_")
MODELS = (
    "ANTHROPIC_MODEL",
    "ANTHROPIC_SMALL_FAST_MODEL",
    *(f"ANTHROPIC_DEFAULT_{tier}_MODEL" for tier in ("FABLE", "OPUS", "SONNET", "HAIKU")),
    "CLAUDE_CODE_SUBAGENT_MODEL",
)
SWITCHES = (
    "CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST",  # or `env` and `apiKeyHelper` in settings would win
    "CLAUDE_CODE_SUBAGENT_MODEL_FORCE",
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
)


def routed(environment: Mapping[str, str], provider: Provider, model: str) -> dict[str, str]:
    return {
        **{name: "" for name in environment if name.startswith(THEIRS)},
        **dict.fromkeys(MODELS, model),
        **dict.fromkeys(SWITCHES, "1"),
        "ANTHROPIC_BASE_URL": provider.url,
        "ANTHROPIC_AUTH_TOKEN": provider.token,
        "CLAUDE_CODE_MAX_RETRIES": "2",  # its own ten take minutes
    }
