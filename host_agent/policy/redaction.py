"""Keeps known secrets out of what the host writes down."""

import re
from collections.abc import Iterable, Mapping

from pydantic import JsonValue

MASK = "[redacted]"
SHORTEST = 8  # masking a shorter value would garble ordinary text
CREDENTIAL_NAME = re.compile(r"(?i)(KEY|TOKEN|SECRET|PASSWORD|PASSWD|AUTH|HEADERS)(_ID)?$")
URL_PASSWORD = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
# Not the last line of a key in Base64, which also ends in `=`.
SETTING_NAME = re.compile(r"""\s*(export )?["']?[A-Za-z_][\w.-]{0,60}["']? ?(=(?!=|\s*$)|: )""")
# Guesses at secrets that are not known. Repeats are bounded, or start only where a word does.
LIKELY_CREDENTIAL = re.compile(
    r"""
      -----BEGIN\ [A-Z ]{0,30}PRIVATE\ KEY (?s:.*?) (?:-----END\ [A-Z ]{1,50}-----|\Z)
    | (?<![\w-]) (?: sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|AIza )
      [\w-]{16,}
    | \b(?:AKIA|ASIA)[A-Z0-9]{16}\b | \b(?:hf|npm)_[A-Za-z0-9]{30,} | \b\d{6,12}:[\w-]{30,}
    | (?<![\w-]) eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*
    | ://[^/:@\s]{0,200}:[^/@\s]{1,200}@
    | (?i: bearer|authorization:\ ?basic ) \ (?=[\w.~+/-]{0,40}[\d=]) [\w.~+/=-]{12,}
    | /hooks\.slack\.com/services/[\w/]{20,} | /bot/v2/hook/[\w-]{20,}
    | (?<=\ -u\ ) [\w.@-]{1,80} : (?=[^\s$]{0,40}\d) [a-zA-Z]\S{5,}
    | (?: (?: (?i: password|passwd|passphrase|secret|token|(?:api|access|secret|private)[ _-]?key )
            | [A-Z]_(?:KEY|PASS|PWD) | \b(?i:pwd)(?!..?/) | 密码|口令|密钥|令牌 )
          ["'”’*]{0,2} [ \xa0\u3000]{0,3} (?: [:=：＝] | (?:[是为]|is\b) [:：]? ) \*{0,2}
        | 密码 | --password\b )
      [\s\xa0\u3000]{0,3} ["'“‘]?
      (?![$<{]) (?: (?=[!-~]{0,40}[\d!@\#%^&]) [!-~]{6,} | [A-Za-z+/_-]{20,} )
    | (?: (?i:password|passwd)["']?= | (?:密码|口令)[:：是为]\ ? ) ["']? [A-Za-z]{6,} (?![.(\[\w])
    """,
    re.VERBOSE | re.ASCII,
)


def credentials_in(environment: Mapping[str, str]) -> set[str]:
    named = {value for name, value in environment.items() if CREDENTIAL_NAME.search(name)}
    return named.union(*map(URL_PASSWORD.findall, environment.values()))


def maskable(secrets: Iterable[str]) -> set[str]:
    return {secret for secret in map(str.strip, secrets) if len(secret) >= SHORTEST}


def masked_diff(diff: str, *, added: bool) -> str:
    """Without the values that a file holds, and if `added`, without those that it is to hold."""
    lines = diff.split("\n")
    headings = 2 if diff.startswith("--- ") else 0

    def masked(line: str) -> str:
        if line.startswith("@@"):
            return re.sub(r"^(@@(?: [-+\d, ]+ @@)?).*", r"\1", line)
        if not line[1:].strip() or (line.startswith("+") and not added):
            return line
        name = SETTING_NAME.match(line, 1)
        return f"{line[0]}{name[0] if name else ''}•••"

    return "\n".join([*lines[:headings], *map(masked, lines[headings:])])


class Redactor:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets: list[str] = []
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        self._secrets = sorted(maskable(secrets).union(self._secrets), key=len, reverse=True)

    def text(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return text.encode(errors="replace").decode()  # a model can write half a surrogate pair

    def suspects(self, text: str) -> bool:
        """Whether it holds a known secret, or what looks like a credential."""
        known = any(secret in text for secret in self._secrets)
        return known or bool(LIKELY_CREDENTIAL.search(text))

    def warily(self, text: str) -> str:
        """Also masks what only looks like a credential: for what is kept, or goes elsewhere."""
        return LIKELY_CREDENTIAL.sub(MASK, self.text(text))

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
