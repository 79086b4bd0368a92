"""What a person can do to a plan from chat."""

import uuid
from dataclasses import dataclass
from datetime import date

from host_agent.api import plan as api
from host_agent.api.events import RequestSettled
from host_agent.api.invokes import Receipt
from host_agent.errors import ProblemError
from host_agent.features.plans import machine, records
from host_agent.features.plans.driver import Driver
from host_agent.features.plans.model import Plan
from host_agent.features.plans.worktrees import PlanWorktrees
from host_agent.features.usage.budgets import raise_budget
from host_agent.features.usage.ledger import Payer
from host_agent.features.usage.settings import WithBudgets
from host_agent.link.invokes import InvokeTable
from host_agent.store import requests, sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.workstation.rights import Rights

LONGEST_TEXT = 16_000  # characters of a goal or a revision


@dataclass(frozen=True)
class Orders:
    store: Store
    rights: Rights
    driver: Driver
    worktrees: PlanWorktrees

    def serve(self, table: InvokeTable) -> None:
        table.at_most_once(api.StartPlan, self._start)
        table.lookup(api.ShowPlan, self._show)
        table.order(api.StopPlan, self._stop)
        table.order(api.ContinuePlan, self._continue)
        table.order(api.RevisePlan, self._revise)
        table.order(api.EndPlan, self._end)

    async def _start(self, order: api.StartPlan) -> Receipt:
        """Starts a draft. What would stop the plan later is refused before anything is spent."""
        offer, goal = self.rights.offer, _checked(order.goal)
        known = await self.store.run(sessions.find, order.session)
        parent = known or offer.new_session(order.session, order.setup)
        if parent.parent or offer.harness(parent.harness).capabilities.takes_commands:
            raise ProblemError("plan_needs_agent")
        if parent.mode == "plan":
            raise ProblemError("plan_read_only")
        await self.worktrees.base_for(parent)
        plan = Plan(id=uuid.uuid4().hex, parent=parent.id, actor=order.actor, goal=goal)
        await self.store.run(self._begin, parent, plan)
        return Receipt()

    def _begin(self, tx: Transaction, parent: SessionRecord, plan: Plan) -> None:
        if sessions.find(tx, parent.id) is None:
            sessions.save(tx, parent)
        if (last := records.latest(tx, parent.id)) and last.phase not in machine.OVER:
            if last.phase != "drafting":
                raise ProblemError("plan_under_way")
            self.driver.enter(tx, machine.closed(last))
        self.driver.enter(tx, plan)

    async def _show(self, order: api.ShowPlan) -> api.PlanShown:
        view = (await self.store.run(_named, order.session, "")).view()
        return api.PlanShown.model_validate({"plan": self.store.redactor.value(view.model_dump())})

    def _stop(self, tx: Transaction, order: api.StopPlan) -> None:
        self.driver.enter(tx, machine.stopped(_named(tx, order.session, order.plan)))

    def _continue(self, tx: Transaction, order: api.ContinuePlan) -> None:
        plan = machine.continued(self._theirs(tx, order), order.pause)
        if order.raises:
            if order.actor.person != self.rights.owner:
                raise ProblemError("not_owner", owner=self.rights.owner)
            budgets = WithBudgets.of(self.rights.offer.settings).budgets
            payer = Payer(plan.paused_in, plan.parent, plan.actor.person, date.today().isoformat())
            raise_budget(tx, budgets, order.raises, payer, order.ceiling)
        self.driver.enter(tx, plan, resuming=plan.phase == "working")

    def _revise(self, tx: Transaction, order: api.RevisePlan) -> None:
        plan, revision = self._theirs(tx, order), _checked(order.text)
        revised = machine.revised(plan, revision)
        if order.request:
            request = requests.find_open(tx, order.request)
            if request is None or request.turn != plan.turn:
                raise ProblemError("unknown_request")
            answer = RequestSettled(
                request=request.id, settlement="answered", by=order.actor.person, reason=revision
            )
            requests.settle(tx, answer)
        self.driver.halt(tx, plan)
        self.driver.enter(tx, revised)

    def _end(self, tx: Transaction, order: api.EndPlan) -> None:
        self.driver.enter(tx, machine.closed(self._theirs(tx, order)))

    def _theirs(
        self, tx: Transaction, order: api.ContinuePlan | api.RevisePlan | api.EndPlan
    ) -> Plan:
        """The plan, if the caller asked for it or is the owner: its turns run as the former."""
        plan = _named(tx, order.session, order.plan)
        if order.actor.person not in (plan.actor.person, self.rights.owner):
            raise ProblemError("not_your_plan", person=plan.actor.person)
        return plan


def _named(tx: Transaction, parent: str, plan_id: str) -> Plan:
    plan = records.latest(tx, parent)
    if plan is None:
        raise ProblemError("no_plan")
    if plan_id not in ("", plan.id):
        raise ProblemError("plan_replaced")
    return plan


def _checked(text: str) -> str:
    if not text.strip():
        raise ProblemError("empty_prompt")
    if len(text) > LONGEST_TEXT:
        raise ProblemError("prompt_too_long", limit=f"{LONGEST_TEXT:,}")
    return text.strip()
