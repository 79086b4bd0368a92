"""How plans plug into the gateway."""

from cards.wording import Words
from gateway.features import Feature
from gateway.features.plans import commands, events, proposal
from gateway.model import Request
from gateway.store.hooks import Hooks, Subject
from host_agent.api.events import ApprovalAsked


class PlanHooks(Hooks):
    def approval_subject(self, words: Words, request: Request) -> Subject | None:
        if isinstance(asked := request.asked, ApprovalAsked) and asked.plan:
            return proposal.subject(words, request.id, asked.plan, asked.action.detail)
        return None


FEATURE = Feature([commands, events], PlanHooks())
