"""Settings that hold a bot's credentials, which people paste and no error may repeat."""

import re
import unicodedata

from pydantic import BaseModel, BeforeValidator, ConfigDict, SecretStr


class BotSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)


def pasted(pattern: str, advice: str) -> BeforeValidator:
    """Forgives stray spaces, quotes and full-width characters, and else refuses with `advice`."""

    def tidy(value: object) -> object:
        text = value.get_secret_value() if isinstance(value, SecretStr) else value
        if not isinstance(text, str):
            return value
        text = unicodedata.normalize("NFKC", text).strip().strip("\"'“”‘’")
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(advice)
        return text

    return BeforeValidator(tidy)
