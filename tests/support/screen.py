"""A real X server, showing a Tk window that reports what is done to it.

The window fills the screen: a target that flips between red and green when it is clicked, a text
field that has the focus, and 13 px source code that F5 sets scrolling or stops.
"""

import asyncio
import json
import os
import secrets
import sys
from asyncio.subprocess import DEVNULL, PIPE
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

from tests.support.programs import program
from tests.support.waiting import until

TARGET = (0.8, 0.25)  # its centre, as fractions of the screen
TARGET_PIXELS = 60  # its side
RED, GREEN = (255, 0, 0), (0, 255, 0)


class Screen:
    """Give `environment` to the host. The rest is what the window has seen so far."""

    def __init__(self, display, size, server):
        self.display = display
        self.environment = {"DISPLAY": display}
        self.size = size
        self.server = server
        self.shown = False
        self.hits = 0  # left clicks on the target
        self.clicks = []  # (X's number for the button, x, y), anywhere; 4 to 7 are the wheel
        self.text = ""  # in the field
        self.keys = []  # X's names of those pressed, such as "Control_L" or "a"
        self.held = []  # keys and buttons that are down now

    async def follow(self, reports):
        async for line in reports:
            vars(self).update(json.loads(line))


@asynccontextmanager
async def _running(*command, **options):
    process = await asyncio.create_subprocess_exec(*command, stdout=PIPE, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


@asynccontextmanager
async def xvfb(width=1280, height=720):
    # Left to choose, Xvfb in a network namespace would take over the socket of a real :0.
    numbers = iter(lambda: 1000 + secrets.randbelow(50_000), None)
    display = next(f":{n}" for n in numbers if not Path(f"/tmp/.X11-unix/X{n}").exists())
    command = [program("Xvfb", "xvfb"), display, "-displayfd", "1", "-nolisten", "tcp", "-noreset"]
    async with AsyncExitStack() as stack:
        server = await stack.enter_async_context(
            _running(*command, "-screen", "0", f"{width}x{height}x24", stderr=DEVNULL)
        )
        assert await asyncio.wait_for(server.stdout.readline(), 60), "Xvfb did not start"
        screen = Screen(display, (width, height), server)
        environment = {"PATH": os.defpath, "LANG": "C.UTF-8", **screen.environment}
        window = await stack.enter_async_context(
            _running(
                *(sys.executable, "-m", __name__),
                env=environment,
                cwd=Path(__file__).parents[2],
                limit=2**24,
            )
        )
        stack.callback(asyncio.create_task(screen.follow(window.stdout)).cancel)
        await until("the window", lambda: screen.shown, 60)
        yield screen


class _Window:
    def __init__(self, tk):
        self.root = root = tk.Tk()
        root.overrideredirect(True)
        root.geometry(f"{root.winfo_screenwidth()}x{root.winfo_screenheight()}+0+0")
        self.source = tk.Text(root, font=("DejaVu Sans Mono", -13), wrap="none", takefocus=False)
        self.source.insert("end", Path(asyncio.base_events.__file__).read_text())
        self.source.bindtags((root,))  # so that a click leaves the focus in the field
        self.source.place(relwidth=1, relheight=1)
        self.target = tk.Frame(root, width=TARGET_PIXELS, height=TARGET_PIXELS, bg="#ff0000")
        self.target.place(relx=TARGET[0], rely=TARGET[1], anchor="center")
        self.typed = tk.StringVar()
        self.field = tk.Entry(root, textvariable=self.typed, font=("DejaVu Sans", -20))
        self.field.place(relx=0.6, rely=0.5, relwidth=0.35)
        self.seen = {"hits": 0, "clicks": [], "keys": []}
        self.held = {}
        self.scrolling = False

    def run(self):
        self.typed.trace_add("write", lambda *_: self.report())
        self.target.bind("<Button-1>", self.hit)
        self.root.bind("<ButtonPress>", self.click)
        self.root.bind("<KeyPress>", self.press)
        self.root.bind("<ButtonRelease>", lambda event: self.lift(-event.num))
        self.root.bind("<KeyRelease>", lambda event: self.lift(event.keycode))
        self.root.wait_visibility()
        self.field.focus_force()
        self.root.update()
        self.report()
        self.scroll()
        self.root.mainloop()

    def report(self):
        now = {"shown": True, "text": self.typed.get(), "held": list(self.held.values())}
        print(json.dumps(self.seen | now), flush=True)

    def hit(self, _event):
        self.seen["hits"] += 1
        self.target["bg"] = "#00ff00" if self.seen["hits"] % 2 else "#ff0000"

    def click(self, event):
        self.seen["clicks"].append((event.num, event.x_root, event.y_root))
        self.held[-event.num] = event.num
        self.report()

    def press(self, event):
        self.scrolling ^= event.keysym == "F5"
        self.seen["keys"].append(event.keysym)
        self.held[event.keycode] = event.keysym
        self.report()

    def lift(self, code):
        self.held.pop(code, None)
        self.report()

    def scroll(self):
        self.root.after(16, self.scroll)
        if self.scrolling:
            self.source.yview_scroll(3, "pixels")
            if self.source.yview()[1] == 1:
                self.source.yview_moveto(0)


if __name__ == "__main__":
    import tkinter

    _Window(tkinter).run()
