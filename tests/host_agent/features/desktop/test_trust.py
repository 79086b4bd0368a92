import asyncio
import io
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from PIL import Image

from host_agent.api import desktop as api
from host_agent.errors import ProblemError
from host_agent.features.desktop.display_thread import DisplayThread
from host_agent.features.desktop.peer import HIDDEN
from tests.host_agent.features.desktop.desk import Desk, Viewer, click, connected, press, target_is
from tests.support.screen import RED
from tests.support.waiting import until

pytestmark = pytest.mark.slow
ORDERS = [
    (api.OpenViewing, {}),
    (api.TakeScreenshot, {}),
    (api.StopViewing, {}),
    (api.SayDone, {"request": "r"}),
]
PING = api.Signal(type="ping")


async def test_the_desktop_is_off_unless_the_file_says_otherwise(idle_desk):
    async with idle_desk.running():
        for order, fields in ORDERS:
            assert await idle_desk.refusal(order, **fields) == "desktop_off"


async def test_only_the_owner_and_those_named_get_the_screen(idle_desk, screen):
    async with idle_desk.showing(screen.environment, desktop_people=" Bo ") as desk:
        for order, fields in ORDERS:
            assert await desk.refusal(order, person="cy", **fields) == "desktop_not_yours"
        adas, bos = await desk.open(), await desk.open(person="bo")
        await desk.send(adas, PING)
        assert (await desk.order(api.StopViewing, person="bo", viewing=adas)).count == 0
        assert (await desk.order(api.StopViewing, person="bo")).count == 1
        assert (await desk.frame(bos)).ended == "stopped"
        assert (await desk.frame(adas)).jpeg
        assert await desk.frame("invented") == api.Frame(ended="host_stopped")

        await desk.open(person="bo")
        assert (await desk.order(api.StopViewing)).count == 2


async def test_view_mode_shows_the_screen_and_refuses_input(idle_desk, screen):
    async with idle_desk.showing(screen.environment, desktop="view") as desk:
        viewing = await desk.open()
        assert not (await desk.frame(viewing)).status.control
        sent = [*click(), *press("a"), api.Type(text="b"), api.Wheel(x=0, y=0, dy=1)]
        assert (await desk.send(viewing, *sent)).messages == (api.Refused(why="view_only"),) * 6
    async with idle_desk.showing(screen.environment) as desk:
        await desk.send(await desk.open(), *press("z"))
        await until("later input", lambda: screen.keys)
    assert (screen.keys, screen.clicks) == (["z"], [])


async def test_stop_lets_go_cuts_typing_short_and_is_journalled(desk, screen):
    viewing = await desk.open(session="chat")
    held = [api.Key(key="Escape", down=True), api.Button(x=0.1, y=0.1, down=True)]
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 1500)))
    await desk.send(viewing, *held, api.Type(text=text))
    await until("typing", lambda: screen.text and "Escape" in screen.held and 1 in screen.held)

    await desk.order(api.StopViewing, viewing=viewing)

    await until("the release", lambda: not screen.held)
    assert len(screen.text) < len(text)
    assert await desk.send(viewing, *click()) == api.Replies(ended="stopped")
    began = api.WatchingBegan(viewing=viewing, person="ada", control=True)
    assert await desk.journalled(api.WatchingBegan) == [began]
    (ended,) = await desk.journalled(api.WatchingEnded)
    assert (ended.why, ended.by, desk.entries[-1].session) == ("stopped", "ada", "chat")


@pytest.mark.parametrize(
    ("limit", "signal", "why"),
    [
        ("desktop_idle_minutes", "ping", "idle"),
        ("desktop_idle_minutes", "release", "idle"),  # as on every reconnection
        ("desktop_total_minutes", "active", "time_limit"),
    ],
)
async def test_a_limit_ends_a_viewer_that_is_still_there(idle_desk, screen, limit, signal, why):
    async with idle_desk.showing(screen.environment, **{limit: 0.005}) as desk:
        viewing = await desk.open()
        async with asyncio.timeout(20):
            while not (await desk.send(viewing, api.Signal(type=signal))).ended:
                await desk.frame(viewing)
        assert (await desk.ending()).why == why


async def test_stop_lets_go_without_waiting_for_a_connection_being_made(desk, screen, monkeypatch):
    answering, answered = asyncio.Event(), asyncio.Event()

    async def answer(_peer, _offer):
        answering.set()
        await answered.wait()
        return "late"

    monkeypatch.setattr("host_agent.features.desktop.peer.Peer.answer", answer)
    monkeypatch.setattr("host_agent.features.desktop.limits.SILENT_SECONDS", 600)
    viewing = await desk.open()
    connecting = asyncio.create_task(desk.invoke(api.Connect(viewing=viewing, sdp="")))
    await answering.wait()
    await desk.send(viewing, api.Key(key="Control", down=True))
    await until("the key", lambda: screen.held)
    stopping = asyncio.create_task(desk.order(api.StopViewing))
    try:
        await until("its release", lambda: not screen.held)
    finally:
        answered.set()
    await stopping
    assert await connecting == api.Answer(ended="stopped")


async def offer_of(*extra_kinds):
    """Of a viewer that then goes away."""
    connection = Viewer("H264").connection
    for kind in extra_kinds:
        connection.addTransceiver(kind, "sendonly")
    await connection.setLocalDescription(await connection.createOffer())
    offer = connection.localDescription.sdp
    await connection.close()
    return offer


@pytest.mark.parametrize("kind", ["audio", "video"])
async def test_a_viewer_cannot_send_media_to_the_workstation(desk, kind):
    asked = api.Connect(viewing=await desk.open(), sdp=await offer_of(kind))
    assert await desk.invoke(asked) == api.Answer()


def test_only_a_candidates_address_is_searched_for_a_hidden_name():
    """Searching all of a long line can take seconds, while the workstation serves nobody."""
    kept = "a=candidate:1 1 udp 1 127.0.0.1 9 typ host" + " a.local" * 12_000 + "\r\n"
    assert HIDDEN.sub("", kept + "a=candidate:2 1 udp 1 a.local 9 typ host\r\n") == kept


async def test_an_ended_viewing_leaves_no_task_or_thread(desk):
    before, viewing = asyncio.all_tasks(), await desk.open()
    assert (await desk.invoke(api.Connect(viewing=viewing, sdp=await offer_of()))).sdp
    assert (await desk.frame(viewing)).jpeg
    async with connected(desk, viewing) as viewer:
        await until("the picture", lambda: viewer.frames)
        await desk.order(api.StopViewing)
    await until("its tasks to end", lambda: asyncio.all_tasks() <= before)
    await until("its threads to end", lambda: "desktop_" not in repr(threading.enumerate()))


async def test_nothing_is_asked_of_a_display_after_it_is_closed():
    """A capture would open it again."""
    thread, closing, closed = DisplayThread(), threading.Event(), threading.Event()

    class Display:
        def close(self):
            closing.set()
            closed.wait(30)

    async def hold():
        async with thread.holding(Display):
            pass

    holding = asyncio.create_task(hold())
    await until("the close", closing.is_set)
    asyncio.get_running_loop().call_soon(closed.set)
    with pytest.raises(ProblemError):
        await thread.run(int)
    await holding


async def test_a_viewing_that_a_crash_cut_off_is_ended_at_the_next_start(desk, tmp_path):
    await desk.send(await desk.open(), PING)
    (tmp_path / "after").mkdir()
    after = Desk(tmp_path / "after")
    shutil.copytree(desk.data, after.data, ignore=lambda _, names: names)
    with (
        closing(sqlite3.connect(desk.data / "host.db")) as live,
        closing(sqlite3.connect(after.data / "host.db")) as copy,
    ):
        live.backup(copy)
    for _ in range(2):
        async with after.running():
            assert [e.why for e in await after.journalled(api.WatchingEnded)] == ["host_stopped"]


async def test_viewings_are_bounded(desk):
    lapsed = await desk.open()
    for viewing in [await desk.open() for _ in range(8)]:
        assert not (await desk.send(viewing, PING)).ended
    assert (await desk.send(lapsed, PING)).ended == "unused"
    assert await desk.refusal(api.OpenViewing) == "desktop_crowded"


async def test_a_screenshot_is_a_png_of_the_screen(desk, screen):
    image = Image.open(io.BytesIO(desk.download((await desk.order(api.TakeScreenshot)).file)))
    assert (image.format, image.size) == ("PNG", screen.size)
    assert target_is(image, RED)
    assert await desk.refusal(api.TakeScreenshot, monitor=1) == "desktop_no_monitor"


@pytest.mark.parametrize(
    ("environment", "code"),
    [
        ({}, "desktop_no_display"),
        ({"DISPLAY": "nonsense", "WAYLAND_DISPLAY": "wayland-0"}, "desktop_wayland"),
        ({"DISPLAY": "nonsense"}, "desktop_unreadable"),
    ],
)
async def test_a_screen_out_of_reach_is_refused_by_its_cause(idle_desk, environment, code):
    async with idle_desk.showing(environment) as desk:
        assert await desk.refusal(api.OpenViewing) == code
        assert await desk.refusal(api.TakeScreenshot) == code


async def test_a_missing_extra_is_named(desk, monkeypatch):
    monkeypatch.delitem(sys.modules, "host_agent.features.desktop.peer", raising=False)
    monkeypatch.setitem(sys.modules, "aiortc", None)
    assert await desk.refusal(api.OpenViewing) == "desktop_needs_extra"


def test_the_extra_is_not_imported_at_start():
    script = "import sys, host_agent.agent; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "host_agent.features.desktop.service" in loaded
    assert not {"aiortc", "av", "mss", "numpy", "Xlib"} & set(loaded)
