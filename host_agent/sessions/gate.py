"""Answers a harness's requests in one turn: by the policy, or else by asking a person."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePath

from host_agent.api.events import ApprovalAsked, QuestionsAsked, RequestSettled
from host_agent.api.values import Action, Mode, Problem, Question, Quorum
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Answers, Denial, Harness, Launch
from host_agent.harnesses.restrictions import own_rules_of
from host_agent.policy import lowest
from host_agent.policy.judgement import Judgement, Sending, Situation, edits_of, is_reading, judge
from host_agent.policy.places import Workspace
from host_agent.policy.redaction import masked_diff
from host_agent.policy.restrictions import MustAsk
from host_agent.policy.rules import Rule, Rules, parse_rule
from host_agent.policy.sandbox import SandboxAccess
from host_agent.sessions.asking import PendingRequest, Request
from host_agent.sessions.hooks import CapOnChanges
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.system.disk import LocalDisk
from host_agent.workstation.offer import Offer
from host_agent.workstation.settings import WorkstationSettings

LONGEST_ACTION = 500_000  # characters; nobody approves what they cannot be shown
MOST_NAMED = 5  # of the files that a search would show


async def mode_of(store: Store, settings: WorkstationSettings, turn: TurnRecord) -> Mode:
    """The turn's mode now: `/mode`, or steering that quotes others, may have changed it."""
    _, _, mode = await store.run(_current, settings, turn)
    return mode


def session_mode(tx: Transaction, settings: WorkstationSettings, session: SessionRecord) -> Mode:
    """Before any turn's cap. It is this that decides whether the session is confined."""
    parent = sessions.find(tx, session.parent) if session.parent else None
    return lowest(session.mode, (parent or session).mode, settings.max_mode)


def _current(
    tx: Transaction, settings: WorkstationSettings, turn: TurnRecord
) -> tuple[SessionRecord, TurnRecord, Mode]:
    session, turn = sessions.get(tx, turn.session), turns.find(tx, turn.id) or turn
    return session, turn, lowest(session_mode(tx, settings, session), turn.cap)


def situation_of(
    action: Action,
    session: SessionRecord,
    mode: Mode,
    rules: Rules,
    private: Sequence[Path],
    harness: Harness | None = None,
) -> Situation:
    """What the policy needs to judge the action. This blocks, and so does judging.

    Raises a `ProblemError` if the harness's settings are broken.
    """
    disk = LocalDisk()
    own = [disk.real(path) for path in private]
    workspace = Workspace(disk, disk.real(session.folder), disk.real(Path.home()), own)
    restrictions = own_rules_of(harness, session.folder).restrictions
    return Situation(action, workspace, mode, rules, session.always, restrictions)


@dataclass(frozen=True)
class _Ruling:
    """A judgement, with what its card would show."""

    judgement: Judgement
    shown: Action  # with where a symlink leads, and without a file's secrets
    reasons: tuple[Problem, ...] = ()
    folder: Path = Path()  # the session's
    makes: frozenset[PurePath] = frozenset()  # the files that it would create


class Gate:
    def __init__(
        self,
        store: Store,
        offer: Offer,
        turn: TurnRecord,
        project: str,
        cap_on_changes: CapOnChanges = lambda _session: "full",
    ) -> None:
        self._store = store
        self._settings = settings = offer.settings
        self._turn = turn
        self._cap_on_changes = cap_on_changes
        self._private = offer.private
        self._harnesses = offer.harnesses
        self._agreed: set[tuple[str, str]] = set()  # the calls that a person has just allowed
        # Its rules hold to the turn's end, even if the project is withdrawn meanwhile.
        self._rules = settings.projects[project].rules if project in settings.projects else Rules()
        self._sandbox: SandboxAccess | None = None
        self._trusted: list[Rule] = []  # the allow rules in the harness's own settings
        self._made: frozenset[PurePath] = frozenset()
        self._snapshot_failed: Callable[[], Awaitable[bool]] | None = None
        self._no_snapshot = False
        self._kept_rules = partial(offer.kept_rules, project=project)
        self._seconds = settings.approval_hours * 3600

    def launched(self, launch: Launch) -> None:
        """Until it is told of a sandbox, `confined` asks as `ask` does."""
        self._sandbox, self._trusted = launch.sandbox, []
        self._snapshot_failed = launch.snapshot_failed
        for text in launch.allowed:
            with suppress(ValueError):
                if (rule := parse_rule(text)).kind != "outside":
                    self._trusted.append(rule)

    async def permit(self, action: Action, *, approved: bool = False) -> Denial | None:
        """If a person has `approved` exactly this before, only rules and plan mode still apply."""
        call = action.target, action.detail
        if isinstance(action, MustAsk) and call in self._agreed:  # it is put twice, but asked once
            self._agreed.remove(call)
            return None
        if self._sandbox:
            await self._sandbox.catch_up()
            if action.kind == "command" and self._snapshot_failed:
                self._no_snapshot = await self._snapshot_failed()
        ruling = await self._rule(action, approved=approved)
        judgement = ruling.judgement
        match judgement.verdict:
            case "read_only" | "forbidden" | "unreachable" as cause:
                return Denial(cause, judgement.rule)
            case "ask" if denial := await self._approval(action, ruling):
                return denial
        self._made |= ruling.makes
        if judgement.outside and self._sandbox and not isinstance(action, MustAsk):
            await self._sandbox.let_out(action.detail, ruling.folder / action.target)
        return None

    async def _approval(self, action: Action, ruling: _Ruling) -> Denial | None:
        judgement = ruling.judgement
        if len(action.detail) > LONGEST_ACTION:
            return Denial("too_large")
        quorums = tuple(rule.quorum(self._turn.person) for rule in judgement.approvals)
        asked = ApprovalAsked(
            request="",
            action=ruling.shown,
            rule=judgement.rule,
            reasons=ruling.reasons,
            seconds=self._seconds,
            quorums=quorums or (Quorum(),),
        )
        denial = _denial(await self._ask(asked))
        if not denial and not isinstance(action, MustAsk):
            self._agreed.add((action.target, action.detail))
        return denial

    async def allows_unasked(self, action: Action) -> bool:
        return (await self._rule(action, approved=False)).judgement.verdict == "allow"

    async def forbidding(self, action: Action) -> str:
        """The project's rule that forbids it, if there is one."""
        session = await self._store.run(sessions.get, self._turn.session)
        judgement = (await asyncio.to_thread(self._judge, action, session, "full", ())).judgement
        return judgement.rule if judgement.verdict == "forbidden" else ""

    async def question(self, questions: Sequence[Question]) -> Answers | Denial:
        settled = await self._ask(
            QuestionsAsked(request="", questions=tuple(questions), seconds=self._seconds)
        )
        return _denial(settled) or settled.answers

    async def _rule(self, action: Action, *, approved: bool) -> _Ruling:
        session, turn, mode = await self._store.run(_current, self._settings, self._turn)
        if approved and mode != "plan":  # but not to run outside, which that card did not say
            mode = "confined" if self._sandbox else "full"
        if turn.cap == "full":
            granted = (*session.always, *await self._store.run(self._kept_rules))
            always = [rule for each in granted for rule in each.split("\n")]
            return await asyncio.to_thread(self._judge, action, session, mode, always)
        # What was granted to others, or before, does not cover a turn that is held to `ask`.
        ruling = await asyncio.to_thread(self._judge, action, session, mode, None)
        if ruling.judgement.verdict != "ask":
            return ruling
        quoted = not turn.shell and await self._store.run(sessions.quotes_others, session)
        reasons = ruling.reasons + (Problem(code="asks_quoted"),) * quoted
        return replace(ruling, judgement=replace(ruling.judgement, rule=""), reasons=reasons)

    def _judge(
        self, action: Action, session: SessionRecord, mode: Mode, always: Sequence[str] | None
    ) -> _Ruling:
        """Blocks. Without `always`, nothing counts that a person has granted."""
        trusted = () if always is None else self._trusted
        rules = replace(self._rules, allow=[*self._rules.allow, *trusted])
        harness = None if self._turn.shell else self._harnesses.get(session.harness)
        try:
            situation = situation_of(action, session, mode, rules, self._private, harness)
        except ProblemError as error:  # since the turn began
            broken = f"{error.problem.values['file']} cannot be read; tell the user"
            return _Ruling(Judgement("forbidden", broken), action)
        situation = replace(
            situation,
            always=always or (),
            sandbox=self._sandbox,
            made=self._made,
            snapshot_failed=self._no_snapshot,
        )
        edits = edits_of(situation) if self._sandbox else set()
        capped = lowest(mode, self._cap_on_changes(session))
        if capped != mode and action.kind != "tool":
            # In the sandbox, a build or a test run is not taken for a change.
            confined = self._sandbox and mode == "confined"
            if edits if confined else not is_reading(situation):
                situation = replace(situation, mode=capped)
        ruling = _Ruling(judgement := judge(situation), action)
        if judgement.verdict == "ask":
            ruling = _presented(situation, judgement, in_group=bool(self._turn.chat))
        makes = frozenset(path for path in edits if not LocalDisk.exists(path))
        return replace(ruling, folder=session.folder, makes=makes)

    async def _ask(self, request: Request) -> RequestSettled:
        reminder = self._settings.reminder_minutes * 60
        return await PendingRequest(self._store, self._turn).ask(request, reminder)


def _presented(situation: Situation, judgement: Judgement, *, in_group: bool) -> _Ruling:
    action, workspace = situation.action, situation.workspace
    place = workspace.locate(workspace.project / action.target)
    detail, reasons = action.detail, [*judgement.reasons]
    if isinstance(action, Sending):
        reasons.append(Problem(code="asks_sending"))
    if action.kind == "edit" and situation.is_secret_at(place):
        detail = masked_diff(detail, added=in_group)
        reasons += [Problem(code="asks_masked")] * (detail != action.detail)
    if judgement.reveals:
        names = [workspace.shown(path) for path in judgement.reveals]
        files = ", ".join(names[:MOST_NAMED] + ["…"] * (len(names) > MOST_NAMED))
        reasons.append(Problem(code="asks_reveals", values={"files": files}))
    reasons += [Problem(code="asks_own_rule")] * judgement.by_own_rule
    target = action.target and (action.target if action.kind == "network" else str(place.real))
    shown = Action(kind=action.kind, tool=action.tool, target=target, detail=detail)
    return _Ruling(judgement, shown, tuple(reasons))


def _denial(settled: RequestSettled) -> Denial | None:
    match settled.settlement:
        case "denied" | "timed_out" | "void" as cause:
            return Denial(cause, settled.reason)
    return None
