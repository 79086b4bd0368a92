"""Counts what a run did, and says whether that is enough to prove anything. Pure."""

from bench.chaos.checker import LIVE, Checker

# The least of each for every kill. One of each is needed in any case.
FLOORS = {
    "kills of the gateway": 0.2,
    "kills of the relay": 0.1,
    "kills of a host": 0.2,
    "kills with a turn under way": 0.5,
    "prompts done": 0.5,
    "prompts interrupted": 0.05,
    "commands allowed and run": 0.03,
    "commands denied": 0.03,
    "files to an agent": 0.03,
    "files from an agent": 0.03,
    "runs of a repeating job": 0.05,
    "runs of single jobs": 0.03,
    "team reports": 0.03,
}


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
        "prompts interrupted": outcomes.count("Interrupted"),
        "prompts resumed": sum(job.endswith("r") for job in seen.jobs),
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


def shortfalls(counts: dict[str, int]) -> list[str]:
    least = {name: max(1, int(share * counts["kills"])) for name, share in FLOORS.items()}
    return [
        f"too little happened: {counts[name]} {name}, of {floor} needed"
        for name, floor in least.items()
        if counts[name] < floor
    ]
