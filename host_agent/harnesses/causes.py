"""Why a call to a model failed, as the code of a problem."""

import re
from functools import partial

STATUS_5XX = r"(^|\b(error|status|code|http)\W{1,3})5\d\d\b(?![,.]\d)"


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
    if says(r"^(402|429)\b|rate.?limit|quota|usage limit|credit balance"):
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
