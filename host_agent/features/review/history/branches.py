"""Reads from git which branches hold a turn's changes by now, whoever committed or pushed them."""

from host_agent.features.review.git import Checkout, readable
from host_agent.features.review.history import trees
from host_agent.features.review.history.changesets import Changeset
from host_agent.features.review.history.trees import Edits

MOST_BRANCHES = 20  # the latest
MOST_FILES = 20  # that are compared on each


async def containing(ours: Checkout, changeset: Changeset, edits: Edits) -> tuple[str, ...]:
    """The local and remote branches that got any of these edits since the turn began."""
    since = int(changeset.began)
    options = "--sort=-committerdate", f"--count={MOST_BRANCHES}"
    form = "--format=%(committerdate:unix) %(objectname) %(refname:lstrip=2) %(symref)"
    listed = await ours.git("for-each-ref", *options, form, "refs/heads", "refs/remotes")
    verdicts: dict[str, bool] = {}  # by commit
    names = []
    for line in listed.text.splitlines():
        date, tip, name, alias = line.split(" ")
        if alias or int(date or 0) < since:
            continue
        if tip not in verdicts:
            verdicts[tip] = await _holds(ours, tip, changeset, edits)
        if verdicts[tip]:
            names.append(readable(name))
    return tuple(sorted(names))


async def _holds(ours: Checkout, tip: str, changeset: Changeset, edits: Edits) -> bool:
    older = [f"^{changeset.head}"] if changeset.head else []
    recent = f"--max-age={int(changeset.began)}", "--ignore-missing", tip, *older
    plain = "--format=", "--name-only", "--no-renames", "--no-show-signature", "--root", "-z"
    committed = (await ours.git("log", *plain, *recent, "--")).fields
    paths = sorted(edits.keys() & set(committed))[:MOST_FILES]
    here = await trees.in_tree(ours, "HEAD", paths) if await ours.resolve("HEAD") else {}
    for path, version in (await trees.in_tree(ours, tip, paths)).items():
        if version == edits[path].before:
            continue
        # Later work on the same lines hides the edit. It counts if it came from this checkout.
        merged = await trees.merge(ours, version, edits[path])
        if merged == version or (merged is None and version == here.get(path)):
            return True
    return False
