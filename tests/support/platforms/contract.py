"""Which platforms a case of the channel contract runs on, and what many cases share."""

import pytest

from cards.card import Card
from cards.tree import plain
from tests.support.platforms.base import platforms


def needs(*features, without=()):
    """Run a case on each platform that has all of `features`, and none of `without`."""
    able = [p for p in platforms() if p.lacks.isdisjoint(features) and p.lacks.issuperset(without)]
    assert able, "the case would run nowhere"
    return pytest.mark.parametrize("platform", able, indirect=True, ids=lambda p: p.kind)


def notice(text):
    return Card(body=(plain(text),))


async def downloaded(channel, attachment):
    return b"".join([chunk async for chunk in channel.download(attachment)])
