"""Everything the bot says, in English and Chinese: one TOML file for each topic.

In `turn.toml`, `stop.en = "Stop"` and `stop.zh = "停止"` make the key `turn.stop`. A file named
`problem.git.toml` adds keys to the topic `problem`.
"""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

Language = Literal["en", "zh"]
LANGUAGES: Mapping[Language, str] = {"en": "English", "zh": "中文"}


@cache
def catalogue() -> Mapping[str, Mapping[Language, str]]:
    return {
        f"{file.name.partition('.')[0]}.{key}": texts
        for file in sorted(files(__name__).iterdir(), key=lambda file: (len(file.name), file.name))
        if file.name.endswith(".toml")
        for key, texts in tomllib.loads(file.read_text("utf-8")).items()
    }


def language_of(tag: str) -> Language:
    """The nearest language to a tag such as `zh-Hans`."""
    return "zh" if tag.lower().startswith("zh") else "en"


@dataclass(frozen=True)
class Words:
    """The wording for one reader."""

    language: Language = "en"
    prefix: str = "/"  # how this reader's platform starts a command: `{/}` in a text

    def __call__(self, key: str, /, **values: object) -> str:
        return catalogue()[key][self.language].format_map(values | {"/": self.prefix})


def page_wording(topic: str, asked: str) -> dict[str, object]:
    """One topic's texts for a web page, in the language nearest to its browser's."""
    language, prefix = language_of(asked), f"{topic}."
    ours = (key for key in catalogue() if key.startswith(prefix))
    words = {key.removeprefix(prefix): catalogue()[key][language] for key in ours}
    return {"language": language, "words": words}
