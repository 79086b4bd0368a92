"""A harness whose turns the test plays, calling the real MCP server as an agent would."""

import asyncio
import json
from collections import defaultdict

import aiohttp

from host_agent.api import team as api
from host_agent.api.values import Model, Usage
from host_agent.harnesses.protocol import Capabilities, Result
from tests.host_agent.features.review.repository import Repository


class Refused(Exception):
    pass


class Played:
    """One turn."""

    def __init__(self, agent, prompt, turn):
        self.agent, self.launch, self.turn = agent, agent.launch, turn
        self.text = prompt and prompt.text
        self.tree = Repository(self.launch.folder)
        self.result = asyncio.Future()

    def end(self, answer="", **more):
        usage = Usage(input_tokens=100)
        self.result.set_result(Result(answer, **{"usage": usage} | more))

    async def call(self, tool, **arguments):
        result = await self._rpc("tools/call", {"name": tool, "arguments": arguments})
        text = result["content"][0]["text"]
        if result.get("isError"):
            raise Refused(text)
        return json.loads(text) if text[0] in "[{" else text

    async def tools(self):
        return {tool["name"] for tool in (await self._rpc("tools/list", {}))["tools"]}

    async def _rpc(self, method, params):
        server = self.launch.tools
        headers = {
            "Authorization": f"Bearer {server.token}",
            "Accept": "application/json, text/event-stream",
        }
        body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        async with aiohttp.request("POST", server.url, json=body, headers=headers) as response:
            return json.loads((await response.text()).rpartition("\ndata: ")[2])["result"]


class Puppet:
    def __init__(self, launch, started, wake):
        self.launch, self._started, self._wake = launch, started, wake
        self.state, self.steered = "idle", []

    def speak_up(self):
        """As when a background task reports."""
        self.state = "speaking"
        self._wake()

    async def run(self, prompt, turn):
        self.state = "idle"
        self._started.put_nowait(played := Played(self, prompt, turn))
        return await played.result

    async def steer(self, text):
        self.steered.append(text)
        return True

    async def close(self):
        self.state = "dead"


class Puppets:
    capabilities, title, installed, own_paths = Capabilities(), "Puppet", True, ()

    def __init__(self):
        self.started = defaultdict(asyncio.Queue)  # by label, or "lead"

    async def start(self, launch, wake):
        _, worker, rest = launch.instructions.partition('You are the worker "')
        return Puppet(launch, self.started[rest.partition('"')[0] if worker else "lead"], wake)

    async def models(self, folder):
        return [Model(id=folder.parent.name)]


class Crew:
    def __init__(self, rig, puppets, repo):
        self.rig, self.puppets, self.repo = rig, puppets, repo

    async def turn(self, name):
        return await asyncio.wait_for(self.puppets.started[name].get(), 30)

    async def lead(self, *labels, **fields):
        """The lead's first turn, once it has given these workers a task."""
        assert await self.rig.refusal(api.StartTeam, goal="Ship it", **fields) is None
        self.first = await self.rig.prompt("Ship it", **fields)
        lead = await self.turn("lead")
        if labels:
            hires = [{"label": x, "role": "dev", "initial_task": f"Do {x}"} for x in labels]
            await lead.call("create_workers", workers=hires)
        return lead

    async def view(self):
        return (await self.rig.order(api.ShowTeam)).team

    async def reaches(self, **states):
        async with asyncio.timeout(30):
            while (
                not states.items()
                <= {w.label: w.state for w in (await self.view()).workers}.items()
            ):
                await asyncio.sleep(0.02)

    async def finish(self, label, files):
        played = await self.turn(label)
        played.tree.write(files)
        played.end(f"{label} is ready")
        await self.reaches(**{label: "done"})
        return played
