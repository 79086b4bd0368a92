import pytest
from Xlib import XK, X
from Xlib.display import Display

from host_agent.api import desktop as api
from tests.host_agent.features.desktop.desk import click, press
from tests.support.waiting import until

pytestmark = pytest.mark.slow
MIXED = "Hello, <World> ~É ß é € 你好，世界！远程桌面输入测试一二三四五六七八九十 🙂🐋 你好"


@pytest.fixture
def display(screen):
    display = Display(screen.display)
    yield display
    display.close()


async def test_any_script_is_typed_exactly_and_the_keymap_is_given_back(desk, screen, display):
    before = [row[0] for row in display.get_keyboard_mapping(8, 248)]
    await desk.send(await desk.open(), api.Type(text=MIXED + "\x07\r\n"))
    await until("the last key", lambda: "Return" in screen.keys)
    assert screen.text == MIXED
    await desk.order(api.StopViewing)
    assert [row[0] for row in display.get_keyboard_mapping(8, 248)] == before
    assert screen.keys.count("Return") == 1


async def test_caps_lock_and_held_modifiers_do_not_change_text(desk, screen, display):
    for kind in (X.KeyPress, X.KeyRelease):
        display.xtest_fake_input(kind, display.keysym_to_keycode(XK.XK_Caps_Lock))
    display.sync()
    await desk.send(await desk.open(), api.Key(key="Shift", down=True), api.Type(text="aB1é\n"))
    await until("the text", lambda: "Return" in screen.keys and screen.held == ["Shift_L"])
    assert screen.text == "aB1é"
    assert display.screen().root.query_pointer().mask & X.LockMask


async def test_clicks_wheel_and_shortcuts_arrive_in_order(desk, screen):
    await desk.send(
        await desk.open(),
        *click(),
        *click((1, 1), "right"),
        api.Wheel(x=0.25, y=0.5, dy=2),
        api.Wheel(x=0, y=0, dy=-1),
        api.Type(text="bcd"),
        *press("Backspace"),
        *press("Control", "a"),  # Tk's way to the start of the line
        *press("A"),
        *press("ArrowLeft"),
    )
    await until("the last key", lambda: "Left" in screen.keys)
    assert screen.clicks == [[1, 640, 150], [3, 799, 599], [5, 200, 300], [5, 200, 300], [4, 0, 0]]
    assert (screen.hits, screen.text) == (1, "Abc")


async def test_a_viewer_that_falls_silent_holds_nothing_down(desk, screen, monkeypatch):
    viewing = await desk.open()
    await desk.send(viewing, api.Key(key="Control", down=True))
    await until("the key", lambda: screen.keys == ["Control_L"])
    monkeypatch.setattr("host_agent.features.desktop.limits.SILENT_SECONDS", 0)
    await until("its release", lambda: not screen.held)
    assert not (await desk.frame(viewing)).ended
    monkeypatch.setattr("host_agent.features.desktop.limits.GONE_SECONDS", 0)
    assert (await desk.ending()).why == "silent"


async def test_too_much_waiting_text_is_refused(desk):
    longest = api.Type(text="a" * api.LONGEST_TEXT)
    replies = await desk.send(await desk.open(), longest, longest)
    assert replies.messages == (api.Refused(why="busy"),)


async def test_leaving_waits_for_the_text_and_takes_no_more(desk, screen):
    text = "0123456789" * 20
    late = api.Type(text="late")
    await desk.send(await desk.open(), api.Type(text=text), api.Signal(type="leave"), late)
    assert (await desk.ending()).why == "left"
    await until("the text", lambda: len(screen.text) >= len(text))
    assert screen.text == text


async def test_input_that_is_sent_again_is_carried_out_once(desk, screen):
    viewing = await desk.open()
    a, b, c = (api.Type(text=text, number=number) for number, text in enumerate("abc", 1))
    await desk.send(viewing, a, b)
    await desk.send(viewing, a, b, c)
    await until("the last", lambda: screen.text.endswith("c"))
    assert screen.text == "abc"


async def test_enter_after_a_refused_paste_does_not_run_half_a_line(desk):
    half = api.Type(text="a" * 1500)
    replies = await desk.send(await desk.open(), half, half, *press("Enter"))
    assert replies.messages == (api.Refused(why="busy"),) * 3
