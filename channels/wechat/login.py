"""Logging in by a QR code in the terminal, and keeping the result."""

import asyncio
import io
import os
import re
import threading
import unicodedata
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

import segno
from pydantic import BaseModel

from cards.wording import LANGUAGES, Words
from channels.protocol import Surroundings, UnavailableError
from channels.wechat.api import Api
from channels.wechat.wire import QrCode, QrStatus

CODES = 3  # shown in one round
SPENT = ("expired", "verify_code_blocked", "binded_redirect")


class SavedLogin(BaseModel):
    token: str
    base: str
    replaces: str  # the fingerprint of the settings' token: a new one there takes over again


class Login:
    def __init__(self, configured: Api, surroundings: Surroundings) -> None:
        self._configured = configured
        self._surroundings = surroundings
        self._file = surroundings.folder / "login.json"

    def current(self) -> Api:
        """The login in use. Its token is empty if there is none yet."""
        with suppress(FileNotFoundError, ValueError):
            kept = SavedLogin.model_validate_json(self._file.read_bytes())
            if kept.replaces == self._configured.fingerprint:
                return replace(self._configured, base=kept.base, token=kept.token)
        return self._configured

    async def renew(self) -> bool:
        """For a running gateway: a `scan`, and then advice on what is left to do."""
        if (user := await self.scan()) is None:
            self._say("wechat.not_scanned")
            return False
        key = "wechat.logged_in" if user in self._surroundings.users else "wechat.add_account"
        self._say(key, account=f"{self._surroundings.name}:{user}")
        return True

    async def scan(self) -> str | None:
        """Shows a round of codes. Returns the id of whoever scanned one."""
        api = replace(self._configured, token="")
        for _ in range(CODES):
            code = await api.post("get_bot_qrcode?bot_type=3", {"local_token_list": []}, QrCode)
            self._show(code.qrcode_img_content)
            with suppress(TimeoutError):
                async with asyncio.timeout(api.timing.login_code):
                    status = await self._follow(api, code.qrcode)
                if status.bot_token:
                    self._keep(status)
                    return status.ilink_user_id
            self._say("wechat.code_spent")
        return None

    async def _follow(self, api: Api, code: str) -> QrStatus:
        query = {"qrcode": code}
        while True:
            status = QrStatus()
            with suppress(UnavailableError):  # this long poll may well end in a timeout
                status = await api.get("get_qrcode_status", query, QrStatus)
            if status.status in ("confirmed", *SPENT):
                return status
            if status.status == "need_verifycode":
                query["verify_code"] = await self._number(again="verify_code" in query)
            elif status.status == "scaned":
                query.pop("verify_code", None)
            elif status.redirect_host:
                api = replace(api, base=f"{urlsplit(api.base).scheme}://{status.redirect_host}")
            await asyncio.sleep(api.timing.login_step)

    async def _number(self, *, again: bool) -> str:
        """The number that the phone shows. A service has no keyboard, so a file does as well."""
        file = self._surroundings.folder / "number"
        file.write_bytes(b"")
        if again:
            self._say("wechat.wrong_number")
        self._say("wechat.type_number", file=file)
        if os.isatty(0):  # a read cannot be cancelled, and must not hold up the exit
            threading.Thread(target=_copy_typed_line, args=(file,), daemon=True).start()
        while True:
            await asyncio.sleep(self._configured.timing.login_step)
            if typed := file.read_text("utf-8", "ignore"):
                return re.sub(r"\D", "", unicodedata.normalize("NFKC", typed))

    def _show(self, address: str) -> None:
        picture = io.StringIO()
        segno.make_qr(address).terminal(picture, compact=True, border=2)
        self._say("wechat.scan", name=self._surroundings.name)
        self._surroundings.announce(f"{picture.getvalue()}{address}")

    def _keep(self, status: QrStatus) -> None:
        base = status.baseurl or self._configured.base
        kept = SavedLogin(token=status.bot_token, base=base, replaces=self._configured.fingerprint)
        draft = self._file.with_suffix(".new")
        draft.touch(0o600)
        draft.write_text(kept.model_dump_json(), "utf-8")
        draft.replace(self._file)

    def _say(self, key: str, **values: object) -> None:
        for language in LANGUAGES:
            self._surroundings.announce(Words(language)(key, **values))


def _copy_typed_line(file: Path) -> None:
    file.write_bytes(os.read(0, 256))
