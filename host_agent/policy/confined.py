"""How an action stands to a confined session's sandbox: within it, beyond it, or in vain."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

from host_agent.api.values import Action, Problem
from host_agent.policy.effects import FOREIGN_SHELLS, TYPED, Effects, Step, Touch
from host_agent.policy.losses import Losses
from host_agent.policy.needs import Needs, publishing, request_in
from host_agent.policy.places import Workspace
from host_agent.policy.routines import outside_rule
from host_agent.policy.rules import Rule
from host_agent.policy.sandbox import Contained, Outside, SandboxAccess
from host_agent.policy.searches import GIT_PASSWORD

MOST_REASONS = 3
MOST_LINKS = 40  # as the kernel follows
TEMP = PurePath("/tmp")
# A harness's own tools that act at the model's provider, or else in the harness's process, whose
# traffic passes the sandbox's proxy.
CONTAINED_TOOLS = frozenset({"webfetch", "websearch", "codesearch", "skill", "lsp", "glob"})
FILTERS = ("head", "tail", "grep", "wc", "sort", "uniq", "cut", "cat", "jq", "echo", "sleep")
INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules")
LINKED = "{link} leads to your own files, which would be loaded with that one. Remove the link."
UNREACHABLE = (
    "Your file tools cannot {do} {path}. Call the request_access tool for it, or use a command "
    "whose first line is `# outside the sandbox: WHY`. The user is asked either way."
)


@dataclass(frozen=True)
class Excess:
    """What a command does beyond what `confined` allows."""

    reasons: tuple[Problem, ...] = ()
    outside: bool = False  # it has to run there
    always_asks: bool = False  # no rule can allow it


@dataclass(frozen=True)
class Confined:
    action: Action
    effects: Effects
    workspace: Workspace
    sandbox: SandboxAccess

    def excess(self, losses: Losses) -> Excess:
        action, effects = self.action, self.effects
        if action.kind != "command":
            return Excess()
        published = publishing(effects)
        lost = _few(losses.of(effects))
        if action.tool == TYPED:  # it goes wherever its terminal runs
            whats = dict.fromkeys(each.values["what"] for each in published)
            sent = [Problem(code="asks_typed_publishes", values={"what": w}) for w in whats]
            leaves = [Problem(code="asks_typed_outside")] * isinstance(action, Outside)
            reasons = (*sent, *lost, *leaves)
            return Excess(reasons, always_asks=bool(reasons))
        seen = Needs(self.workspace, self.sandbox).of(effects)
        needs = _few([*published, *filter(None, [request_in(action)]), *seen])
        return Excess((*lost, *needs), outside=bool(needs), always_asks=bool(published or lost))

    def unreachable(self) -> str:
        """What to tell an agent whose file tool would fail, so that nobody is asked in vain."""
        if link := self._instructions_from_elsewhere():
            return LINKED.format(link=link)
        if self.action.kind not in ("read", "edit"):
            return ""
        edits, path = self.action.kind == "edit", self._target()
        can = self.sandbox.agent_can_write if edits else self.sandbox.agent_can_read
        disguised = path != self.effects.touches[0].place.real  # a card would name another file
        if can(path) and (not disguised or self.is_contained()):
            return ""
        return UNREACHABLE.format(do=self.action.kind, path=path)

    def is_contained(self) -> bool:
        """Whether the sandbox holds all that it can do, and it shows the model no credential."""
        action, sandbox = self.action, self.sandbox
        match action.kind:
            case "tool":
                return isinstance(action, Contained) or action.tool.lower() in CONTAINED_TOOLS
            case "command" if action.tool.lower() not in FOREIGN_SHELLS:
                reading = (step for step in self.effects.likely if step.harmless)
                touches = (t for step in reading for t in step.touches if t.use != "edit")
                return not any(self._shows_credential(t, sandbox.can_read) for t in touches)
            case "read" | "edit":
                # What only the agent can reach is its login, and other projects' conversations.
                can = sandbox.can_write if action.kind == "edit" else sandbox.can_read
                path, touch = self._target(), self.effects.touches[0]
                if path != touch.place.real and self.workspace.is_inside(path):
                    return False
                return can(path) and not self._shows_credential(touch, sandbox.agent_can_read)
        return False

    def rules_to_leave(self, allow: Sequence[Rule]) -> list[Rule] | None:
        """What Always would have to grant besides. None if no rule could let it out."""
        steps, workspace = self.effects.actual, self.workspace
        # Any other folder could be a repository that the agent has set up to run something.
        folders = {workspace.disk.real(folder) for step in steps for folder in step.folders}
        leaving = [step for step in steps if not _is_filter(step)]
        if not (self.effects.plain and leaving and folders == {workspace.project}):
            return None
        allowed = [rule for rule in allow if rule.kind == "outside"]
        wanting = (s for s in leaving if not any(rule.covers_words(s) for rule in allowed))
        wanted = list(dict.fromkeys(map(outside_rule, wanting)))
        return None if None in wanted else list(filter(None, wanted))

    def _shows_credential(self, touch: Touch, can_read: Callable[[PurePath], bool]) -> bool:
        workspace, path = self.workspace, touch.place.real
        if not (workspace.is_inside(path) or path in workspace.project.parents):
            return False
        named = touch.use != "list" and workspace.is_sensitive(touch.place, edit=False)
        if named and workspace.disk.exists(path):
            of_git = path.match(".git/config") and touch.use != "edit"
            return not of_git or bool(GIT_PASSWORD.search(workspace.disk.text(path) or ""))
        reach = touch.reach and touch.reach.within(workspace.project)
        shown = filter(workspace.is_inside, (reach and reach.shown(workspace.is_guarded)) or ())
        # A file that is masked shows no values, but git can show those that it has committed.
        return any(touch.use == "list" or can_read(each) for each in shown)

    def _instructions_from_elsewhere(self) -> PurePath | None:
        """With a file, a harness loads the instructions beside it, and could load its login so."""
        disk = self.workspace.disk
        read = (t.place.real for t in self.effects.touches if t.use in ("read", "search"))
        for folder in filter(
            self.workspace.is_inside, {up for path in read for up in path.parents}
        ):
            for link in (folder / name for name in INSTRUCTIONS):
                real = disk.real(link)
                led_to = (real, *(disk.beneath(real) or ())) if disk.entries(str(real)) else (real,)
                if any(map(self._is_agents_alone, led_to)):
                    return link
        return None

    def _is_agents_alone(self, path: PurePath) -> bool:
        if path.suffix == ".md" or self.workspace.is_inside(path) or self.sandbox.can_read(path):
            return False
        return path.is_relative_to("/proc") or self.sandbox.agent_can_read(path)

    def _target(self) -> PurePath:
        """Where it leads in the sandbox, whose `/tmp` is another folder and may hold symlinks."""
        disk = self.workspace.disk
        path, temp = self.effects.touches[0].place.real, disk.real(self.sandbox.temp)
        for _ in range(MOST_LINKS):
            if not path.is_relative_to(TEMP) or self.workspace.is_inside(path):
                break
            if (path := disk.real(temp / path.relative_to(TEMP))).is_relative_to(temp):
                return TEMP / path.relative_to(temp)
        return path


def _is_filter(step: Step) -> bool:
    plain = step.harmless and step.definite and (not step.words or step.words[0] in FILTERS)
    return plain and all(touch.use == "list" for touch in step.touches)


def _few(reasons: Iterable[Problem]) -> list[Problem]:
    distinct = {(each.code, *each.values.values()): each for each in reasons}
    return list(distinct.values())[:MOST_REASONS]
