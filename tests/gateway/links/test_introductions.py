"""Which workstations the gateway introduces to each other."""

from dataclasses import replace

import pytest

from gateway.links.introductions import contacts, report_mistakes
from gateway.model import Host, Person
from gateway.store import tables
from host_agent.api.values import PeerName
from tests.support.scripted_host import OFFER


def machine(name, owner, *peers, paired_at=0, **more):
    named = tuple(PeerName(name=name, owner=owner) for name, owner in peers)
    offer = OFFER.model_copy(update={"name": name, "peers": named})
    key = f"{owner}-{name}-{paired_at}"
    return replace(Host(key, name, owner, key, "", paired_at), offer=offer, **more)


async def introduced(office, host, *others):
    def look(tx):
        tables.people.save(tx, Person("Zoë", "member"))
        for each in (host, *others):
            tables.hosts.save(tx, each)
        return {contact.certificate for contact in contacts(tx, host.id)}

    return await office.store.run(look)


async def test_each_must_name_the_other_and_its_owner(office):
    wanted = ("gpu", ""), ("mac", "zoë"), ("silent", ""), ("pc", "zoë")
    assert await introduced(
        office,
        machine("Desk", "ada", *wanted),
        machine("GPU", "ada", ("desk", "")),
        machine("mac", "Zoë", ("desk", "ada")),
        machine("silent", "ada"),
        machine("unasked", "ada", ("desk", "")),
        machine("gpu", "Zoë", ("desk", "ada")),  # a namesake
        machine("pc", "Zoë", ("desk", "")),  # which means a desk of her own
    ) == {"ada-GPU-0", "Zoë-mac-0"}


async def test_of_namesakes_the_last_paired_counts_unless_it_is_revoked(office):
    desk, back = machine("desk", "ada", ("gpu", "")), ("desk", "")
    gpus = [
        machine("gpu", "ada", back, paired_at=at, standing="revoked" if at == 3 else "active")
        for at in (1, 2, 3)
    ]
    assert await introduced(office, desk, *gpus) == {"ada-gpu-2"}
    assert await introduced(office, gpus[2]) == set()


@pytest.mark.parametrize(
    ("owner", "suitor", "said"),
    [
        ("bobb", False, "Did you mean bob?"),
        ("xyz", False, "nobody here has that name"),
        ("", True, 'set owner = "bob"'),
        ("bob", True, None),
        ("bob", False, None),
    ],
)
async def test_an_owner_who_can_match_nobody_is_reported_once(office, chat, owner, suitor, said):
    await chat.say("/help")
    desk = machine("desk", "ada", ("mac", owner))
    await introduced(office, desk, *[machine("Mac", "bob", ("desk", "ada"))] * suitor)
    for _ in range(2):
        await office.store.run(report_mistakes, desk.id)
    await office.settled()
    assert [said in card.text for card in chat.showing("host.peers.mac")] == [True] * bool(said)
