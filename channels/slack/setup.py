"""Making a Slack app from the manifest, and checking its tokens and scopes."""

import json
from urllib.parse import quote

from channels.protocol import ChannelError, Finding, Setup, Surroundings
from channels.slack.api import Api, manifest
from channels.slack.settings import SlackSettings, Timing

STEPS = """\
1. Open this link, which holds the app's manifest, and create the app in your workspace:

https://api.slack.com/apps?new_app=1&manifest_json={manifest}

2. Under OAuth & Permissions, install the app and copy the Bot User OAuth Token.
3. Under Basic Information, generate an App-Level Token with the scope connections:write."""


async def check(settings: SlackSettings, _: Surroundings) -> list[Finding]:
    api = Api(settings, Timing())
    return [await _bot_token(api), await _app_token(api)]


async def _bot_token(api: Api) -> Finding:
    try:
        _, lacking = await api.identify()
    except ChannelError as failure:
        return Finding("fail", str(failure))
    return Finding("fail", lacking) if lacking else Finding("ok", "Slack accepts `bot_token`.")


async def _app_token(api: Api) -> Finding:
    try:
        await api.socket_url()  # never opened: a second socket would take some of the events
    except ChannelError as failure:
        return Finding("fail", str(failure))
    return Finding("ok", "Slack accepts `app_token`.")


SETUP = Setup(
    title="Slack",
    steps=STEPS.format(manifest=quote(json.dumps(manifest(), separators=(",", ":")), safe="")),
    questions={"bot_token": "Bot User OAuth Token", "app_token": "App-Level Token"},
    check=check,
)
