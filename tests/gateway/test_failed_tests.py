from cards.tree import Span
from host_agent.api.invokes import Prompt
from host_agent.api.values import Tally


async def test_the_result_names_the_tests_that_failed_as_they_are_written(chat, host):
    await chat.say("Fix the cart")
    tests = Tally(passed=9, failed=2, failing=("Cart::test_total", "test__pay__"))
    await host.answer(await host.gets(Prompt), "Nearly.", tests=tests)
    result = await chat.sees("Nearly.")
    assert "2 failed\nCart::test_total\ntest__pay__" in result.text
    assert repr(Span("test__pay__", code=True)) in repr(result.card.body)
