"""What a fuzz target is, and mutations that keep an input well-formed enough to get far."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from random import Random

# By the module that has a function of that name. They are imported late, for atheris to instrument.
TARGETS = {
    **dict.fromkeys(["envelope", "stream", "invite"], "link"),
    **dict.fromkeys(["commands", "cron"], "commands"),
    **dict.fromkeys(["claude", "codex", "pi", "acp"], "harnesses"),
    **dict.fromkeys(["markdown", "shell", "checks"], "text"),
}
ODD_JSON = (
    *(None, True, 0, -1, 2**63, 10**400, 0.5, float("nan"), float("inf")),
    *("", "\0", "\ud83d", "1", [], {}, [None], [[]], {"": {}}),
)
ODD_WORDS = (
    *("0", "-1", "9" * 20, "9" * 5000, "1e999", "nan", "²", "①", "٣", "０", "ß", "İ", "\0"),
    *("\ud83d", "\n", "%", "{0}", "{/}", '"', "“", "--", "—", "../", "*", "/", "@", "<b>", "😀"),
)


@dataclass(frozen=True)
class Target:
    check: Callable[[bytes], None]  # asserts the target's properties
    seeds: Sequence[bytes]  # none of which is refused
    refusals: tuple[type[Exception], ...] = ()  # any other exception is a finding
    mutate: Callable[[bytes, bytes, Random], bytes] | None = None  # an input, given a seed

    def attempt(self, data: bytes) -> None:
        try:
            self.check(data)
        except self.refusals as refusal:
            assert str(refusal), "a refusal names its cause"


def load(name: str) -> Target:
    return getattr(import_module(f"bench.fuzz.{TARGETS[name]}"), name)()


def text_of(data: bytes) -> str:
    """With halves of surrogate pairs, which JSON can bring."""
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:
        return data.decode(errors="replace")


def swap_word(data: bytes, seed: bytes, random: Random) -> bytes:
    words = data.split(b" ")
    odd = random.choice(ODD_WORDS).encode(errors="surrogatepass")
    at = random.randrange(len(words))
    new = random.choice([odd, words[at] + odd, random.choice(seed.split(b" "))])
    words[at + random.randrange(2) : at + 1] = [new]
    return b" ".join(words)


def swap_value(data: bytes, seed: bytes, random: Random) -> bytes:
    """In JSON lines: adds one of the seed's, or changes one value."""
    lines = data.split(b"\n")
    at = random.randrange(len(lines))
    if random.random() < 0.2:
        lines.insert(at, random.choice(seed.split(b"\n")))
    else:
        try:
            lines[at] = json.dumps(_changed(json.loads(lines[at]), random)).encode()
        except (ValueError, RecursionError):
            del lines[at]
    return b"\n".join(lines)


def _changed(value: object, random: Random) -> object:
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return random.choice(ODD_JSON)
    key = random.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if random.random() < 0.1:
        del value[key]
    else:
        value[key] = _changed(value[key], random)
    return value
