from channels.backoff import Backoff, Retries
from channels.protocol import ThrottledError, UnavailableError


def test_delays_double_up_to_the_longest_and_start_over_after_a_success():
    retries = Retries(Backoff(first=1, longest=5))
    for _ in range(2):
        for top in (1, 2, 4, 5, 5):
            assert top / 2 <= retries.delay_after(UnavailableError()) <= top
        retries.succeeded()


def test_a_rate_limit_lengthens_a_wait_but_never_shortens_it():
    retries = Retries(Backoff(first=1, longest=5))
    assert retries.delay_after(ThrottledError(30)) == 30
    assert retries.delay_after(ThrottledError(0)) >= 1
