"""Turns voice notes into text, through an OpenAI-compatible API or with faster-whisper."""

import asyncio
import logging
import mimetypes
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import aiohttp
from pydantic import BaseModel, ValidationError

from gateway.intake.drafts import DraftError, Transcribe
from gateway.settings import VoiceSettings

log = logging.getLogger(__name__)

API_SECONDS = 120
LONGEST_RECORDING = 600  # seconds, for the local model
# Such APIs go by the file's extension, and know only the usual ones.
EXTENSIONS = {"audio/ogg": ".ogg", "audio/opus": ".ogg", "audio/webm": ".webm", "audio/wav": ".wav"}


def transcriber(settings: VoiceSettings) -> Transcribe:
    return partial(_ask_api, settings) if settings.url else _Local(settings).transcribe


class _Transcript(BaseModel):
    text: str


async def _ask_api(settings: VoiceSettings, recording: Path, media_type: str) -> str:
    media_type = media_type.partition(";")[0].strip()
    extension = EXTENSIONS.get(media_type) or mimetypes.guess_extension(media_type) or ".ogg"
    audio = await asyncio.to_thread(recording.read_bytes)
    form = aiohttp.FormData({"model": settings.model or "whisper-1"})
    form.add_field("file", audio, filename=f"voice{extension}")
    key = {"Authorization": f"Bearer {settings.key.get_secret_value()}"} if settings.key else {}
    timeout = aiohttp.ClientTimeout(total=API_SECONDS)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True, raise_for_status=True) as http,
            http.post(f"{settings.url}/audio/transcriptions", data=form, headers=key) as reply,
        ):
            return _Transcript.model_validate_json(await reply.read()).text
    except aiohttp.ClientResponseError as error:  # its body may quote the key
        raise DraftError("not_transcribed", f"[gateway.voice]: HTTP {error.status}") from None
    except (aiohttp.ClientError, TimeoutError, ValidationError) as error:
        raise DraftError("not_transcribed", f"[gateway.voice]: {type(error).__name__}") from None


class _Local:
    def __init__(self, settings: VoiceSettings) -> None:
        self._name = settings.model or "small"
        self._model: Any = None
        self._one_at_a_time = asyncio.Lock()

    async def transcribe(self, recording: Path, _media_type: str) -> str:
        if not find_spec("faster_whisper"):
            raise DraftError("no_transcriber")
        try:
            async with self._one_at_a_time:
                return await asyncio.to_thread(self._run_model, recording)
        except (OSError, ValueError, RuntimeError) as error:
            log.warning("faster-whisper failed: %s", error)
            raise DraftError("not_transcribed", f"faster-whisper: {type(error).__name__}") from None

    def _run_model(self, recording: Path) -> str:
        self._model = self._model or import_module("faster_whisper").WhisperModel(
            self._name, "cpu", compute_type="int8"
        )
        # Without the filter, Whisper makes up words for silence.
        segments, about = self._model.transcribe(str(recording), vad_filter=True)
        if about.duration > LONGEST_RECORDING:
            raise DraftError("voice_too_long", minutes=LONGEST_RECORDING // 60)
        return "".join(segment.text for segment in segments)
