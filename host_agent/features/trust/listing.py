"""A project's items as the card lists them: one line each, without secrets. Pure."""

import re
from collections.abc import Sequence

from host_agent.harnesses.trust import Item
from host_agent.policy.redaction import MASK, Redactor

# Only plain values are masked, so that no command can hide behind the name of a secret.
VALUE = r"[\w.~+/=%:@-]{4,}"
NAMED_SECRET = re.compile(
    rf"""((?:key|token|secret|passw(?:or)?d|auth)(?:["']?=|:\ (?:bearer\ |basic\ )?)["']?
         | --[\w-]{{0,30}}(?:key|token|secret|password)\ ["']?
         ){VALUE}""",
    re.IGNORECASE | re.VERBOSE,
)
# Hosted MCP servers often take their key as a part of the address.
ADDRESS = re.compile(r"https?://[\w.~+/=%:@?-]+")
KEY_IN_ADDRESS = re.compile(r"(?<=[/=])(?=[a-zA-Z_-]{0,200}\d)[\w=%-]{20,}(?![\w.])")


def listing(items: Sequence[Item], redactor: Redactor) -> str:
    lines = (f"{item.kind}: {_line(item.shown, redactor)}" for item in items)
    return "\n".join(dict.fromkeys(lines))


def _line(shown: str, redactor: Redactor) -> str:
    line = " ⏎ ".join(part.strip() for part in shown.strip().splitlines())
    line = ADDRESS.sub(lambda address: KEY_IN_ADDRESS.sub(MASK, address[0]), line)
    return redactor.warily(NAMED_SECRET.sub(rf"\1{MASK}", line))
