"""How what an agent or a command says is sorted and bounded."""

import pytest

from host_agent.api.events import TurnEnded
from host_agent.sessions import speech
from host_agent.system.clipping import Clipped

FINDINGS = " ".join(f"Point {n} needs a lock." for n in range(20))


@pytest.mark.parametrize(
    ("passages", "closing", "answer", "narration"),
    [
        (["Let me look.", "Found it."], "Found it.", "Found it.", ("Let me look.",)),
        ([FINDINGS, "See above."], "See above.", f"{FINDINGS}\n\nSee above.", ()),
        (["Let me look.", FINDINGS, ""], "", FINDINGS, ("Let me look.",)),
        (["1. a\n2. b", "That is all."], "That is all.", "1. a\n2. b\n\nThat is all.", ()),
        (["The port is 8443.", ""], "", "The port is 8443.", ()),
        (["Half an ans", "Half an answer."], "Half an answer.", "Half an answer.", ()),
        (["One.", "Two."], "One.\n\nTwo.", "One.\n\nTwo.", ()),
        (["One.\n\nTwo."], "Two.", "One.\n\nTwo.", ()),
        (["One.\n\nTwo."], "One.Two.", "One.\n\nTwo.", ()),
        (["One.\n\nTwo.", "Three."], "One.Two.\n\nThree.", "One.Two.\n\nThree.", ()),
        ([FINDINGS, "x" * 2000], "x" * 2000, "x" * 2000, (FINDINGS,)),
        ([""], "Never streamed.", "Never streamed.", ()),
    ],
)
def test_every_passage_is_kept_once_as_answer_or_narration(passages, closing, answer, narration):
    ended = speech.with_words(TurnEnded(outcome="done", answer=closing), passages)
    assert (ended.answer, ended.narration, ended.cut) == (answer, narration, False)


def test_an_answer_that_is_cut_says_so_and_where():
    ended = speech.with_words(TurnEnded(outcome="failed"), ["x" * (speech.LONGEST_ANSWER + 1)])
    assert ended.cut and ended.answer.endswith("x\n[…]\n")


def test_a_report_for_another_agent_keeps_its_closing_words_within_the_limit():
    ended = TurnEnded(outcome="done", answer=f"{FINDINGS} The end.", narration=("Port 8443.",))
    assert speech.in_full(ended, 1000) == f"Port 8443.\n\n{FINDINGS} The end."
    short = speech.in_full(ended, 100)
    assert len(short) <= 100 and short.startswith("Point 0") and short.endswith("The end.")
    assert "[…]" in short


def test_clipped_output_is_marked_only_if_something_is_left_out():
    output = Clipped(300)
    output.add(("汉 " * 300).encode()[:-2])
    output.add(("汉 " * 300).encode()[-2:])
    assert (output.cut, output.text) == (False, "汉 " * 300)
    output.add(b"end")
    assert output.cut and "\n[…]\n" in output.text and output.text.endswith("end")


@pytest.mark.parametrize(
    ("ended", "silent"),
    [
        (TurnEnded(outcome="done"), True),
        (TurnEnded(outcome="interrupted"), True),
        (TurnEnded(outcome="stopped"), False),
        (TurnEnded(outcome="done", answer="The build passed."), False),
    ],
)
def test_an_unprompted_turn_with_nothing_to_say_shows_nothing(ended, silent):
    assert speech.quietly_if_empty(ended).silent == silent
