"""The log's lines on turns and cards."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from gateway.monitoring.ids import ids_of, trace_id
from gateway.store.facts import Advanced, Ended
from gateway.store.transaction import Store

log = logging.getLogger(__name__)


@contextmanager
def logging_facts(store: Store) -> Iterator[None]:
    with store.listening(Ended, _ended), store.listening(Advanced, _advanced):
        yield


def _ended(fact: Ended) -> None:
    turn, how = fact.turn, fact.how
    fields = ids_of(turn) | {
        "trace_id": f"{trace_id(turn.id):032x}",
        "outcome": how.outcome,
        "seconds": round(fact.at - turn.created_at, 3),
    }
    if how.problem:
        fields["problem"] = how.problem.code  # its detail may quote anything
    outcome = f"{how.outcome} ({how.problem.code})" if how.problem else how.outcome
    log.info("Turn %s ended: %s", turn.id, outcome, extra={"fields": fields})


def _advanced(fact: Advanced) -> None:
    if (stored := fact.desired_card).state == "held":
        fields = {"channel": stored.channel, "chat": stored.chat, "card": stored.card.kind}
        if stored.id.startswith("result:"):
            fields["turn"] = stored.id.removeprefix("result:")
        line = "A %(card)s card for %(channel)s is kept until someone writes in chat %(chat)s"
        log.warning(line, fields, extra={"fields": fields})
