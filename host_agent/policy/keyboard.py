"""Undoes what a phone's keyboard does to a command or a rule."""

_PLAIN = str.maketrans(
    {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "—": "--", "–": "-"}
    | {"＄": "$", "＊": "*", "～": "~"}
    | {"\N{NO-BREAK SPACE}": " ", "\N{IDEOGRAPHIC SPACE}": " ", "\N{BYTE ORDER MARK}": ""}
)


def straighten(typed: str) -> str:
    return typed.translate(_PLAIN).replace("\r\n", "\n").strip()
