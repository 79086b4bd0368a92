"""Turns voice notes into text."""

from pathlib import Path

from gateway.drafts import DraftError, Transcribe


def transcriber() -> Transcribe:
    async def refuse(_recording: Path, _media_type: str) -> str:
        raise DraftError("no_transcriber")

    return refuse
