"""Cards show all that an agent said, and say so when something is missing."""

import pytest

from cards.card import Card
from cards.tree import Details, Quote, plain
from cards.wording import Words
from gateway.views import speech
from host_agent.api.events import TurnEnded

WORDS = Words("en", "/")


def shown(**ended):
    return speech.answer(WORDS, TurnEnded(outcome="done", **ended))


def test_narration_is_folded_away_under_the_answer():
    body, document = shown(answer="Found it.", narration=("Let me look.", "Now the tests."))
    assert body == (plain("Found it."), Details("Said along the way", body[1].lines))
    assert (body[1].lines, document) == (("Let me look.", "Now the tests."), None)


@pytest.mark.parametrize(("answer", "name"), [("Ok.", "notes.md"), ("Ok.\n" * 4000, "answer.md")])
def test_much_narration_comes_whole_in_the_cards_one_file(answer, name):
    narration = tuple(f"Now step {n} of the work." for n in range(100))
    body, document = shown(answer=answer, narration=narration)
    assert document.name == name and name in str(body[-1])
    assert all(line in document.text for line in narration) and "step" not in str(body)
    assert name == "notes.md" or document.text.startswith(answer)


@pytest.mark.parametrize("verbatim", [True, False])
def test_only_what_is_whole_is_called_whole(verbatim):
    text = "line\n" * 4000
    body, document = shown(answer=text, verbatim=verbatim)
    assert "The whole" in str(body) and document.text == text
    body, document = shown(answer=text, verbatim=verbatim, cut=True)
    assert "The whole" not in str(body) and "[…]" in document.text.splitlines()[0]


@pytest.mark.parametrize("size", [speech.LONG_PREFACE, speech.LONG_PREFACE + 1])
def test_words_before_a_request_are_on_it_or_else_just_ahead_of_it(size):
    said, request = "x" * size, Card(body=(plain("Which?"),))
    if ahead := speech.preface_card(WORDS, said, "shop"):
        assert (ahead[0].body, speech.prefaced(request, said)) == ((plain(said),), request)
    else:
        assert speech.prefaced(request, said).body == (Quote((plain(said),)), plain("Which?"))
