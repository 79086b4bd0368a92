"""Why a call to a model failed, where all that is known is the provider's message."""

import re


def cause_of(complaint: str) -> str:
    def says(pattern: str) -> bool:
        return re.search(pattern, complaint, re.IGNORECASE) is not None

    if says(r"(prompt|input) is too long|context.?(length|window|overflow)|maximum context"):
        return "context_full"
    if says(r"\b(402|429)\b|rate.?limit|quota|usage limit|credit balance"):
        return "quota"
    if says(r"\b401\b|authenticat|unauthori[sz]ed|api.?key|/login"):
        return "login_expired"
    if says(r"\b404\b|model.{0,200}not.found|unknown (model|provider)"):
        return "unknown_model"
    if says(r"\b5\d\d\b|overloaded|server error|connect|fetch failed|timed out"):
        return "model_unreachable"
    return "harness_failed"
