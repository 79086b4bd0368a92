"""Ends the turns that died with the last host."""

from collections.abc import Sequence

from host_agent.api.events import TurnEnded
from host_agent.sessions import speech
from host_agent.sessions.hooks import SessionHooks
from host_agent.store import passages, sessions, turns
from host_agent.store.transaction import Transaction
from host_agent.system.clipping import GAP
from host_agent.workstation.offer import SHELL


def recover(tx: Transaction, hooks: Sequence[SessionHooks]) -> set[str]:
    """Returns the sessions that have more queued."""
    for turn in turns.unfinished(tx):
        if turn.state == "queued":
            continue
        session = sessions.get(tx, turn.session)
        if any(each.takes_over(session) for each in hooks):
            continue
        ended = TurnEnded(outcome="stopped" if turn.state == "stopping" else "interrupted")
        for each in hooks:
            ended = each.recovered(tx, turn.id, ended) if each.recovered else ended
        said = passages.of_turn(tx, turn.id)
        if said and (turn.shell or session.harness == SHELL):
            # Only its beginning was written down, and there is no telling how much followed.
            ended, said = ended.model_copy(update={"verbatim": True, "cut": True}), [*said, GAP]
        ended = speech.with_words(ended, said)
        turns.end(tx, turn, speech.quietly_if_empty(ended) if turn.origin == "agent" else ended)
    return {turn.session for turn in turns.unfinished(tx)}
