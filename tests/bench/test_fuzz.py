"""The fuzz targets without atheris, so that they keep up with the parsers."""

from random import Random

import pytest

from bench.fuzz.target import TARGETS, load


@pytest.mark.parametrize("name", TARGETS)
def test_a_target_takes_its_seeds_and_survives_a_change_to_each(name):
    target, random = load(name), Random(1)
    assert target.seeds
    for seed in target.seeds:
        target.check(seed)
        target.attempt(target.mutate(seed, seed, random) if target.mutate else seed[:-1])
