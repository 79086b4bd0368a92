"""Keeps known secrets out of what the host writes down."""

import re
from collections.abc import Iterable, Mapping

from pydantic import JsonValue

MASK = "[redacted]"
SHORTEST = 8  # masking a shorter value would garble ordinary text
CREDENTIAL_NAME = re.compile(r"(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|AUTH|HEADERS)(_ID)?$")
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")


def credentials_in(environment: Mapping[str, str]) -> set[str]:
    named = {value for name, value in environment.items() if CREDENTIAL_NAME.search(name)}
    return named.union(*map(URL_PASSWORD.findall, environment.values()))


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        long_enough = {secret for secret in map(str.strip, secrets) if len(secret) >= SHORTEST}
        self._secrets = sorted(long_enough, key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text.encode(errors="replace").decode()  # a model can write half a surrogate pair

    def value(self, value: JsonValue) -> JsonValue:
        match value:
            case str():
                return self.text(value)
            case list() | tuple():
                return [self.value(item) for item in value]
            case dict():
                return {key: self.value(item) for key, item in value.items()}
        return value

    def split(self, streamed: str) -> tuple[str, str]:
        """What may be shown now, and an ending that could yet turn out to begin a secret."""
        text = self.text(streamed)
        begun = (
            size
            for secret in self._secrets
            for size in range(1, len(secret))
            if text.endswith(secret[:size])
        )
        cut = len(text) - max(begun, default=0)
        return text[:cut], text[cut:]
