"""What the owner has answered about one project and one harness."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from host_agent.harnesses.trust import Item, ProjectConfig
from host_agent.store import grants
from host_agent.store.facts import Fact, facts
from host_agent.store.grants import ProjectKey
from host_agent.store.transaction import Transaction

MOST_KEPT = 5000  # items; branches differ, so those that the project has dropped are kept too


class _Digests(BaseModel):
    trusted: list[str] = []
    denied: list[str] = []


@dataclass(frozen=True)
class Standing:
    untrusted: Sequence[Item]  # if there are none, the project is trusted
    denied: bool = False  # each of those has been put to the owner
    changed: bool = False  # an earlier version was trusted

    @property
    def is_open(self) -> bool:
        return bool(self.untrusted) and not self.denied


@dataclass(frozen=True)
class Answers:
    """An answer counts while its rule is among the project's grants, which `/permissions` edits."""

    project: ProjectKey
    harness: str

    def exist(self, tx: Transaction) -> bool:
        """Whether there has ever been one, also if it has been removed."""
        return facts.get(tx, self._name) is not None

    def standing(self, tx: Transaction, config: ProjectConfig) -> Standing:
        digests = self._load(tx)
        trusted, denied = set(digests.trusted), set(digests.denied)
        untrusted = [i for i in config.items if not i.trusted and digest(i) not in trusted]
        return Standing(untrusted, denied.issuperset(map(digest, untrusted)), bool(trusted))

    def trust(self, tx: Transaction, items: Sequence[Item]) -> None:
        self._save(tx, _Digests(trusted=_joined(self._load(tx).trusted, items)))

    def deny(self, tx: Transaction, items: Sequence[Item]) -> None:
        digests = self._load(tx)
        self._save(tx, _Digests(trusted=digests.trusted, denied=_joined(digests.denied, items)))

    @property
    def _name(self) -> str:
        return f"trust {(self.project.name, str(self.project.folder), self.harness)!r}"

    def _load(self, tx: Transaction) -> _Digests:
        fact, rules = facts.get(tx, self._name), grants.of_project(tx, self.project)
        stored = _Digests.model_validate_json(fact.value if fact else "{}")
        return _Digests(
            trusted=stored.trusted if f"trust {self.harness}" in rules else [],
            denied=stored.denied if f"distrust {self.harness}" in rules else [],
        )

    def _save(self, tx: Transaction, digests: _Digests) -> None:
        facts.save(tx, Fact(self._name, digests.model_dump_json()))
        for word, items in (("trust", digests.trusted), ("distrust", digests.denied)):
            (grants.keep if items else grants.remove)(tx, self.project, f"{word} {self.harness}")


def digest(*items: Item) -> str:
    whole = repr(sorted((item.kind, item.shown, item.content, item.rules) for item in items))
    return hashlib.sha256(whole.encode(errors="backslashreplace")).hexdigest()[:32]


def _joined(digests: Sequence[str], items: Sequence[Item]) -> list[str]:
    new = dict.fromkeys(map(digest, items))
    return [*[each for each in digests if each not in new][-MOST_KEPT:], *new]
