"""Parsers of what agents and their tools write. Any text is valid, so none may raise."""

import os
import shlex
from collections import Counter
from pathlib import PurePath

from bench.fuzz.target import Target, swap_word, text_of
from cards.card import Button, Card
from cards.markdown import parse
from cards.pages import paginate
from cards.text import card_text
from channels.feishu import render as feishu
from channels.slack import render as slack
from channels.telegram import render as telegram
from channels.wechat import render as wechat
from channels.wecom import render as wecom
from host_agent.api.values import Action
from host_agent.features.review.checks.grammars import fault_in
from host_agent.features.review.checks.observation import observe, read_tests
from host_agent.policy import shell as shell_syntax
from host_agent.policy.judgement import Situation, judge
from host_agent.policy.places import Workspace
from host_agent.workstation.settings import ProjectSettings

RULES = ProjectSettings(path="/shop", deny=["$ rm *"]).rules
PAGE = 60  # characters, so that a short input fills several
MARKDOWN = (
    "# Title\n\n**a** *b* ~~c~~ `d` [e](https://example.com/a 'f') ![g](h.png) <https://a.b>",
    "> 7. one\n>    - two &amp; &#0; 👩‍👩‍👧‍👦 **注意：**这里\n\n---\n\n```py title\ncode\n```",
    "| a | b |\n|---|--:|\n| " + "word " * 20 + "| `c\\|d` | e |\n\nHead\n===\n@all /stop",
)
COMMANDS = (
    "git status && cat 'a b' \"c\" d\\ e | grep -rn x src/*.py > out 2>&1",
    "cd src; A=1 env -i timeout 5 nice sh -c 'rm -rf ../x'",
    "cat <<'END'\n$(a)\nEND\nfor f in ~/.ssh/*; do echo `b $f` ${c:-d}; done",
    "find . -name '*.py' -exec ls {} + ; sed -n 1,5p a ; sort -o b c ; git -C .. log",
)
OUTPUTS = (
    "=== FAILURES ===\n___ test_a ___\nE   assert 1 == 2\n\nt.py:3: AssertionError\n"
    "=== short test summary info ===\nFAILED t.py::test_a[1] - no\n= 1 failed, 2 passed in 1s =",
    "a.ts(1,2): error TS2322: no\nb.py:1:2: F401 [*] unused\nE501 long\n --> c.py:3:4",
    "/a.js\n  1:2  error  Unused  no-unused-vars\n\x1b[31mTests: 1 failed, 2 passed, 3 total\r",
    "test result: FAILED. 1 passed; 2 failed; 0 ignored\nRan 3 tests in 0.1s\n\nFAILED (errors=1)",
)
SOURCES = ("def f(a):\n    return f'{a!r}'", '{"a": [1, /* b */],}', "[a]\nb = 1")


def markdown() -> Target:
    """Every page fits, no letter is lost between them, and each channel can render the card."""

    def check(data: bytes) -> None:
        card = Card("Title", parse(text_of(data)), buttons=((Button("Allow", "a"),),))
        pages = paginate(card, lambda page: len(card_text(page)) <= PAGE)
        shown = [card_text(page) for page in pages]
        assert max(map(len, shown)) <= PAGE
        assert not Counter(filter(str.isalpha, card_text(card))) - Counter("".join(shown))
        for channel in (feishu, slack, telegram, wechat, wecom):
            channel.fits(card)

    return Target(check, [seed.encode() for seed in MARKDOWN], mutate=swap_word)


class EmptyDisk:
    def real(self, path: PurePath) -> PurePath:
        return PurePath(os.path.normpath(path))

    def matches(self, *_: object) -> tuple[()]:
        return ()

    beneath = entries = git_shows = exists = text = matches


def verdict(line: str, mode: str) -> str:
    workspace = Workspace(EmptyDisk(), PurePath("/shop"), PurePath("/home/ada"), [])
    action = Action(kind="command", tool="Bash", detail=line)
    return judge(Situation(action, workspace, mode, RULES)).verdict


def shell() -> Target:
    """What `plan` allows, `auto` allows, and `rm` is not among it. A quoted word is read back.

    Commands are only judged, against no real disk, and never run.
    """

    def check(data: bytes) -> None:
        line = text_of(data)
        assert verdict(line, "plan") != "allow" or verdict(line, "auto") == "allow"
        assert verdict(f"rm x\n{line}", "full") != "allow"
        word = data.decode(errors="replace")
        if (script := shell_syntax.parse(f"echo {shlex.quote(word)}")).plain:
            (_, read), *others = (command.words for command in script.commands)
            assert not others and (not read.known or read.text == word)

    return Target(check, [seed.encode() for seed in COMMANDS], mutate=swap_word)


def checks() -> Target:
    """An observation is short, agrees with the card's tally, and a fault has a real line."""

    def check(data: bytes) -> None:
        seen = observe(1, text_of(data))
        assert len(seen.text) < 20_000 and seen.tally == read_tests(text_of(data))
        if seen.tally:
            assert min(seen.tally.passed, seen.tally.failed) >= 0
        for name in ("a.py", "a.json", "package.json", "a.toml"):  # a shell script would go to bash
            if fault := fault_in(PurePath(name), data):
                assert fault[1] and 0 <= (fault[0] or 0) <= len(data.splitlines()) + 1

    return Target(check, [seed.encode() for seed in OUTPUTS + SOURCES], mutate=swap_word)
