"""The flags with which Claude Code loads a project: whole, or without what runs. Blocks."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from host_agent.harnesses.claude.definitions import files_in, text_of
from host_agent.harnesses.claude.project import PREFERENCES, Project
from host_agent.harnesses.claude.settings import UserFiles

INSTRUCTIONS = ("CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md")
SOURCE = "folder"  # the file that names the session's folder which a copy was made for
ENVIRONMENT = {"CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1"}  # for `--add-dir`


def flags_for(project: Project, user: UserFiles, *, trusted: bool) -> list[str]:
    """With `--project-config-root`, instructions still come from the session's own folder."""
    name = hashlib.sha256(bytes(project.folder)).hexdigest()[:16]
    place = user.ours / "projects" / name
    copies = {} if trusted else {"inert": _inert(project)}
    if missed := _missed_in_a_worktree(project, user):
        copies["above"] = {"CLAUDE.md": missed}
    if copies:
        _prune(place.parent)
        write_file(place / SOURCE, str(project.folder))
    for folder, files in copies.items():
        _mirror(place / folder, files)
    flags = {"inert": "--project-config-root", "above": "--add-dir"}
    # By itself, it loads these only where its own record trusts the folder.
    plugins = [each for each in project.plugins if each.parents[2] == project.folder] * trusted
    return [
        *(f"{flags[folder]}={place / folder}" for folder in copies),
        *(f"--plugin-dir={each}" for each in plugins),
    ]


def instruction_files(folder: Path) -> Iterator[Path]:
    yield from (folder / name for name in INSTRUCTIONS)
    yield from (file for file in files_in(folder / ".claude" / "rules") if file.suffix == ".md")


def write_file(file: Path, text: str) -> None:
    """All at once, since another session's agent may be reading it. Only the user can read it."""
    if text_of(file) != text:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=file.parent, delete=False) as draft:
            draft.write(text.encode(errors="replace"))
        Path(draft.name).replace(file)


def _inert(project: Project) -> dict[str, str]:
    chosen = {k: v for each in project.settings for k, v in each.items() if k in PREFERENCES}
    files = {".claude/settings.json": json.dumps(chosen)}
    for each in project.definitions:
        # The host can read more than the agent may, so a link that leads out is not followed.
        if any(map(each.file.resolve().is_relative_to, project.places)):
            name = f"{each.name}/SKILL" if each.kind == "skills" else each.name.replace(":", "/")
            if ".." not in name.split("/"):
                files.setdefault(f".claude/{each.kind}/{name}.md", each.inert())
    return files


def _missed_in_a_worktree(project: Project, user: UserFiles) -> str:
    """The instructions in the folders above the main checkout, which a worktree is not in."""
    above = [
        folder
        for folder in reversed(project.checkouts[-1].parents)
        if folder not in (*project.folder.parents, *project.places)
    ]
    files = (file for folder in above for file in instruction_files(folder))
    texts = {file: text_of(file) for file in files if not file.is_relative_to(user.folder)}
    return "\n\n".join(f"Contents of {file}:\n\n{text}" for file, text in texts.items() if text)


def _mirror(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        write_file(folder / name, text)
    for stale in set(folder.rglob("*.md")) - {folder / name for name in files}:
        stale.unlink(missing_ok=True)


def _prune(copies: Path) -> None:
    for source in copies.glob(f"*/{SOURCE}"):
        if not Path(text_of(source)).exists():
            shutil.rmtree(source.parent, ignore_errors=True)
