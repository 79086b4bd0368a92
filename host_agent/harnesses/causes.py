"""Why a call to a model failed, as the code of a problem."""

import re
from functools import partial

STATUS_5XX = r"(^|\b(error|status|code|http)\W{1,3})5\d\d\b(?![,.]\d)"
RESETS_AT = re.compile(r"resets?_?at\W{1,3}(\d{10})\b", re.IGNORECASE)
SPAN = r"(\d{1,6}(?:\.\d{1,9})?) ?(d|h|m(?!s|illi)|s)[a-z]{0,6}"
AGAIN_IN = re.compile(
    rf"(?:again|retry|resets?) (?:in|after) (?:about |~)?((?:{SPAN}[ ,]{{0,2}})+)", re.IGNORECASE
)
SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
SHORTEST_LIMIT = 60  # seconds; a provider that asks for less is only pacing its calls


def cause_of_status(status: int) -> str:
    known = {401: "login_expired", 402: "quota", 404: "unknown_model", 429: "quota"}
    return known.get(status, "provider_fault" if status >= 500 else "harness_failed")


def cause_of(complaint: str) -> str:
    """Where all that is known is the provider's message."""
    says = partial(re.search, string=complaint, flags=re.IGNORECASE)
    if says(STATUS_5XX):  # whatever else its words suggest
        return "provider_fault"
    if says(r"(prompt|input) is too long|context.?(length|window|overflow)|maximum context"):
        return "context_full"
    if says(r"^(402|429)\b|rate.?limit|quota|usage limit|extra usage|credit balance"):
        return "quota"
    if says(r"^401\b|authenticat|unauthori[sz]ed|api.?key|/login"):
        return "login_expired"
    if says(r"^404\b|model.{0,200}not.found|unknown (model|provider)"):
        return "unknown_model"
    if says(r"overloaded|server.error|api_error|unavailable|bad gateway|gateway time"):
        return "provider_fault"
    if says(r"connect|fetch failed|timed out"):
        return "model_unreachable"
    return "harness_failed"


def lifting_time(complaint: str, now: float) -> float | None:
    """When a limit lifts, if the provider's message says so, as in "Try again in ~40 min"."""
    if stamp := RESETS_AT.search(complaint):
        return float(stamp[1])
    if not (said := AGAIN_IN.search(complaint)):
        return None
    spans = re.findall(SPAN, said[1].lower())
    seconds = sum(float(number) * SECONDS[unit] for number, unit in spans)
    return now + seconds if seconds >= SHORTEST_LIMIT else None
