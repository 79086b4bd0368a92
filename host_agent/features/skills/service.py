"""Answers `/skills`."""

import asyncio
from functools import partial

from host_agent.api.skills import ListSkills, Skill, Skills
from host_agent.features import Feature
from host_agent.harnesses.skills import ListsSkills
from host_agent.store import sessions
from host_agent.store.transaction import Store
from host_agent.workstation.offer import Offer

MOST_SKILLS = 1000
LONGEST_DESCRIPTION = 500


def skills_feature(store: Store, offer: Offer) -> Feature:
    answer = partial(_list, store, offer, asyncio.Lock())
    return Feature(serve=lambda table: table.lookup(ListSkills, answer))


async def _list(store: Store, offer: Offer, lock: asyncio.Lock, order: ListSkills) -> Skills:
    """One at a time, since a harness may start a process to answer."""
    known = await store.run(sessions.find, order.session)
    session = known or offer.new_session(order.session, order.setup)
    offer.check_folder(session)
    harness = offer.harness(session.harness)
    described = dict.fromkeys(session.commands, "")  # with those that only a running agent knows
    if isinstance(harness, ListsSkills):
        async with lock:
            described |= {s.name: s.description for s in await harness.skills(session.folder)}
    skills = [
        Skill(name=name, description=store.redactor.text(description)[:LONGEST_DESCRIPTION])
        for name, description in described.items()
    ]
    return Skills(agent=harness.title, skills=tuple(skills[:MOST_SKILLS]))
