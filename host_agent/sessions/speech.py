"""Sorts what an agent says in a turn into its answer, and the narration along the way.

A passage is what it writes in one go, as between two tool calls.
"""

from collections.abc import Sequence

from host_agent.api.events import TurnEnded
from host_agent.system.clipping import GAP

LONGEST_NARRATION = 200  # bytes, which weighs a Chinese character as about a short word
LONGEST_ANSWER = 2_000_000  # characters, and as many of narration


def with_words(ended: TurnEnded, passages: Sequence[str]) -> TurnEnded:
    """Adds the passages to an ending, whose answer is only what the harness took to be one."""
    narration: list[str] = []
    if ended.verbatim:
        answer = ended.answer or "".join(passages)
    else:
        answer, narration = _sorted(passages, ended.answer)
    if cut := len(answer) > LONGEST_ANSWER:
        answer = answer[:LONGEST_ANSWER] + GAP
    if len(told := "\n\n".join(narration)) > LONGEST_ANSWER:
        narration, cut = [told[:LONGEST_ANSWER] + GAP], True
    words = {"answer": answer, "narration": tuple(narration), "cut": ended.cut or cut}
    return ended.model_copy(update=words)


def cut_off(ended: TurnEnded) -> TurnEnded:
    """For a turn that will go on: a last remark, such as "Now the tests.", is not its answer."""
    if not (ended.answer and _is_remark(ended.answer)):
        return ended
    return ended.model_copy(update={"answer": "", "narration": (*ended.narration, ended.answer)})


def in_full(ended: TurnEnded, most: int) -> str:
    """For another agent to read. Past `most` characters, narration goes first, then the middle."""
    answer = ended.answer.strip()
    if len(answer) > most:
        half = (most - len(GAP)) // 2
        return answer[:half] + GAP + answer[-half:]
    told = "\n\n".join([*ended.narration, answer])
    return told if len(told) <= most else (GAP + told[-most:][len(GAP) :]).lstrip()


def leading_up(passages: Sequence[str], *, to_question: bool) -> str:
    """What a person needs beside a request. A question may point back past a tool call or two."""
    said = _stripped(passages)
    recent = 3 if to_question else 1
    earlier = [passage for passage in said[:-recent] if not _is_remark(passage)]
    text = "\n\n".join([*earlier, *said[-recent:]])
    return text if len(text) <= LONGEST_ANSWER else text[:LONGEST_ANSWER] + GAP


def quietly_if_empty(ended: TurnEnded) -> TurnEnded:
    """For a turn that nobody prompted, and so nobody waits for."""
    news = ended.answer.strip() or ended.problem or (ended.changes and ended.changes.files)
    if news or ended.outcome == "stopped":
        return ended
    return ended.model_copy(update={"silent": True})


def _sorted(passages: Sequence[str], closing: str) -> tuple[str, list[str]]:
    said = _stripped(passages)
    # A harness may report only the last part of a message, or join its parts in its own way.
    if said and _unspaced(said[-1]).endswith(_unspaced(closing)):
        closing = said.pop()
    in_closing = _unspaced(closing)
    answer: list[str] = []
    narration: list[str] = []
    for passage in said:
        if _unspaced(passage) in in_closing:
            continue
        # A closing that is far longer sums the work up, and should not have to be scrolled to.
        aside = _is_remark(passage) or 2 * len(passage) < len(closing)
        (narration if aside else answer).append(passage)
    return "\n\n".join([*answer, closing]), narration


def _stripped(passages: Sequence[str]) -> list[str]:
    return [passage.lstrip("\n").rstrip() for passage in passages if passage.strip()]


def _unspaced(text: str) -> str:
    return "".join(text.split())


def _is_remark(passage: str) -> bool:
    return "\n" not in passage and len(passage.encode()) <= LONGEST_NARRATION
