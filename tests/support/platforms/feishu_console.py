"""Feishu's registration of an app by QR code, and the scopes that the app is granted."""

import base64
import gzip
import json

from aiohttp import web
from yarl import URL

SCOPES = (
    *("im:message.p2p_msg:readonly", "im:message.group_at_msg:readonly", "im:message.group_msg"),
    *("im:message:send_as_bot", "im:message:readonly", "im:message.reactions:write_only"),
    *("im:resource", "cardkit:card:write"),
)


class Console:
    def __init__(self, platform, app_id):
        self._platform, self._app_id = platform, app_id
        self._outcome = {"error": "authorization_pending"}
        self.unasked = []  # scopes that the default template adds

    def scan(self, address):
        """Confirm on the phone. The app gets what the QR code asks for, which is returned."""
        packed = base64.urlsafe_b64decode(URL(address).query["addons"] + "==")
        addons = json.loads(gzip.decompress(packed))
        self._platform.withheld = set(SCOPES) - set(addons["scopes"]["tenant"])
        self.unasked = ["contact:contact.base:readonly"] if addons.get("preset", True) else []
        self._outcome = {"client_id": self._app_id, "client_secret": self._platform.secret}
        return addons

    def decline(self):
        self._outcome = {"error": "access_denied"}

    async def register(self, request):
        address = f"{self._platform.url}/page/launcher?user_code=AB12-CD34"
        answers = {
            "init": {"supported_auth_methods": ["client_secret"]},
            "begin": {"device_code": "d1", "verification_uri_complete": address, "interval": 0.05},
            "poll": self._outcome,
        }
        return web.json_response(answers[(await request.post())["action"]])

    async def scopes(self, request):
        status = {name: 2 if name in self._platform.withheld else 1 for name in SCOPES}
        listed = [{"scope_name": name, "grant_status": status[name]} for name in SCOPES]
        return {"data": {"scopes": [each | {"scope_type": "tenant"} for each in listed]}}
