"""What a project adds to Pi.

Pi loads all of `.pi` or none of it. Without trust, the instructions in there are named to it one
by one, and so are those that only the main checkout has.
"""

from collections.abc import Iterator
from pathlib import Path

from host_agent.harnesses.pi import settings
from host_agent.harnesses.project_files import (
    at_the_desk,
    code_items,
    server_item,
    setting_item,
    table,
    unlinked,
)
from host_agent.harnesses.restrictions import settings_folders
from host_agent.harnesses.trust import Item, ProjectConfig

# Any other setting needs trust, since a later Pi may run something for it.
HARMLESS = frozenset(
    {
        *("$schema", "defaultProvider", "defaultModel", "enabledModels", "defaultTools"),
        *("defaultThinkingLevel", "modelThinkingLevels", "thinkingBudgets", "hideThinkingBlock"),
        *("compaction", "branchSummary", "retry", "transport", "steeringMode", "followUpMode"),
        *("skills", "prompts", "enableSkillCommands", "images", "notices", "warnings"),
        *("theme", "themes", "terminal", "markdown", "quietStartup", "collapseChangelog"),
    }
)
PROMPTS = {"SYSTEM.md": "--system-prompt", "APPEND_SYSTEM.md": "--append-system-prompt"}
RESOURCES = {"skills": "--skill", "prompts": "--prompt-template"}


def project_config(folder: Path, own_folder: Path, home: Path) -> ProjectConfig:
    return ProjectConfig(list(_items(folder, home)), _is_trusted(folder, own_folder))


def options(folder: Path, home: Path, *, trusted: bool) -> list[str]:
    words = ["--approve" if trusted else "--no-approve"]
    for flag, path in _instructions(folder, home):
        if not (trusted and path.is_relative_to(folder.resolve())):
            words += [flag, str(path)]
    return words


def lost_context(folder: Path) -> list[Path]:
    """The context files that Pi finds from the main checkout, and not from this worktree."""
    folder, desk = folder.resolve(), at_the_desk(folder)
    twins = dict(settings_folders(folder))
    lost = []
    for place in (*reversed(desk.parents), desk):
        file = _context_file(place)
        if file and not folder.is_relative_to(place):
            twin = _context_file(twins[place]) if place in twins else None
            if twin is None or (file.name == settings.CONTEXT_FILES[0] != twin.name):
                lost.append(file)
    return lost


def instruction_files(folder: Path) -> list[Path]:
    """Those whose whole text the model is told. Some lie outside the session's folder."""
    places = folder.resolve(), *folder.resolve().parents
    prompts = (
        place / ".pi" / name for place in (places[0], at_the_desk(folder)) for name in PROMPTS
    )
    templates = places[0].glob(".pi/prompts/*.md")
    context = filter(None, map(_context_file, places))
    return [*context, *lost_context(folder), *filter(Path.exists, prompts), *templates]


def readable(folder: Path) -> list[Path]:
    """Not what its settings name, which could be any folder of the user's."""
    names = *(f".pi/{name}" for name in RESOURCES), ".agents/skills"
    resources = (place / name for place, _ in settings_folders(folder) for name in names)
    return unlinked([*instruction_files(folder), *resources])


def _items(folder: Path, home: Path) -> Iterator[Item]:
    own = folder / ".pi"
    named = settings.resources(own, home, "extensions", "packages")
    local = (path for path in named if path.resolve().is_relative_to(folder.resolve()))
    yield from code_items(folder, {*own.glob("extensions/*"), *local})
    for name, value in settings.read(own / "settings.json").items():
        if name not in HARMLESS and value:
            if name == "packages" and isinstance(value, list):
                value = [table(each).get("source", each) for each in value]
            yield setting_item(name, value)
    for name, server in settings.servers(own).items():
        if server != {"enabled": False}:
            yield server_item(name, server, folder)


def _is_trusted(folder: Path, own_folder: Path) -> bool:
    """The nearest saved decision holds, and else the user's default."""
    saved = settings.read(own_folder / "trust.json")
    for start in (at_the_desk(folder), folder.resolve()):
        for place in (start, *start.parents):
            if isinstance(decision := saved.get(str(place)), bool):
                return decision
    return settings.read(own_folder / "settings.json").get("defaultProjectTrust") == "always"


def _instructions(folder: Path, home: Path) -> Iterator[tuple[str, Path]]:
    """With the option for each. A worktree's own comes in place of the main checkout's."""
    here, desk = folder.resolve() / ".pi", at_the_desk(folder) / ".pi"
    for name, flag in (PROMPTS | RESOURCES).items():
        if path := next(filter(Path.exists, (here / name, desk / name)), None):
            yield flag, path
    for name, flag in RESOURCES.items():
        yield from ((flag, path) for path in settings.resources(here, home, name) if path.exists())
    for place, twin in reversed(settings_folders(folder)):
        skills = place / ".agents" / "skills"
        if skills.exists() and (place == twin or not (twin / ".agents" / "skills").exists()):
            yield "--skill", skills


def _context_file(folder: Path) -> Path | None:
    return next(filter(Path.is_file, (folder / name for name in settings.CONTEXT_FILES)), None)
