from host_agent.features.desktop.quality import FIRST, LADDER, Ladder, Report


def run(capacity, seconds, ladder=None, start=0, busy=1.0):
    """The ceiling in each second, over a link that loses whatever exceeds its capacity."""
    ladder, ceilings = ladder or Ladder(start), []
    for now in range(start, start + seconds):
        sent = ladder.quality.bitrate * busy
        ladder.adapt(Report(max(0.02, 1 - capacity / sent), 0.08, sent), now)
        ceilings.append(ladder.quality.bitrate)
    return ceilings


def test_a_wide_link_soon_gets_the_best_picture_despite_a_little_loss():
    assert set(run(10e6, 30)[7:]) == {LADDER[-1].bitrate}


def test_a_narrow_link_is_seldom_flooded():
    ceilings = run(1e6, 300)
    assert sum(ceiling > 1e6 for ceiling in ceilings) <= 6
    assert min(ceilings) == 750_000


def test_a_still_screen_is_no_proof_of_a_wide_link():
    assert set(run(10e6, 30, busy=0.05)) == {LADDER[FIRST].bitrate}


def test_a_shrunken_picture_gets_its_size_back():
    ladder = Ladder(0)
    run(200_000, 10, ladder)
    assert ladder.quality.fit(1920, 1080) == (960, 540)
    run(10e6, 60, ladder, start=10, busy=0.05)
    assert ladder.quality.fit(1920, 1080) == (1920, 1080)


def test_a_queue_counts_as_congestion_only_while_it_grows():
    ladder = Ladder(0)
    ladder.adapt(Report(0, 0.3, 0), 0)
    assert ladder.quality == LADDER[FIRST]
    ladder.adapt(Report(0, 0.9, 0), 1)
    assert ladder.quality == LADDER[FIRST - 1]
    ladder.adapt(Report(0, 0.7, 0), 4)
    assert ladder.quality == LADDER[FIRST]


def test_pictures_are_even_sized_and_never_enlarged():
    assert LADDER[-1].fit(1365, 767) == (1364, 766)
    assert LADDER[-1].fit(2160, 3840) == (1080, 1920)
