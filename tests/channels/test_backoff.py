from itertools import islice

from channels.backoff import Backoff


def test_delays_double_up_to_the_longest():
    delays = islice(Backoff(first=1, longest=5).delays(), 5)
    assert all(top / 2 <= delay <= top for delay, top in zip(delays, [1, 2, 4, 5, 5], strict=True))
