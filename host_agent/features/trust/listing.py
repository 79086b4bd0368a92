"""A project's items as the card lists them: one line each, without secrets. Pure."""

import re
from collections.abc import Sequence

from host_agent.harnesses.trust import Item
from host_agent.policy.redaction import MASK, Redactor

# Only what is plain to a shell is masked, so that no command can hide behind the look of a secret.
PLAIN = re.compile(r"[\w.~+/=%:@-]+")
NAMED_SECRET = re.compile(
    r"""( (?:key|token|secret|passw(?:or)?d|auth(?:orization)?|_pass|_pwd|_pat)
          ["']? (?:=|:\ ?) ["']? (?:(?:bearer|basic|token)\ )?
        | \bbearer\ (?=\S{12})
        | (?: --[\w-]{0,30}(?:key|token|secret|password) | --pat | sshpass\ -p )\ ["']?
        | \b(?:mysql|mariadb)[\w .=-]{0,200}?\ -p["']?
        | \ (?:-u|--user)\ ["']?[\w.@-]{1,80}:
        ) [\w.~+/=%:@!#^*-]{4,}""",
    re.IGNORECASE | re.VERBOSE,
)
# Hosted MCP servers often take their key as a part of the address.
ADDRESS = re.compile(r"https?://[\w.~+/=%:@?&-]+")
KEY_IN_ADDRESS = re.compile(r"(?<=[/=])(?=[a-zA-Z_-]{0,200}\d)[\w=%-]{20,}(?![\w.])")


def listing(items: Sequence[Item], redactor: Redactor) -> str:
    lines = (f"{item.kind}: {_line(item.shown, redactor)}" for item in items)
    return "\n".join(dict.fromkeys(lines))


def _line(shown: str, redactor: Redactor) -> str:
    """Without runs of spaces, which would push the rest of it off a phone's screen."""
    line = " ⏎ ".join(" ".join(part.split()) for part in redactor.text(shown).strip().splitlines())
    line = ADDRESS.sub(lambda address: KEY_IN_ADDRESS.sub(MASK, address[0]), line)
    return PLAIN.sub(lambda word: redactor.warily(word[0]), NAMED_SECRET.sub(rf"\1{MASK}", line))
