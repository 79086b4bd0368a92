"""Registering a Feishu or Lark app by QR code, and checking its credentials and scopes."""

import asyncio
import io
from collections.abc import Mapping

import httpx
import segno
from pydantic import BaseModel

from channels.feishu.api import Api
from channels.feishu.errors import MissingScopeError
from channels.feishu.sdk import import_part
from channels.feishu.settings import FeishuSettings, Timing
from channels.network import unreachable
from channels.protocol import Finding, RejectedError, Setup, Surroundings, UnavailableError

FEISHU, LARK = "https://open.feishu.cn", "https://open.larksuite.com"
REGISTRATION_SECONDS = 900
NEEDED = {
    "im:message.p2p_msg:readonly": "direct messages do not arrive",
    "im:message.group_at_msg:readonly": "mentions in groups do not arrive",
    "im:message:send_as_bot": "the bot cannot answer",
    "im:message:readonly": "files and quoted messages cannot be read",
    "im:resource": "the bot cannot send files",
}
OPTIONAL = {
    "im:message.reactions:write_only": "messages get no receipt",
    "cardkit:card:write": "progress is edited instead of streamed",
    "im:message.group_msg": "each follow-up in a topic needs a mention",
}
# The broad scope `im:message` serves in place of these.
COVERED = ("im:message:send_as_bot", "im:message:readonly", "im:message.reactions:write_only")
ADDONS = {
    "preset": False,  # or the app gets the many scopes of Feishu's default template too
    "scopes": {"tenant": [*NEEDED, *OPTIONAL]},
    "events": {"items": {"tenant": ["im.message.receive_v1", "im.message.recalled_v1"]}},
    "callbacks": {"items": ["card.action.trigger"]},
}
GRANTED = 1


class Scope(BaseModel):
    scope_name: str
    grant_status: int
    scope_type: str = "tenant"


class Scopes(BaseModel):
    scopes: list[Scope] = []


async def check(settings: FeishuSettings, _: Surroundings) -> list[Finding]:
    api = Api(settings, Timing())
    try:
        await api.bot_id()
        return [Finding("ok", f"Feishu accepts the app {settings.app_id}."), *await _scopes(api)]
    finally:
        await api.close()


async def _scopes(api: Api) -> list[Finding]:
    try:
        listed = (await api.get(Scopes, "application/v6/scopes", {})).scopes
    except (MissingScopeError, RejectedError):
        return [Finding("note", "Feishu does not list the app's scopes, so they are unchecked.")]
    granted = {
        scope.scope_name
        for scope in listed
        if scope.grant_status == GRANTED and scope.scope_type == "tenant"
    }
    if "im:message" in granted:
        granted.update(COVERED)
    lacking = [
        Finding(
            "fail" if scope in NEEDED else "note",
            f"Without the scope {scope}, {loss}. "
            "Add it under Permissions & Scopes in the developer console, and publish a version.",
        )
        for scope, loss in (NEEDED | OPTIONAL).items()
        if scope not in granted
    ]
    return lacking or [Finding("ok", "The app has every scope.")]


async def register(given: Mapping[str, str], around: Surroundings) -> dict[str, str]:
    def show(code: Mapping[str, str]) -> None:
        picture = io.StringIO()
        segno.make_qr(code["url"], boost_error=False).terminal(picture, compact=True, border=2)
        around.announce(f"{picture.getvalue()}{code['url']}")

    # Any other `api_base` stands in for every host, and stays.
    base = given.get("api_base", FEISHU).rstrip("/")
    public = base in (FEISHU, LARK)
    hosts = {} if public else {"domain": base, "lark_domain": base}
    sdk = import_part("scene.registration")
    try:
        async with asyncio.timeout(REGISTRATION_SECONDS):
            app = await sdk.aregister_app(
                show, app_preset={"name": "Orcalink"}, addons=ADDONS, create_only=True, **hosts
            )
    except sdk.RegisterAppError as refusal:
        why = f"Feishu made no app ({refusal.code}). Try again, and confirm on your phone."
        raise UnavailableError(why) from None
    except (httpx.HTTPError, OSError, KeyError, ValueError) as failure:
        raise unreachable("Feishu", failure) from None
    if public:
        base = LARK if app.get("user_info", {}).get("tenant_brand") == "lark" else FEISHU
    return {"app_id": app["client_id"], "app_secret": app["client_secret"], "api_base": base}


SETUP = Setup(
    title="Feishu or Lark",
    steps=(
        "Scan the QR code with Feishu or Lark, or open the address below it, to create the app.\n"
        "For an app that you already have, start again with --set app_id=cli_…"
    ),
    questions={"app_id": "App ID", "app_secret": "App Secret"},
    check=check,
    register=register,
    if_silent=(
        "Under Events & Callbacks in the developer console, choose the long connection on both "
        "tabs, add im.message.receive_v1 and card.action.trigger, and publish a version."
    ),
)
