"""Judges a run by its evidence alone. Pure."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from bench.chaos import cards
from bench.chaos.agent import PARTS, TICK, TICK_SECONDS, WORKERS
from bench.chaos.evidence import Effect, Evidence, Message

ONCE = ("start", "ran", "got", "sent", "gave", "reported", "end")
LIVE = {"Allow", "Stop", "Cancel"}  # buttons of a card that is not over


class Checker:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.jobs = {job.id: job for job in evidence.jobs}
        self.endings = cards.endings(evidence.messages, evidence.jobs)
        self.outcomes = {
            job: shown[0].outcome for job, shown in self.endings.items() if job not in ("", TICK)
        }
        self.done = [job for job in evidence.jobs if self.outcomes.get(job.id) == "Done"]
        self.did: dict[str, dict[str, Effect]] = defaultdict(dict)  # by verb, then job
        for effect in evidence.effects:
            self.did[effect.verb].setdefault(effect.job, effect)
        self.ticks = [start for job, start in self.did["start"].items() if job.startswith(TICK)]
        # The messages that must come once, with their copies.
        self.copies = {job: [e.message for e in self.endings[job]] for job in self.outcomes}
        for message in evidence.messages:
            for key in _once_only(message):
                self.copies.setdefault(key, []).append(message)

    def broken(self) -> list[str]:
        """What waiting cannot mend."""
        rules = self._once, self._approved, self._ordered, self._explained, self._intact
        return [violation for rule in rules for violation in rule()]

    def owed(self) -> list[str]:
        """What is a violation if it stays so once the faults have stopped."""
        rules = self._ended, self._delivered, self._reported, self._closed
        return [violation for rule in rules for violation in rule()]

    def _once(self) -> Iterator[str]:
        counts = Counter((e.verb, e.job) for e in self.evidence.effects if e.verb in ONCE)
        for (verb, job), count in counts.items():
            if count > 1:
                yield f"ran twice: {job} has '{verb}' {count} times in the ledger"
        for key, copies in self.copies.items():
            if not all(message.in_doubt for message in copies[:-1]):
                yield f"shown twice: {key}, with no crash or lost reply just after the first"
        for job in self.did["start"]:
            if job.endswith("r") and job not in self.jobs:
                yield f"ran twice: {job[:-1]} was resumed unasked"
        # A run is claimed only after the one before has ended, so four span two due times.
        for first, fourth in zip(self.ticks, self.ticks[3:], strict=False):
            if fourth.at - first.at < TICK_SECONDS:
                yield f"ran twice: {fourth.job} came sooner than its schedule allows"

    def _approved(self) -> Iterator[str]:
        allowed = {t.job: t.at for t in reversed(self.evidence.taps) if t.label == "Allow"}
        for job, ran in self.did["ran"].items():
            if job not in allowed or ran.at < allowed[job]:
                yield f"not approved: the command of {job} ran before any Allow"
        for job in self.done:
            if job.id in allowed and job.id not in self.did["ran"]:
                yield f"approval lost: {job.id} was allowed and is done, but its command never ran"

    def _ordered(self) -> Iterator[str]:
        effects = (e.job for e in self.evidence.effects)
        yield from self._in_order("ran", effects)
        yield from self._in_order("ended", self.outcomes)
        for worker in WORKERS:
            given = [task for task, gave in self.did["gave"].items() if gave.detail == worker]
            starts = [self.did["start"][task] for task in given if task in self.did["start"]]
            for earlier, later in pairwise(starts):
                if later.at < earlier.at:
                    yield f"out of order: {earlier.job} ran after {later.job}"

    def _in_order(self, verb: str, sequence: Iterable[str]) -> Iterator[str]:
        position = {job: number for number, job in enumerate(self.jobs)}
        last: dict[str, str] = {}
        for job in filter(position.__contains__, sequence):
            chat = self.jobs[job].chat
            if position[job] < position[last.get(chat, job)]:
                yield f"out of order: {job} {verb} after {last[chat]}"
            last[chat] = job

    def _explained(self) -> Iterator[str]:
        """Nothing in the load fails or is stopped, and only a host's death interrupts."""
        for name, shown in self.endings.items():
            job = self.jobs.get(name)
            for ending in shown:
                if ending.outcome not in ("Done", "Interrupted"):
                    yield f"ended badly: {ending.message.text[:200]!r}"
                elif job and (ending.outcome, ending.message.chat) != (shown[0].outcome, job.chat):
                    yield f"ended badly: {name} ended in two ways, or in another chat"
            if job and shown[0].outcome == "Interrupted":
                kills = (kill.at for kill in self.evidence.kills if kill.part == job.host)
                if not any(job.at < at < shown[0].message.at for at in kills):
                    yield f"ended badly: {name} was interrupted, though {job.host} lived"
        deaths = [kill.at for kill in self.evidence.kills if kill.part not in ("gateway", "relay")]
        for name, doubt in self.did["doubted"].items():
            if not any(float(doubt.detail) < at < doubt.at for at in deaths):
                yield f"ended badly: a tool call of {name} is in doubt, though its host lived"

    def _intact(self) -> Iterator[str]:
        for job in self.done:
            verb = {"upload": "got", "download": "sent"}.get(job.kind, "end")
            if job.id in self.did["doubted"]:  # its agent was told that the file may not have gone
                verb = "end"
            if job.kind != "claude" and job.id not in self.did[verb]:
                yield f"not done: {job.id} was answered, but has no '{verb}' in the ledger"
        for name, got in self.did["got"].items():
            if got.detail != self.jobs[name.removesuffix("r")].detail:
                yield f"file damaged: the attachment of {name}"
        for name, sent in self.did["sent"].items():
            if any(file.digest != sent.detail for file in self.copies.get(f"{name}.bin", ())):
                yield f"file damaged: {name}.bin"

    def _ended(self) -> Iterator[str]:
        for job in self.jobs.values():
            if job.id not in self.outcomes:
                yield f"never ended: {job.id} ({job.kind}) in chat {job.chat}"
        unanswered = [tick.job for tick in self.ticks if tick.job not in self.outcomes]
        cut_off = {ending.message.buttons.get("Resume") for ending in self.endings.get(TICK, ())}
        if len(unanswered) > len(cut_off):
            yield f"never ended: a scheduled run, perhaps one of {unanswered[-5:]}"

    def _delivered(self) -> Iterator[str]:
        files = [f"{job}.bin" for job in self.did["sent"]]
        long = [job.id for job in self.done if job.kind == "long"]
        parts = [f"part {number} of {job}" for job in long for number in range(PARTS)]
        yield from (f"lost: {key}" for key in files + parts if key not in self.copies)

    def _reported(self) -> Iterator[str]:
        for task in self.did["reported"]:
            if task not in self.did["heard"]:
                yield f"lost: the report of {task} never reached the lead"
        missed = Counter(e.job for e in self.evidence.effects if e.verb == "missed")
        for worker in WORKERS:
            given = (task for task, gave in self.did["gave"].items() if gave.detail == worker)
            silent = [task for task in given if task not in self.did["heard"] | self.did["doubted"]]
            if len(silent) > missed[worker]:
                yield f"lost: one of {silent[-5:]} neither reported nor was said to be cut off"

    def _closed(self) -> Iterator[str]:
        for message in self.evidence.messages:
            if LIVE & set(message.buttons_now) and not message.in_doubt:
                yield f"left open: {message.text[:80]!r} in chat {message.chat}"


def _once_only(message: Message) -> Sequence[str]:
    if message.digest:
        return [message.text]
    if job := cards.command_of(message):
        return [f"the request of {job}"]
    if message.buttons.keys() & LIVE:  # progress shows part of the answer too
        return []
    ending = cards.ending_of(message)
    if ending and ending.outcome != "Done":
        return []
    return [*dict.fromkeys(re.findall(r"part \d of \w+|heard j\w+", message.text))]
