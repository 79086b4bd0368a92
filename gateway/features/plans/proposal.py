"""A proposed plan, on the card that asks for Allow. Pure."""

from cards.tree import Block, Code, Paragraph, Quote, Span, plain
from cards.wording import Words
from gateway.features.plans.actions import SendBack
from gateway.features.plans.views import revise_button
from gateway.store.hooks import Subject
from gateway.store.rows import Document
from gateway.views.phrases import shorten, visible
from host_agent.api.values import PlannedStep, Proposal

LONG_STEP = 300  # characters of a step's description, past which the whole comes as a file


def subject(words: Words, code: str, plan: Proposal, whole: str) -> Subject:
    """The goal and the steps. Descriptions may be cut short, but checks never are."""
    body: list[Block] = [Quote((plain(shorten(plan.goal, 200)),))]
    for number, step in enumerate(plan.steps, 1):
        new = (Span(f" ({words('plan.new_check')})", bold=True),) * step.new
        described = Span(f"{number}. ", bold=True), Span(shorten(step.desc, LONG_STEP))
        body += Paragraph((*described, *new)), _check(words, step)
    if plan.dropped:
        body.append(Paragraph((Span(words("plan.dropped_checks"), bold=True),)))
        body += (_check(words, step) for step in plan.dropped)
    if cut := any(len(step.desc) > LONG_STEP for step in plan.steps):
        body.append(Paragraph((Span(words("plan.whole_in_file", name="plan.md"), bold=True),)))
    return Subject(
        words("plan.changed" if plan.changed else "request.plan"),
        body,
        Document("plan.md", visible(whole)) if cut else None,
        note=(Paragraph((Span(words("plan.allow_covers"), italic=True),)),),
        alternative=revise_button(words, SendBack(request=code)),
    )


def _check(words: Words, step: PlannedStep) -> Block:
    if step.verify:
        return Code(visible(step.verify), "bash")
    return Paragraph((Span(words("plan.by_judgement"), italic=True), Span(visible(step.expected))))
