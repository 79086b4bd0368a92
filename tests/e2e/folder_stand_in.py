"""The person's side of the example channel in docs/internals/extending.md."""

import json
import time
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory

from channels.protocol import Address
from tests.support.platforms.base import File, Platform, Said, Shown, features


class Folder(Platform):
    kind, user = "folder", "ada"
    lacks = features(
        "redelivery, groups, threads, history, quotes, message edits, recalls, receipts, voice, "
        "transcripts, idempotent sends, throttling, deafness, outages, rejections, servers, "
        "buttons, edits, deletes, dialogs, follows_threads, live progress"
    )

    async def start(self):
        self._scratch = TemporaryDirectory()
        self.path = Path(self._scratch.name)
        return self

    async def stop(self):
        self._scratch.cleanup()

    def settings(self):
        return {"path": str(self.path)}

    def channel(self, folder):
        kind = entry_points(group="orcalink.channels")[self.kind].load()
        return kind.create(kind.settings(**self.settings()), None)

    async def say(self, text="", *, files=()):
        name = str(time.time_ns())
        paths = [self.path / f"{name}-{number}" / file.name for number, file in enumerate(files)]
        for path, file in zip(paths, files, strict=True):
            path.parent.mkdir()
            path.write_bytes(file.data)
        draft = self.path / name
        draft.write_text(json.dumps({"user": self.user, "text": text, "files": [*map(str, paths)]}))
        draft.rename(self.path / "in" / f"{name}.json")
        return Said(name, Address(self.user))

    def unacknowledged(self):
        return len([*self.path.glob("in/*.json")])

    def showing(self, *args, **kwargs):
        self.shown = [*map(shown_in, sorted(self.path.glob("out/*/*/*")))]
        return super().showing(*args, **kwargs)


def shown_in(file):
    shown = Shown(file.parent.name, Address(file.parent.parent.name))
    if file.name == "card.txt":
        shown.text = file.read_text("utf-8")
    else:
        shown.files = [File(file.name, file.read_bytes())]
    return shown
