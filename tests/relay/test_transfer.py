import os
import stat

import pytest

from relay.errors import ErrorCode
from relay.files import Blobs
from relay.transfer import CHUNK, READ, WRITE, download, file_handlers, upload
from tests.relay.rig import fails

LIMIT = 100_000_000


async def put(blobs, *chunks, limit=LIMIT):
    async def stream():
        for chunk in chunks:
            yield chunk

    return (await blobs.put(stream(), limit)).digest


@pytest.fixture
def here(tmp_path):
    return Blobs(tmp_path / "here")


@pytest.fixture
def there(tmp_path, host):
    blobs = Blobs(tmp_path / "there")
    host.handlers.update(file_handlers(blobs, LIMIT))
    return blobs


@pytest.fixture
async def link(gateway, host):
    return await gateway.link(host)


@pytest.mark.parametrize("size", [0, 1, CHUNK, LIMIT])
async def test_a_file_goes_there_and_back(link, here, there, size):
    content = os.urandom(size)
    digest = await put(here, content)
    await upload(link, here, digest)
    here.path(digest).unlink()
    assert (await download(link, here, digest, LIMIT)).size == size
    for blobs in (here, there):
        assert blobs.path(digest).read_bytes() == content
        assert stat.S_IMODE(blobs.path(digest).stat().st_mode) == 0o600
        blobs.path(digest).unlink()


@pytest.mark.parametrize("name", [WRITE, READ])
async def test_a_transfer_resumes_on_a_new_link(gateway, host, link, here, there, name):
    source, sink = (here, there) if name == WRITE else (there, here)
    content, moved, serve = os.urandom(10 * CHUNK), [], host.handlers[name]
    digest = await put(source, content)

    async def drop_half_way(link, body):
        reply = await serve(link, body)
        moved.append(len(body) + len(reply))
        if len(moved) == 6:
            link.close()
        return reply

    def transfer(link):
        return upload(link, here, digest) if name == WRITE else download(link, here, digest, LIMIT)

    host.handlers[name] = drop_half_way
    with fails(ErrorCode.CLOSED):
        await transfer(link)
    assert not sink.path(digest).exists()
    await transfer(await gateway.link(host))
    assert sink.path(digest).read_bytes() == content
    assert sum(moved) < 12 * CHUNK


async def test_a_file_that_fails_its_hash_is_not_kept(link, here, there):
    mine, theirs = await put(here, b"mine"), await put(there, b"theirs")
    here.path(mine).write_bytes(b"evil")
    there.path(theirs).write_bytes(b"evil")
    with fails(ErrorCode.BAD_REQUEST, "damaged"):
        await upload(link, here, mine)
    with fails(ErrorCode.BAD_REQUEST, "damaged"):
        await download(link, here, theirs, LIMIT)
    assert not there.path(mine).exists()
    assert not here.path(theirs).exists()


async def test_missing_and_malformed_are_typed_errors(link, here, there):
    with fails(ErrorCode.NOT_FOUND):
        await upload(link, here, "0" * 64)
    with fails(ErrorCode.NOT_FOUND):
        await download(link, here, "0" * 64, LIMIT)
    with fails(ErrorCode.BAD_REQUEST):
        await download(link, here, "../key.pem", LIMIT)
    with fails(ErrorCode.BAD_REQUEST):
        await link.invoke(WRITE, b"short")


async def test_a_file_past_the_limit_is_refused_and_leaves_nothing(host, link, here, there):
    host.handlers.update(file_handlers(there, limit=3))
    with fails(ErrorCode.TOO_LARGE):
        await put(here, b"ab", b"cd", limit=3)
    assert here.used() == 0
    with fails(ErrorCode.TOO_LARGE):
        await upload(link, here, await put(here, b"four"))
    assert there.used() == 0
    with fails(ErrorCode.TOO_LARGE):
        await download(link, here, await put(there, b"five!"), 3)


async def test_a_full_store_gives_up_only_stale_files(host, link, here, there):
    host.handlers.update(file_handlers(there, LIMIT, quota=15_000))
    old, new = await put(there, b"o" * 10_000), await put(here, b"n" * 10_000)
    with fails(ErrorCode.TOO_LARGE, "full"):
        await upload(link, here, new)
    os.utime(there.path(old), (0, 0))
    await upload(link, here, new)
    assert not there.path(old).exists()


async def test_pruning_spares_fresh_and_kept_files(here):
    stale, kept, fresh = [await put(here, content) for content in (b"1", b"2", b"3")]
    for digest in (stale, kept):
        os.utime(here.path(digest), (0, 0))
    here.prune(3600, keep={kept})
    assert [here.path(each).exists() for each in (stale, kept, fresh)] == [False, True, True]
