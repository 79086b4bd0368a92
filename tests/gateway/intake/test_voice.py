import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from gateway.intake.drafts import DraftError
from gateway.intake.voice import transcriber
from gateway.settings import VoiceSettings


@pytest.fixture
async def hear(tmp_path):
    async def transcriptions(request):
        form = await request.post()
        if request.headers["Authorization"] != "Bearer right":
            return web.json_response({"error": request.headers["Authorization"]}, status=401)
        with form["file"].file as file:
            return web.json_response(
                {"text": f"{form['model']} {form['file'].filename} {file.read()}"}
            )

    app = web.Application()
    app.router.add_post("/v1/audio/transcriptions", transcriptions)
    (recording := tmp_path / "recording").write_bytes(b"sound")
    async with Server(app) as server:
        url = str(server.make_url("/v1/"))
        yield lambda key: transcriber(VoiceSettings(url=url, key=key))(
            recording, "audio/ogg; codecs=opus"
        )


async def test_an_openai_compatible_endpoint_gets_the_recording_under_a_name_it_knows(hear):
    assert await hear("right") == "whisper-1 voice.ogg b'sound'"


async def test_a_refused_key_is_named_without_being_shown(hear):
    with pytest.raises(DraftError) as raised:
        await hear("wrong-key")
    assert raised.value.problem.detail == "[gateway.voice]: HTTP 401"
