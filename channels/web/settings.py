"""The web chat's settings, and the addresses that follow from them."""

from pydantic import BaseModel, ConfigDict, field_validator
from yarl import URL

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_EVERYWHERE = ("0.0.0.0", "::")


class WebSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    listen: str = "127.0.0.1:8741"
    public_url: str = ""

    @field_validator("listen")
    @classmethod
    def _is_host_and_port(cls, listen: str) -> str:
        url = _parse(f"http://{listen}")
        if not (url.host and url.explicit_port and url.path_qs == "/"):
            raise ValueError('write a host and a port, such as "127.0.0.1:8741"')
        return listen

    @field_validator("public_url")
    @classmethod
    def _is_web_address(cls, address: str) -> str:
        url = _parse(address)
        if address and not (url.scheme in ("http", "https") and url.host):
            raise ValueError('write a whole address, such as "https://chat.example.com"')
        return address

    @property
    def bound(self) -> URL:
        return URL(f"http://{self.listen}")

    @property
    def addresses(self) -> tuple[URL, ...]:
        """Everywhere that a browser may open the page. Links use the first."""
        bound = self.bound
        public = [URL(self.public_url)] if self.public_url else []
        own = [] if bound.host in _EVERYWHERE else [bound]
        aliases = _LOOPBACK if bound.host in _LOOPBACK + _EVERYWHERE else ()
        return (*public, *own, *(bound.with_host(host) for host in aliases))

    def link(self, secret: str) -> str:
        """Browsers send a fragment to no server, so no proxy's log or preview sees the secret."""
        page = self.addresses[0]
        return str(page.with_path(page.path.rstrip("/") + "/").with_fragment(f"login={secret}"))


def _parse(address: str) -> URL:
    try:
        return URL(address)
    except ValueError:
        return URL()
