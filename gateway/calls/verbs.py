"""Tells a command's own words, such as `status`, from the free text that it also takes. Pure."""

import difflib
import re
from collections.abc import Mapping
from dataclasses import dataclass

from gateway import typed

SHOW = "status state progress show list info view 状态 进度 进展 查看 列表 情况"
STOP = "stop pause halt cancel abort 停止 停 停下 暂停 取消 中止"
END = "end finish finished done close quit 结束 完成 收工 关闭"
HELP = "help 帮助"
# What people put around such a word, without meaning more by it.
_POLITE = {"please", "pls", "now", "the", "this", "my", "it", "all", "everyone", "current"}
_POLITE_ZH = re.compile(r"^(?:请|现在|马上|全部|查看(?=.))+|(?:一下|吧|了|啊|呢|全部|所有)+$")
_HAN = re.compile(r"[\u3400-\u9fff]")
_REFERENCE = re.compile(r"[a-z#][-_]?\d|\w[./]\w")  # a ticket, a file or a link is a goal by itself
LEAST_CHARACTERS = 4  # of a goal in a script without spaces
NEAR = 0.7
_QUESTION = re.compile(r"(?i)[?？吗]$|怎么样|如何了?$|^(what'?s|what is|how is|how'?s|how far) ")
LONGEST_QUESTION = 30  # characters; a longer one may well be a goal


@dataclass(frozen=True)
class Verbs:
    words: Mapping[str, str]  # for each verb, all the words for it
    nouns: tuple[str, ...] = ()  # what the command is about, as in "stop the team"

    def named(self, word: str) -> str | None:
        word = _POLITE_ZH.sub("", typed.word(word).strip("-~…")).strip()
        for noun in filter(_HAN.search, self.nouns):
            word = word.removeprefix(noun).removesuffix(noun)
        return next((verb for verb, known in self.words.items() if word in known.split()), None)

    def exact(self, text: str) -> str | None:
        """The verb that the whole text stands for."""
        said = self._significant_words(text)
        meant = set(map(self.named, said))
        return meant.pop() if len(meant) == 1 else None

    def likely(self, text: str) -> str | None:
        """The verb that a few words start with or ask about, or that one word is a slip for."""
        said, length = self._significant_words(text), len(text.split())
        verbs = {word: verb for verb, known in self.words.items() for word in known.split()}
        if len(said) == 1 and (near := difflib.get_close_matches(said[0], verbs, 1, NEAR)):
            return verbs[near[0]]
        if _QUESTION.search(text) and len(text) <= LONGEST_QUESTION:
            return "show"
        return verbs.get(said[0]) if said and length <= 2 else None

    def is_doubtful(self, text: str) -> bool:
        """Whether it is too little to start work on without asking."""
        phrase = len(text.split()) > 1 or len(_HAN.findall(text)) >= LEAST_CHARACTERS
        says_enough = phrase or _REFERENCE.search(typed.word(text))
        return not (says_enough and self._significant_words(text)) or bool(self.likely(text))

    def _significant_words(self, text: str) -> list[str]:
        said = (typed.word(each) for each in re.split(r"[\s,，、]+", text))
        return [each for each in said if each and each not in (*_POLITE, *self.nouns)]
