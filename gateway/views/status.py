"""Cards on how things stand: a session, and everything of one person's."""

from collections.abc import Mapping, Sequence

from cards.tree import Blocks, Code, Heading, Span, plain
from cards.wording import Words
from gateway.model import Host, Request, Session, Turn
from gateway.views.phrases import dotted, listed, shorten, stacked
from host_agent.api.events import ApprovalAsked

LISTED = 15


def session_facts(words: Words, session: Session, host: Host) -> Blocks:
    setup = session.setup_on(host)
    facts = {
        "topic": session.title,
        "workstation": presence(words, host),
        "project": setup.project,
        "branch": setup.branch,
        "agent": dotted(setup.harness, setup.model, setup.effort),
        "mode": setup.mode,
    }
    lines = [
        (Span(words(f"session.{name}"), bold=True), Span(f" {value}"))
        for name, value in facts.items()
        if value
    ]
    return (stacked(lines),)


def terminal_hint(words: Words, session: Session) -> Blocks:
    if not session.terminal_command:
        return ()
    return plain(words("session.in_terminal")), Code(session.terminal_command, "bash")


def presence(words: Words, host: Host) -> str:
    if host.outdated:
        return words(f"chat.outdated_{host.outdated}", host=host.name)
    return words("status.online" if host.online else "status.offline", host=host.name)


def workstations(
    words: Words, hosts: Sequence[Host], load: Mapping[str, int], reader: str
) -> Blocks:
    def line(host: Host) -> str:
        harnesses = ", ".join(host.offer.harnesses if host.offer else ())
        return dotted(_host_line(words, host, load, reader), harnesses)

    lines = [line(host) for host in hosts]
    return _section(words("status.workstations"), lines or [words("chat.no_workstation")])


def fleet(words: Words, hosts: Sequence[Host], load: Mapping[str, int]) -> Blocks:
    """Other people's workstations, without what they are working on."""
    return _section(words("status.fleet"), [_host_line(words, host, load, "") for host in hosts])


def work(
    words: Words,
    turns: Sequence[Turn],
    requests: Sequence[Request],
    with_terminals: Sequence[Session],
    reader: str,
) -> Blocks:
    def line(turn: Turn) -> str:
        return dotted("" if turn.person == reader else turn.person, shorten(turn.text) or "…")

    running = [line(turn) for turn in turns if turn.phase == "running"]
    queued = [line(turn) for turn in turns if turn.phase != "running"]
    terminals = [dotted(", ".join(each.terminals), each.title) for each in with_terminals]
    blocks = (
        *_section(words("status.waiting"), [dotted(r.id, _gist(r)) for r in requests]),
        *_section(words("status.running"), running),
        *_section(words("status.queued"), queued),
        *_section(words("status.terminals"), terminals),
    )
    return blocks or (plain(words("status.idle")),)


def troubles(words: Words, by_part: Mapping[str, str]) -> Blocks:
    return _section(words("status.troubles"), [f"{part}: {why}" for part, why in by_part.items()])


def _host_line(words: Words, host: Host, load: Mapping[str, int], reader: str) -> str:
    busy = ""
    if host.offer and host.online:
        busy = words("status.load", n=load.get(host.id, 0), of=host.offer.capacity)
    return dotted(presence(words, host), "" if host.owner == reader else host.owner, busy)


def _gist(request: Request) -> str:
    asked = request.asked
    if not isinstance(asked, ApprovalAsked):
        return shorten(asked.questions[0].text)
    action = asked.action
    if action.kind == "network":
        return shorten(action.target)
    return shorten(action.detail if action.kind == "command" else f"{action.tool} {action.target}")


def _section(title: str, lines: Sequence[str]) -> Blocks:
    if not lines:
        return ()
    shown = [*lines[:LISTED], f"+{len(lines) - LISTED}"] if len(lines) > LISTED else lines
    return Heading((Span(title),), 3), listed(shown)
