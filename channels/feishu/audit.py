"""Cards for an organisation whose content audit refuses contact details. Pure."""

import re
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from typing import Any

from cards.card import Card
from cards.wording import LANGUAGES, Words

EMAIL_AT = re.compile(r"(?<=[\w.+%-])@(?=[\w-]+(?:\.[\w-]+)*\.[A-Za-z]{2})")
MOBILE = re.compile(r"(?<![\w.])(1[3-9]\d)\d{4}(\d{4})(?!\w)", re.ASCII)
NEVER_SHOWN = ("id", "typed")  # of a button


def maskings(card: Card) -> list[Card]:
    """The card itself, and then each form of it that masks more and says so."""
    forms = [card]
    for pattern, mask, note in (
        (EMAIL_AT, "[at]", "feishu.masked_email"),  # an approval still shows all that will run
        (MOBILE, r"\1****\2", "feishu.masked_phone"),
    ):
        masked = _rewritten(forms[-1], partial(pattern.sub, mask))
        if masked != forms[-1]:
            notes = (Words(language)(note) for language in LANGUAGES)  # the reader's is not known
            forms.append(replace(masked, footer="\n".join((masked.footer, *notes)).strip()))
    return forms


def _rewritten(node: Any, rewrite: Callable[[str], str]) -> Any:
    if isinstance(node, str):
        return rewrite(node)
    if isinstance(node, tuple):
        return tuple(_rewritten(child, rewrite) for child in node)
    if is_dataclass(node) and not isinstance(node, type):
        names = (field.name for field in fields(node) if field.name not in NEVER_SHOWN)
        return replace(node, **{name: _rewritten(getattr(node, name), rewrite) for name in names})
    return node
