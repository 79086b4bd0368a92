import re
from pathlib import Path
from string import Formatter

from cards.wording import LANGUAGES, catalogue
from gateway.service import all_handlers

ROOT = Path(__file__).parents[2]


def placeholders(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_text_is_in_every_language_with_the_same_placeholders():
    for key, texts in catalogue().items():
        assert texts.keys() == LANGUAGES.keys(), key
        assert placeholders(texts["en"]) == placeholders(texts["zh"]), key


def test_every_key_that_the_gateway_names_has_a_text():
    topics = "|".join({key.partition(".")[0] for key in catalogue()})
    source = "\n".join(path.read_text() for path in (ROOT / "gateway").rglob("*.py"))
    named = set(re.findall(rf'(?<!f)"((?:{topics})\.(?!md"|txt"|db"|jsonl")\w+)"', source))
    named |= {
        f"help.{command.name}" for command in all_handlers().commands.values() if command.area
    }
    assert len(named) > 100
    assert named - catalogue().keys() == set()
