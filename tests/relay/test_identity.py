import errno
import time

import pytest
from cryptography import x509

from relay.errors import LinkError
from relay.identity import LIFE, Identity
from relay.tls import Tunnel

DAY = 24 * 3600


class Clock:
    def __init__(self, days_ago):
        self.days_ago = days_ago

    def __call__(self):
        return time.time() - self.days_ago * DAY


def days_left(path):
    expiry = x509.load_pem_x509_certificate(path.read_bytes()).not_valid_after_utc
    return round((expiry.timestamp() - time.time()) / DAY)


@pytest.mark.parametrize(("age", "left"), [(0, 365), (150, 215), (200, 365), (4000, 365)])
def test_a_start_renews_a_certificate_past_half_its_life_and_keeps_the_id(tmp_path, age, left):
    path = tmp_path / "identity.pem"
    before = Identity.load_or_create(path, Clock(age)).peer
    assert days_left(path) == LIFE.days - age

    after = Identity.load_or_create(path).peer

    assert (days_left(path), after.id) == (left, before.id)
    assert after.certificate in path.read_text() and path.stat().st_mode & 0o777 == 0o600


def test_an_expired_certificate_is_refused(tmp_path):
    host = Identity.load_or_create(tmp_path / "host.pem", Clock(400))
    gateway = Identity.load_or_create(tmp_path / "gateway.pem")
    client, server = Tunnel.client(host, gateway.peer.id), Tunnel.server(gateway, host.peer)
    client.decrypt(b"")
    server.decrypt(client.unsent())
    client.decrypt(server.unsent())
    with pytest.raises(LinkError, match="CERTIFICATE_VERIFY_FAILED"):
        server.decrypt(client.unsent())


@pytest.mark.parametrize("restarted", [True, False], ids=["switched off", "left running"])
async def test_a_workstation_links_after_its_certificate_s_date(rig, restarted):
    gateway = await rig.gateway()
    host = await rig.paired(gateway)
    path, clock = host.identity.path, Clock(400)
    # A certificate of the same key, as it would have been issued 400 days ago.
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("relay.identity.RENEW_WITH", 100 * LIFE)
        host.identity = Identity.load_or_create(path, clock)
    assert days_left(path) < 0

    clock.days_ago = 0
    if restarted:
        host.identity = Identity.load_or_create(path)
    link = await rig.start(host).link(gateway)

    assert await link.invoke("echo", b"back") == b"back"
    assert days_left(path) == LIFE.days


def test_a_full_disk_leaves_a_certificate_that_is_still_good_in_use(tmp_path, monkeypatch, caplog):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    old = Identity.load_or_create(tmp_path / "identity.pem", Clock(200))
    monkeypatch.setattr("relay.identity.write_private", full)
    assert Identity.load_or_create(tmp_path / "identity.pem").peer == old.peer
    assert "No space left" in caplog.text
