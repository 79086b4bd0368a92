"""Nasty Markdown, for property tests of parsing, pagination and every channel's renderer.

Numbered words such as `w17w` are strewn through it: `words` finds them again in any rendering.
"""

import itertools
import re

from hypothesis import strategies as st

# Each § becomes a numbered word.
INLINE = (
    *("§", "**§**", "*§*", "~~§~~", "`§`", "***§ `§` §***", "**§：**这里", "__init__.py"),
    *("[§](https://example.com/a?b=1&c=2)", "[**§** §](https://example.com '§')", "[§](§.py)"),
    *("![§](https://example.com/§.png)", "[§](tg://user?id=§)", "[§](javascript:§)", "<x:§>"),
    *("[](https://example.com/§)", "<https://example.com/§>", "List<§>", "<b>§</b>", "<!-- § -->"),
    *("@everyone", "@all", "@adalovelace", "/stop", "/approve@orca_bot", "tg://resolve?domain=a"),
    *("<!channel>", "<@U1001>", "<at id=all></at>", '<tg-button data="a">§</tg-button>'),
    *(
        "@**ada**lovelace",
        "/**stop**",
        "&#64;adalovelace",
        "&amp;",
        "&#0;&#xD83D;&#13;",
        "&",
        "<",
        ">",
        '"',
        "\\ ",
    ),
    *("**", "*", "_", "`", "~~", "[", "]", "|", "\0", "\ud83d", "\x1b[31m", "\u202e", "\u2028"),
    *("👩‍👩‍👧‍👦", "🇨🇳", "👍🏽", "e\u0301", "中文，没有空格。", "\t", "  \n", "\r\n", "\n"),
)
PREFIXES = ("", "", "# ", "### ", "- ", "7. ", "> ", "    ", "> - > 1. ", "> " * 30, "- " * 30)
ODD_BLOCKS = ("---", "[§]: https://example.com/§", "```", "-", ">", "§\n===", "<div>\n§\n</div>")

_lines = st.lists(st.sampled_from(INLINE), min_size=1, max_size=8).map(" ".join)
_long_lines = st.builds(lambda line, times: f"{line} " * times, _lines, st.sampled_from([12, 90]))
_unbroken = st.sampled_from(["xx", "😀", "汉字", "<&"]).map(lambda unit: unit * 2100)
_texts = st.one_of(_lines, _lines, _lines, _long_lines, _unbroken)
_rows = st.lists(_lines, min_size=1, max_size=4).map(lambda cells: f"| {' | '.join(cells)} |\n")
_repeats = st.sampled_from([1, 3, 40])
_blocks = st.one_of(
    st.builds(str.__add__, st.sampled_from(PREFIXES), _texts),
    st.builds(
        lambda mark, line, n: f"{mark}{line}\n" * n, st.sampled_from(PREFIXES), _lines, _repeats
    ),
    st.builds("```{}\n{}\n```".format, st.sampled_from(["", "python", "c++ §", '"><§']), _texts),
    st.builds(lambda row, n: "| § | § |\n|---|--:|\n" + row * n, _rows, _repeats),
    st.builds("| {} | § |\n|-|-|\n| § | {} |".format, _texts, _texts),
    st.sampled_from(ODD_BLOCKS),
    st.text(st.characters(exclude_characters="w§[`~"), max_size=30),
)


def _number(text):
    numbers = itertools.count()
    return re.sub("§", lambda _: f"w{next(numbers)}w", text)


def nasty_markdown():
    joints = st.sampled_from(["\n\n", "\n\n", "\n", "\r\n\r\n"])
    return st.builds(str.join, joints, st.lists(_blocks, max_size=6)).map(_number)


def words(text):
    """The numbered words in a text. Nothing is lost if a rendering has all of its source's."""
    return set(re.findall(r"w\d+w", text))


def long_answer():
    """Over 50,000 characters, with code, six tables, emoji and Chinese."""
    prose = "The **§** step 👩‍👩‍👧‍👦 uses `List<§>`. **注意：**这里的 § 不会丢失。 " * 55
    code = "".join(f"    if a < {n} and b & 1:  # §\n" for n in range(130))
    table = "| § | 名称 | § |\n|---|---|---|\n" + "| § | 测试 🚀 | § |\n" * 20
    steps = "".join(f"{n}. See [§](https://example.com/{n})\n" for n in range(1, 9))
    return _number(f"## §\n\n{prose}\n\n```python\n{code}```\n\n{table}\n{steps}\n" * 6)
