"""The crash checker passes a sound run, and names each way of spoiling it."""

from dataclasses import replace

import pytest

from bench.chaos.checker import Checker
from bench.chaos.evidence import Effect, Evidence, Job, Kill, Message, Tap
from bench.chaos.tally import FLOORS, shortfalls, tally

LEDGER = """\
1 start j1
3 ran j1
4 end j1
5 start j2
5 got j2 abc
5 end j2
6 start j3
9 start j3r
9 sent j3r def
9 end j3r
10 start j4
10 end j4
11 gave j5a a
12 start j5a
12 reported j5a
13 heard j5a"""
ASKING = "🔔 Run this command?\n\necho $(date) ran j1 >> ledger"
INTERRUPTED = "🔔 Interrupted\n\njob j3 download"


def done(answer, at=20, chat="1"):
    return Message(chat, at, f"✅ Done\n\n{answer}")


@pytest.fixture
def run():
    kinds = {"j1": "allow", "j2": "upload", "j3": "download", "j3r": "download", "j4": "long"}
    details = {"j2": "abc", "j3r": "first"}
    return Evidence(
        [Job(id_, kind, "1", "laptop", 0, details.get(id_, "")) for id_, kind in kinds.items()],
        [Tap("j1", "Allow", 2)],
        [
            Message("1", 1, ASKING, buttons={"Allow": "yes"}),
            done("answer j1", 4),
            done("answer j2", 5),
            Message("1", 8, INTERRUPTED, buttons={"Resume": "first"}),
            Message("1", 9, "j3r.bin", "def"),
            done("answer j3r", 9),
            done("answer j4\n\npart 0 of j4", 10),
            Message("1", 10, "part 1 of j4\n\npart 2 of j4"),
            done("heard j5a", chat="2"),
        ],
        [Effect.parse(line) for line in LEDGER.splitlines()],
        [Kill("laptop", 7)],
    )


def violations(run):
    seen = Checker(run)
    return seen.broken() + seen.owed()


def find(items, words):
    return next(index for index, item in enumerate(items) if words in repr(item))


def drop(items, words):
    del items[find(items, words)]


def repeat(items, words, **changes):
    items.insert(index := find(items, words), replace(items[index], **changes))


def change(items, words, **changes):
    index = find(items, words)
    items[index] = replace(items[index], **changes)


def delay(items, words):
    items.append(items.pop(find(items, words)))


SPOILS = {
    "ran twice: j2": lambda run: repeat(run.effects, "'start', job='j2'"),
    "ran twice: j1 has 'ran'": lambda run: repeat(run.effects, "'ran'"),
    "ran twice: j3 was resumed unasked": lambda run: drop(run.jobs, "j3r"),
    "shown twice: j2": lambda run: repeat(run.messages, "answer j2"),
    "shown twice: j3r.bin": lambda run: repeat(run.messages, "j3r.bin"),
    "shown twice: the request of j1": lambda run: repeat(run.messages, "Run this"),
    "shown twice: heard j5a": lambda run: repeat(run.messages, "heard"),
    "not approved": lambda run: change(run.taps, "j1", label="Deny"),
    "not approved: the command of j1 ran before": lambda run: change(run.taps, "j1", at=3.5),
    "approval lost": lambda run: drop(run.effects, "'ran'"),
    "out of order: j1 ran": lambda run: delay(run.effects, "'ran'"),
    "out of order: j1 ended": lambda run: delay(run.messages, "answer j1"),
    "ended badly: '❌ Failed'": lambda run: run.messages.append(Message("1", 20, "❌ Failed")),
    "ended badly: j3 was interrupted": lambda run: change(run.kills, "laptop", part="gateway"),
    "ended badly: j2 ended in two": lambda run: change(run.messages, "answer j2", chat="2"),
    "not done: j1": lambda run: drop(run.effects, "'end', job='j1'"),
    "file damaged: the attachment": lambda run: change(run.effects, "got", detail="x"),
    "file damaged: j3r.bin": lambda run: change(run.messages, "j3r.bin", digest="x"),
    "never ended: j2": lambda run: drop(run.messages, "answer j2"),
    "never ended: j3r": lambda run: drop(run.messages, "answer j3r"),
    "lost: j3r.bin": lambda run: drop(run.messages, "j3r.bin"),
    "lost: part 2 of j4": lambda run: drop(run.messages, "part 2"),
    "lost: the report of j5a": lambda run: drop(run.effects, "heard"),
    "lost: one of ['j6b']": lambda run: run.effects.append(Effect(20, "gave", "j6b", "b")),
    "left open": lambda run: change(run.messages, "Run this", buttons_now=("Allow",)),
}


def test_a_sound_run_has_no_violation(run):
    assert violations(run) == []


@pytest.mark.parametrize("named", SPOILS)
def test_a_spoiled_run_is_caught(run, named):
    SPOILS[named](run)
    assert any(each.startswith(named) for each in violations(run)), violations(run)


def test_a_card_may_come_again_only_after_a_copy_that_is_in_doubt(run):
    repeat(run.messages, "answer j2", in_doubt=True)
    assert violations(run) == []
    assert tally(Checker(run))["cards shown twice, in the window"] == 1
    run.messages.append(done("answer j2"))
    assert violations(run)


def test_a_copy_of_an_interruption_does_not_end_the_resumed_turn(run):
    drop(run.messages, "answer j3r")
    repeat(run.messages, "Interrupted", in_doubt=True)
    assert violations(run) == ["never ended: j3r (download) in chat 1"]
    change(run.messages, "j3r.bin", text=INTERRUPTED, digest="", buttons={"Resume": "second"})
    run.kills.append(Kill("laptop", 8.5))
    assert violations(run) == ["lost: j3r.bin"]


def test_runs_of_a_repeating_job_must_end_and_keep_their_interval(run):
    run.effects += [Effect(20 + n, "start", f"tick{n}") for n in range(4)]
    run.messages += [done(f"answer tick{n}") for n in range(2)]
    cut_off = Message("3", 25, "🔔 Interrupted\n\njob tick tick", buttons={"Resume": "one"})
    run.messages += [cut_off, cut_off]
    assert [each[:11] for each in violations(run)] == ["never ended"]
    run.messages.append(replace(cut_off, buttons={"Resume": "another"}))
    assert violations(run) == []
    change(run.effects, "tick3", at=21.9)
    assert violations(run) == ["ran twice: tick3 came sooner than its schedule allows"]


def test_an_idle_run_breaks_no_rule_but_proves_nothing():
    idle = Evidence(kills=[Kill("gateway", at) for at in range(100)])
    assert violations(idle) == []
    assert len(shortfalls(tally(Checker(idle)))) == len(FLOORS) - 1


def test_a_longer_run_has_to_do_more():
    counts = dict.fromkeys(FLOORS, 10)
    assert not shortfalls(counts | {"kills": 20})
    assert shortfalls(counts | {"kills": 1000})
