"""Runs a project's set-up and check commands, which come from the owner's settings."""

from dataclasses import dataclass

from host_agent.errors import ProblemError
from host_agent.features.review.worktrees.placement import Placement
from host_agent.features.review.worktrees.setup import running_setup
from host_agent.harnesses.protocol import Launch
from host_agent.policy.redaction import Redactor
from host_agent.sessions.scripts import SECONDS, run_script
from host_agent.system.processes import Spawner

OUTPUT_KEPT = 6000  # characters, of its end


@dataclass(frozen=True)
class Scripts:
    spawner: Spawner
    placement: Placement
    redactor: Redactor

    async def set_up(self, command: str, launch: Launch, branch: str) -> None:
        async with running_setup(self.placement.spawner, launch, branch):
            if failure := await self.failure_of(command, launch):
                raise ProblemError("setup_failed", failure)

    async def failure_of(self, command: str, launch: Launch) -> str | None:
        """How it failed, in the launch's folder and confinement. None if it did not."""
        if not command.strip():
            return None
        if (ran := await run_script(self.spawner, command, launch)).code == 0:
            return None
        ending = f"exit code {ran.code}" if ran.code else f"ended after {SECONDS // 60} minutes"
        output = self.redactor.text(ran.output)[-OUTPUT_KEPT:]  # before a cut can halve a secret
        return f"$ {self.redactor.text(command)}\n{output.strip()}\n({ending})"
