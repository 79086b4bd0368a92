"""The buttons of a limit's card, and the warning that one is nearly used."""

from gateway.calls import Call, on_event, on_press, prompts
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.limits import notices, views
from gateway.model import Session
from gateway.sessions import sessions
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api.invokes import Configure
from host_agent.api.limits import LimitNearlyUsed
from host_agent.api.values import Setup


@on_press(views.UseAgent)
def use_agent(call: Call, action: views.UseAgent) -> None:
    setup = Setup(harness=action.agent, model="", effort="")
    waiting = [
        tables.sessions.one(call.tx, name)
        for name in prompts.waiting_by_session(call, action.turns)
    ]
    # A plan goes back to its task's agent at every step, and a lead on it would only wait too.
    tasks = [(each, sessions.task_of(call.tx, each)) for each in waiting]
    alike = [t for s, t in tasks if (t.host, t.setup.harness) == (s.host, s.setup.harness)]
    for session in dict.fromkeys(each.id for each in (*alike, *waiting)):
        there = call.within(session)
        there.order(Configure(setup=setup), there.session(), in_line=True)


@on_press(views.CancelWaiting)
def cancel_waiting(call: Call, action: views.CancelWaiting) -> None:
    for session, waiting in prompts.waiting_by_session(call, action.turns).items():
        prompts.stop(call.within(session), waiting)


@on_event(LimitNearlyUsed)
def warn(tx: Tx, session: Session, event: LimitNearlyUsed) -> None:
    task, host = sessions.task_of(tx, session), tables.hosts.one(tx, session.host)
    person = tables.people.one(tx, task.person)
    to = Audience.of(person, task.place, task.id)
    clock = notices.clock(tx, person, task.place, host)
    desired.post(tx, to, views.warning_card(to.words, event, host.name, clock))
