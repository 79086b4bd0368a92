"""The tool by which an agent asks to let its commands use one more file or folder."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel

from host_agent.api.events import ApprovalAsked
from host_agent.api.values import Action, Actor, Problem, Quorum
from host_agent.features import Feature
from host_agent.features.sandbox.session_sandbox import SessionSandbox
from host_agent.harnesses.protocol import Denial, Launch
from host_agent.link import guest_grants
from host_agent.policy.judgement import judge
from host_agent.policy.rules import LONGEST_RULE
from host_agent.sessions.asking import PendingRequest
from host_agent.sessions.gate import mode_of, situation_of
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.transaction import Store, Transaction
from host_agent.system.sandbox import retention
from host_agent.system.sandbox.layout import resolved
from host_agent.system.sandbox.scope import is_within
from host_agent.tools.callers import Caller
from host_agent.tools.tool import ToolError, tool
from host_agent.workstation.rights import Rights

LONGEST_REASON = 300
PRUNE_SECONDS = 24 * 3600
NEVER_OPENED = tuple(map(Path, ("/proc", "/sys", "/dev", "/run", "/var/run")))
INSTEAD = "Begin the one command that needs it with the line `# outside the sandbox: WHY`."


class RequestAccess(BaseModel):
    path: str
    why: str
    write: bool = False


@dataclass
class Access:
    store: Store
    rights: Rights
    sandboxes: dict[str, SessionSandbox] = field(default_factory=dict)  # by session

    @property
    def feature(self) -> Feature:
        return Feature(
            lambda observed: _Noting(self.sandboxes, observed),
            tools=[tool(self.request_access, lambda c: c.observed.session.id in self.sandboxes)],
            release=self._release,
            background=self._pruning,
        )

    async def request_access(self, caller: Caller, asked: RequestAccess) -> str:
        """Ask the user to let your sandboxed commands read a credential file such as .env, or read
        or write a file or folder outside the project. It holds from your next command."""
        sandbox = self.sandboxes[caller.observed.session.id]
        home = sandbox.views.home
        named = asked.path.strip()
        path = home / named[2:] if f"{named}/".startswith("~/") else caller.folder / named
        path = await asyncio.to_thread(self._checked, path, home, caller)
        if asked.write and sandbox.views.guards(path):
            raise ToolError(f"That is run outside the sandbox, so it stays read-only. {INSTEAD}")
        if sandbox.views.kind_at(path) in ("write", "write" if asked.write else "read"):
            return "Your commands can already do that. Each credential file is asked for by name."
        folder = resolved(caller.folder)
        name = path.relative_to(folder) if path.is_relative_to(folder) else path
        rule = f"sandbox {'write' if asked.write else 'read'} {name}"
        if len(rule) > LONGEST_RULE or not rule.isprintable():
            raise ToolError(f"That path cannot be shown on a card. {INSTEAD}")
        await self._ask(caller.observed, caller.folder, path, rule, asked)
        await sandbox.resurvey()
        return f"Your commands can now {'write' if asked.write else 'read'} {path}."

    def _checked(self, named: Path, home: Path, caller: Caller) -> Path:
        if "\0" in str(named) or not (path := resolved(named)).exists():
            raise ToolError("There is no such file or folder. Name one that exists.")
        closed = (*self.rights.offer.private, *caller.observed.harness.own_paths, *NEVER_OPENED)
        # A worktree lies in Orcalink's data.
        in_folder = is_within(path, [caller.folder])
        is_closed = is_within(
            path, [c for c in closed if not (in_folder and is_within(caller.folder, [c]))]
        )
        holds_all = any(resolved(each).is_relative_to(path) for each in (home, Path("/tmp")))
        if is_closed or holds_all or not (path.is_file() or path.is_dir()):
            raise ToolError(f"That cannot be opened to the sandbox. Name less. Or: {INSTEAD}")
        return path

    async def _ask(
        self, observed: Observed, folder: Path, path: Path, rule: str, asked: RequestAccess
    ) -> None:
        """It always asks, and the project's rules on that path apply as to a read or an edit."""
        offer, turn = self.rights.offer, observed.turn
        offer.check_project(observed.session.project)
        action = Action(
            kind="edit" if asked.write else "read", tool="request_access", target=str(path)
        )
        plans = await mode_of(self.store, offer.settings, turn) == "plan"
        rules = offer.settings.projects[observed.session.project].rules
        situation = await asyncio.to_thread(
            situation_of,
            *(action, observed.session.at(folder), "plan" if plans else "full"),
            *(rules, offer.private, observed.harness),
        )
        judgement = await asyncio.to_thread(judge, situation)
        if judgement.verdict in ("forbidden", "read_only"):
            raise ToolError(Denial(judgement.verdict, judgement.rule).for_agent())
        why = " ".join(asked.why.split())[:LONGEST_REASON]
        reason = Problem(
            code="asks_write_access" if asked.write else "asks_read_access", detail=why
        )
        request = ApprovalAsked(
            request="",
            action=action,
            rule=rule,
            reasons=(reason,),
            seconds=offer.settings.approval_hours * 3600,
            quorums=(*(each.quorum(turn.person) for each in judgement.approvals), Quorum()),
        )
        reminder = offer.settings.reminder_minutes * 60
        settled = await PendingRequest(self.store, turn).ask(request, reminder)
        if settled.settlement in ("denied", "timed_out", "void"):
            raise ToolError(Denial(settled.settlement, settled.reason).for_agent())
        if settled.settlement == "allowed":
            approver = Actor(person=settled.by.split(", ")[-1], chat=turn.chat)
            await self.store.run(self._grant, turn.session, approver, rule)

    def _grant(self, tx: Transaction, session: str, approver: Actor, rule: str) -> None:
        guest_grants.grant(self.rights, tx, session, approver, rule)

    async def _release(self, session: str) -> None:
        self.sandboxes.pop(session, None)

    @asynccontextmanager
    async def _pruning(self) -> AsyncIterator[None]:
        async def daily() -> None:
            while True:
                await asyncio.to_thread(retention.prune, self.rights.offer.private[0])
                await asyncio.sleep(PRUNE_SECONDS)

        pruning = asyncio.create_task(daily())
        try:
            yield
        finally:
            pruning.cancel()
            await asyncio.wait([pruning])


class _Noting(Observer):
    def __init__(self, sandboxes: dict[str, SessionSandbox], observed: Observed) -> None:
        super().__init__(observed)
        self._sandboxes = sandboxes

    async def equip(self, launch: Launch) -> Launch:
        self._sandboxes.pop(self.observed.session.id, None)
        if isinstance(launch.sandbox, SessionSandbox):
            self._sandboxes[self.observed.session.id] = launch.sandbox
        return launch
