"""The STUN and TURN servers for one connection. Pure."""

import base64
import hmac

from gateway.settings import IceSettings
from host_agent.api.desktop import IceServer

CREDENTIAL_SECONDS = 120  # for joining: coturn lets a connection that has begun go on


def ice_servers(settings: IceSettings, user: str, now: float) -> tuple[IceServer, ...]:
    """The credentials are those of coturn's REST scheme (`use-auth-secret`)."""
    servers = [IceServer(urls=settings.stun_urls)] if settings.stun_urls else []
    if settings.turn_secret:
        username = f"{int(now) + CREDENTIAL_SECONDS}:{user}"
        key = settings.turn_secret.get_secret_value().encode()
        credential = base64.b64encode(hmac.digest(key, username.encode(), "sha1")).decode()
        servers.append(IceServer(urls=settings.turn_urls, username=username, credential=credential))
    return tuple(servers)
