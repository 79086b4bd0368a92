"""A host with a plan, whose agents' turns the test plays."""

import asyncio
from collections import defaultdict

from host_agent.api import plan as api
from host_agent.api.events import ApprovalAsked
from host_agent.api.values import Action
from host_agent.features.plans import prompts
from host_agent.harnesses.protocol import Capabilities
from tests.host_agent.features.teams.puppets import Puppet

EDIT = Action(kind="edit", tool="Write", target="price.py")
ROLES = {"drafter": prompts.DRAFTER, "worker": prompts.WORKER, "judge": prompts.JUDGE}


def step(name, verify="true", *after, **more):
    return {
        "id": name,
        "desc": f"Do {name}",
        "expected": f"{name} is done",
        "verify": verify,
        "depends_on": after,
    } | more


class Cast:
    capabilities, title, installed, own_paths = Capabilities(), "Puppet", True, ()

    def __init__(self):
        self.started = defaultdict(asyncio.Queue)

    async def start(self, launch, wake):
        role = next((r for r, told in ROLES.items() if told in launch.instructions), "plain")
        return Puppet(launch, self.started[role], wake)


class Stage:
    def __init__(self, rig, cast, repo):
        self.rig, self.cast, self.repo = rig, cast, repo
        self._asked = 0

    async def turn(self, role="worker"):
        return await asyncio.wait_for(self.cast.started[role].get(), 30)

    async def draft(self, **who):
        assert await self.rig.refusal(api.StartPlan, goal="Ship it", **who) is None
        return await self.turn("drafter")

    async def submit(self, played, *steps):
        await played.call("submit_plan", steps=steps)
        played.end()

    async def asked(self):
        self._asked += 1
        return await self.rig.sees(ApprovalAsked, count=self._asked)

    async def decide(self, asked, verdict="allow", **fields):
        session = next(entry.session for entry in self.rig.entries if entry.event == asked)
        return await self.rig.decide(asked, verdict, session=session, **fields)

    async def allowed(self, *steps, **who):
        await self.submit(await self.draft(**who), *steps)
        assert await self.decide(await self.asked()) is None

    async def work(self, files=None, answer="Done."):
        played = await self.turn()
        played.tree.write(files or {})
        played.end(answer)
        return played

    async def reaches(self, phase):
        async with asyncio.timeout(30):
            while (plan := (await self.rig.order(api.ShowPlan)).plan).phase != phase:
                await asyncio.sleep(0.02)
        return plan

    async def pauses(self):
        return (await self.reaches("paused")).problem.code

    async def go_on(self, **fields):
        assert await self.rig.refusal(api.ContinuePlan, **fields) is None

    def rule(self, **project):
        self.rig.settings["projects"] = {"shop": {"path": str(self.rig.project)} | project}
