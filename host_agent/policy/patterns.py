"""Whether a search's pattern could match a text, without running the pattern.

Dialects differ, and a pattern can take for ever. So only its literal parts are looked for, and
whatever is not understood could match.
"""

import re
from collections.abc import Iterator
from itertools import chain

LONGEST_PATTERN = 2000
DEEPEST_GROUP = 20
ANYTHING, NOTHING = "\0", ""  # what a part of a pattern matches, where that is no character
TOKEN = re.compile(
    r"""(?P<flags> \(\?[ims]+\) )
      | (?P<open> \( (?:\?:)? (?![?*]) ) | (?P<close> \) ) | (?P<bar> \| )
      | (?P<any> (?: \[\^? (?:\\[^\[\]]|[^\[\]\\])+ \] | \\[wWsSdDbBntr<>] | [.^$] ) )
      | (?P<repeat> [*?+] | \{\d*,?\d*\} )
      | \\(?P<escaped> [^\w`'] ) | (?P<plain> [^\\\[({] )
      | (?P<unknown> . )""",
    re.VERBOSE | re.DOTALL,
)


def could_match(pattern: str, text: str) -> bool:
    """Read as a fixed string, an extended expression or a basic one, in any letter case."""
    if len(pattern) > LONGEST_PATTERN or pattern.count("(") > DEEPEST_GROUP:
        return True
    text = text.replace("\0", "").casefold()  # searches also read UTF-16
    return any(
        line.casefold() in text or _fits(line, text) or _fits(_extended(line), text)
        for line in pattern.split("\n")
    )


def _extended(basic: str) -> str:
    """In a basic expression, it is the backslash that makes these characters special."""

    def swapped(found: re.Match[str]) -> str:
        return found[1] or (f"\\{found[2]}" if found[2] else found[0])

    return re.sub(r"\\([(){}|?+])|([(){}|?+])|\\.", swapped, basic)


def _fits(pattern: str, text: str) -> bool:
    tokens = list(TOKEN.finditer(pattern))
    kinds = [token.lastgroup for token in tokens]
    if "unknown" in kinds:
        return True
    if kinds.count("open") > kinds.count("close"):  # an error, where brackets are special
        return False
    rest = iter(tokens)
    fits = _group_fits(rest, text)
    while (following := next(rest, None)) is not None:  # after a stray `)`, which may be literal
        fits = _group_fits(chain([following], rest), text) or fits
    return fits


def _group_fits(tokens: Iterator[re.Match[str]], text: str) -> bool:
    """Takes the tokens up to the end of the group."""
    branches: list[list[str]] = [[]]  # of each, its characters
    for token in tokens:
        branch = branches[-1]
        match token.lastgroup:
            case "close":
                break
            case "bar":
                branches.append([])
            case "open":
                branch.append(ANYTHING if _group_fits(tokens, text) else NOTHING)
            case "repeat":
                branch[-1:] = [ANYTHING]
            case "escaped" | "plain" as kind:
                branch.append(token[kind].casefold())
            case _:
                branch.append(ANYTHING)
    possible = ("".join(branch) for branch in branches if NOTHING not in branch)
    return any(all(run in text for run in each.split(ANYTHING)) for each in possible)
