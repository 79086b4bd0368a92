"""Why a call to a model failed, where all that is known is the provider's message."""

import re
from functools import partial


def cause_of(complaint: str) -> str:
    says = partial(re.search, string=complaint, flags=re.IGNORECASE)
    if says(r"(prompt|input) is too long|context.?(length|window|overflow)|maximum context"):
        return "context_full"
    if says(r"^(402|429)\b|rate.?limit|quota|usage limit|credit balance"):
        return "quota"
    if says(r"^401\b|authenticat|unauthori[sz]ed|api.?key|/login"):
        return "login_expired"
    if says(r"^404\b|model.{0,200}not.found|unknown (model|provider)"):
        return "unknown_model"
    if says(r"^5\d\d\b|overloaded|server error|connect|fetch failed|timed out"):
        return "model_unreachable"
    return "harness_failed"
