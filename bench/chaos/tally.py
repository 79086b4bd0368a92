"""Counts what a run did, and says whether that is enough to prove anything. Pure."""

from bench.chaos.checker import LIVE, Checker

# The least of each for every kill. One of each is needed in any case.
FLOORS = {
    "kills of the gateway": 0.2,
    "kills of the relay": 0.1,
    "kills of a host": 0.2,
    "kills with a turn under way": 0.5,
    "prompts done": 0.5,
    "prompts done across a kill of their host": 0.05,
    "commands allowed and run": 0.03,
    "commands denied": 0.03,
    "files to an agent": 0.03,
    "files from an agent": 0.03,
    "runs of a repeating job": 0.05,
    "runs of single jobs": 0.03,
    "team reports": 0.03,
}
LEAST_UNAIDED = 0.99  # the share of prompts that finish without a tap on Resume
ENOUGH_PROMPTS = 500  # to judge that by


def tally(seen: Checker) -> dict[str, int]:
    kills, did = seen.evidence.kills, seen.did
    parts = [kill.part for kill in kills]
    outcomes = [seen.outcomes.get(job) for job in seen.jobs]
    spans = [
        (start.at, seen.endings[job][0].message.at)
        for job, start in did["start"].items()
        if job in seen.endings
    ]
    denied = {tap.job for tap in seen.evidence.taps if tap.label == "Deny"}
    return {
        "kills": len(kills),
        "kills of the gateway": parts.count("gateway"),
        "kills of the relay": parts.count("relay"),
        "kills of a host": len(parts) - parts.count("gateway") - parts.count("relay"),
        "kills with a turn under way": sum(any(a < k.at < b for a, b in spans) for k in kills),
        "prompts": len(outcomes),
        "prompts done": outcomes.count("Done"),
        "prompts done by Claude Code": sum(job.kind == "claude" for job in seen.done),
        "prompts done across a kill of their host": _outlasted(seen),
        "prompts interrupted": outcomes.count("Interrupted"),
        "prompts resumed": sum(job.endswith("r") for job in seen.jobs),
        "tool calls left in doubt": len(did["doubted"]),
        "commands allowed and run": len(did["ran"]),
        "commands denied": sum(job.id in denied for job in seen.done),
        "files to an agent": len(did["got"]),
        "files from an agent": len(did["sent"]),
        "runs of a repeating job": len(seen.ticks),
        "runs of single jobs": sum(job.kind == "later" for job in seen.done),
        "team reports": len(did["heard"]),
        "cards shown twice, in the window": sum(len(each) - 1 for each in seen.copies.values()),
        "cards left open, in the window": sum(
            message.in_doubt and bool(LIVE & set(message.buttons_now))
            for message in seen.evidence.messages
        ),
    }


def _outlasted(seen: Checker) -> int:
    """Those whose agent was at work on them when their host was killed."""
    starts, ends, kills = seen.did["start"], seen.did["end"], seen.evidence.kills
    return sum(
        any(k.part == job.host and starts[job.id].at < k.at < ends[job.id].at for k in kills)
        for job in seen.done
        if job.id in starts and job.id in ends
    )


def unaided(counts: dict[str, int]) -> float:
    """The share of prompts that finished with no tap on Resume, and with no call in doubt."""
    done = counts["prompts done"] - counts["prompts resumed"] - counts["tool calls left in doubt"]
    return max(0, done) / max(1, counts["prompts"] - counts["prompts resumed"])


def shortfalls(counts: dict[str, int]) -> list[str]:
    least = {name: max(1, int(share * counts["kills"])) for name, share in FLOORS.items()}
    return [
        f"too little happened: {counts[name]} {name}, of {floor} needed"
        for name, floor in least.items()
        if counts[name] < floor
    ]
