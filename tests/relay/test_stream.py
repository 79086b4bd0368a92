from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from relay.errors import ErrorCode, LinkError
from relay.stream import PIECE, Lane, Message, Stream, Verb
from tests.relay.rig import fails

SIZES = st.sampled_from([0, 1, PIECE - 11, PIECE, 5 * PIECE, 20 * PIECE])


def message(lane, size, number=1):
    return Message(lane, Verb.INVOKE, number, "x", bytes([number]) * size)


@given(st.lists(st.tuples(st.sampled_from(Lane), SIZES), max_size=6), st.integers(1000, 99_999))
def test_each_lane_keeps_its_order_however_the_bytes_are_cut(plan, cut):
    sender, receiver, arrived = Stream(), Stream(), []
    sent = [message(lane, size, number) for number, (lane, size) in enumerate(plan)]
    for each in sent:
        sender.send(each)
    while data := b"".join(sender.output()):
        for start in range(0, len(data), cut):
            arrived += receiver.receive(data[start : start + cut])
        assert list(sender.receive(b"".join(receiver.output()))) == []
    assert sorted(arrived, key=lambda each: each.lane) == sorted(sent, key=lambda each: each.lane)


def test_unacknowledged_bulk_stops_and_leaves_room_for_control():
    stream = Stream()
    stream.send(message(Lane.BULK, 100 * PIECE))
    assert len(list(stream.output())) == 4
    stream.send(message(Lane.CONTROL, 10))
    assert len(list(stream.output())) == 1


def test_a_message_past_the_limit_is_refused_before_its_end():
    sender = Stream()
    sender.send(message(Lane.CONTROL, 10 * PIECE))
    with fails(ErrorCode.TOO_LARGE):
        list(Stream(max_body=1000).receive(next(sender.output())))


@given(st.integers(0, 8), st.integers(0, 30), st.binary(max_size=60))
def test_no_bytes_crash_the_parser(flags, count, rest):
    with suppress(LinkError):
        for each in Stream().receive(bytes([flags]) + count.to_bytes(4) + rest):
            assert each.body in rest
