"""Settles, as a turn starts, whether its harness may load what the project runs or permits."""

import asyncio
from collections import defaultdict
from dataclasses import dataclass, field, replace

from host_agent.api.events import ApprovalAsked, Noticed
from host_agent.api.values import Action, Problem, Quorum
from host_agent.features import Feature
from host_agent.features.trust.answers import Answers, Standing, digest
from host_agent.features.trust.listing import listing
from host_agent.harnesses.protocol import Launch
from host_agent.harnesses.trust import NeedsTrust, ProjectConfig
from host_agent.sessions.asking import PendingRequest
from host_agent.sessions.gate import LONGEST_ACTION
from host_agent.sessions.observers import Observed, Observer
from host_agent.store import turns
from host_agent.store.transaction import Store
from host_agent.workstation.rights import Rights

MOST_SESSIONS = 1000  # past which the oldest would be told again


def trust_feature(store: Store, rights: Rights) -> Feature:
    trust = Trust(store, rights)
    return Feature(lambda observed: _Trusting(observed, trust))


@dataclass(eq=False)
class Trust:
    store: Store
    rights: Rights
    # Held while a card is open, so that sessions which start together share it.
    asking: defaultdict[Answers, asyncio.Lock] = field(
        default_factory=lambda: defaultdict(asyncio.Lock)
    )
    # By session, with its workers: why it was told that it goes without, and a digest of what.
    told: dict[str, set[tuple[str, str]]] = field(default_factory=dict)

    def told_to(self, session: str) -> set[tuple[str, str]]:
        if session not in self.told and len(self.told) >= MOST_SESSIONS:
            del self.told[next(iter(self.told))]
        return self.told.setdefault(session, set())


class _Trusting(Observer):
    def __init__(self, observed: Observed, trust: Trust) -> None:
        super().__init__(observed)
        self._trust = trust
        self._store = trust.store
        self._offer = trust.rights.offer
        self._owner = trust.rights.owner
        self._outdated = True  # what was read of the project, as after waiting for an answer
        self._under_way = observed.turn.origin == "agent"  # its agent has loaded the project

    def restore(self, kept: object) -> None:
        self._under_way = True

    async def equip(self, launch: Launch) -> Launch:
        harness, session = self.observed.harness, self.observed.session
        offered = session.project in self._offer.settings.projects
        if not (offered and isinstance(harness, NeedsTrust)):
            return launch
        answers = Answers(self._offer.project_key(session.project), session.harness)
        while self._outdated:
            self._outdated = False
            config = await asyncio.to_thread(harness.project_config, launch.folder)
            if config.trusted and not await self._store.run(answers.exist):
                # It speaks of the owner's checkout, not of another branch or a guest's files.
                desk = await asyncio.to_thread(harness.project_config, answers.project.folder)
                if desk.trusted:
                    await self._store.run(answers.trust, desk.items)
            if config.items and not await self._is_trusted(answers, config):
                return launch
        allowed = tuple(dict.fromkeys(rule for item in config.items for rule in item.rules))
        return replace(launch, trust=digest(*config.items), allowed=allowed)

    async def _is_trusted(self, answers: Answers, config: ProjectConfig) -> bool:
        standing = await self._store.run(answers.standing, config)
        if self._under_way:  # it goes on as it was started
            return not standing.untrusted
        stamp = digest(*config.items)
        unanswered, denied = ("unanswered", stamp), ("denied", stamp)
        if standing.is_open and unanswered not in self._told:
            asking, self._outdated = self._trust.asking[answers], True
            if asking.locked():
                await self._notice(Problem(code="trust_waiting", values={"owner": self._owner}))
            async with asking:
                standing = await self._store.run(answers.standing, config)
                if standing.is_open and unanswered not in self._told:
                    await self._ask(answers, standing)
                    standing = await self._store.run(answers.standing, config)
        news = denied if standing.denied else unanswered
        if standing.untrusted and news not in self._told:
            self._told.add(news)
            title = self.observed.harness.title
            await self._notice(
                Problem(code="trust_denied", values={"agent": title})
                if standing.denied
                else Problem(code="trust_unanswered", values={"agent": title, "owner": self._owner})
            )
        return not standing.untrusted

    @property
    def _told(self) -> set[tuple[str, str]]:
        session = self.observed.session
        return self._trust.told_to(session.parent or session.id)

    async def _ask(self, answers: Answers, standing: Standing) -> None:
        """Only the owner's answer is kept. Whoever sent the prompt may also refuse to wait."""
        settings, items = self._offer.settings, standing.untrusted
        if len(detail := listing(items, self._store.redactor)) > LONGEST_ACTION:
            return
        asked = ApprovalAsked(
            request="",
            action=Action(
                kind="trust",
                tool=self.observed.harness.title,
                target=self.observed.session.project,
                detail=detail,
            ),
            seconds=settings.approval_hours * 3600,
            quorums=(Quorum(among=(self._owner,)),),
            reasons=(Problem(code="trust_changed"),) * standing.changed,
        )
        request = PendingRequest(self._store, self.observed.turn)
        settled = await request.ask(asked, settings.reminder_minutes * 60)
        if settled.settlement == "allowed":
            await self._store.run(answers.trust, items)
        elif settled.settlement == "denied" and settled.by == self._owner:
            await self._store.run(answers.deny, items)

    async def _notice(self, problem: Problem) -> None:
        await self._store.run(turns.note, self.observed.turn, Noticed(problem=problem))
