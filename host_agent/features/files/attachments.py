"""Puts a prompt's files where the agent can read them, and shows it the pictures."""

import asyncio
import base64
import io
import re
import shutil
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from host_agent.api.values import File
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Image, Input, Launch
from host_agent.sessions.observers import Observed, Observer
from relay.files import Blobs

FOLDER = ".orcalink"  # in the project, and ignored by git
KEPT_SECONDS = 30 * 24 * 3600
LONGEST_SIDE = 1568  # pixels; models scale a larger picture down, or refuse it for ever after
MOST_PIXELS = 80_000_000
LARGEST_PNG = 1_500_000  # bytes; past this, it is a photograph


class Attachments(Observer):
    def __init__(self, blobs: Blobs, observed: Observed) -> None:
        super().__init__(observed)
        self._blobs = blobs
        self._project = observed.session.folder

    async def equip(self, launch: Launch) -> Launch:
        self._project = launch.folder
        return launch

    async def before(self, prompt: Input) -> Input:
        turn = self.observed.turn
        if not turn.files or turn.origin == "continue":  # then it has them already
            return prompt
        if self.observed.harness.capabilities.takes_commands:
            raise ProblemError("files_need_agent")
        try:
            paths = await asyncio.to_thread(self._save, turn.id, turn.files)
        except OSError as error:
            raise ProblemError("files_not_saved", str(error)) from error
        pictures = [await asyncio.to_thread(picture_of, path) for path in paths]
        listed = "\n".join(f"- {path}" for path in paths)
        text = f"{prompt.text}\n\nThe user attached these files:\n{listed}".lstrip()
        return replace(prompt, text=text, images=tuple(filter(None, pictures)))

    def _save(self, turn: str, files: Sequence[File]) -> list[Path]:
        root = self._project.resolve(strict=True) / FOLDER
        uploads = root / "uploads"
        # An agent may have left a link there, to have the host write where the agent cannot.
        if uploads.resolve() != uploads or (root / ".gitignore").is_symlink():
            raise OSError(f"{uploads} is a symbolic link")
        uploads.mkdir(parents=True, exist_ok=True)
        (root / ".gitignore").write_text("*\n")
        for old in uploads.iterdir():
            if _last_change(old) < time.time() - KEPT_SECONDS:
                shutil.rmtree(old, ignore_errors=True)
        folder = uploads / safe_name(turn)
        shutil.rmtree(folder, ignore_errors=True)  # if more of the prompt has arrived
        folder.mkdir()
        paths = []
        for file in files:
            paths.append(_unused(folder / safe_name(file.name)))
            shutil.copyfile(self._blobs.path(file.digest), paths[-1])
        return paths


def safe_name(name: str) -> str:
    """A name that needs no quoting, hides nothing, and stays in its folder on any system."""
    last = re.split(r"[/\\]", unicodedata.normalize("NFKC", name))[-1]
    path = Path(re.sub(r"[^\w.-]+", "_", last).strip("._-") or "file")
    reserved = re.fullmatch(r"con|prn|aux|nul|(com|lpt)\d", path.name.partition(".")[0], re.I)
    return ("_" if reserved else "") + path.stem[:50] + path.suffix[:10]


def picture_of(path: Path) -> Image | None:
    """The file at a size that every model takes, if it is a picture. The file stays as it is."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    try:
        with Pillow.open(path, formats=("JPEG", "PNG", "GIF", "WEBP", "BMP")) as opened:
            if opened.width * opened.height > MOST_PIXELS:
                return None
            opened.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            picture = ImageOps.exif_transpose(opened).convert("RGBA")
    except (OSError, ValueError, SyntaxError, Pillow.DecompressionBombError):
        return None
    kind, encoded = "png", io.BytesIO()
    picture.save(encoded, kind)
    if encoded.tell() > LARGEST_PNG:
        kind, encoded = "jpeg", io.BytesIO()
        picture.convert("RGB").save(encoded, kind, quality=85)
    return Image(f"image/{kind}", base64.b64encode(encoded.getvalue()).decode())


def _last_change(folder: Path) -> float:
    """When anything in it last changed: editing a file does not touch its folder."""
    inside = () if folder.is_symlink() else folder.rglob("*")
    return max(each.lstat().st_mtime for each in (folder, *inside))


def _unused(path: Path) -> Path:
    number, candidate = 1, path
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate
