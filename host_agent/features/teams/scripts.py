"""Runs a project's set-up and check commands, which come from the owner's settings."""

from host_agent.harnesses.protocol import Launch
from host_agent.policy.redaction import Redactor
from host_agent.sessions.scripts import SECONDS, run_script
from host_agent.system.processes import Spawner

OUTPUT_KEPT = 6000  # characters, of its end


async def failure_of(
    spawner: Spawner, redactor: Redactor, command: str, launch: Launch
) -> str | None:
    """How it failed, in the launch's folder and confinement. None if it did not."""
    if not command.strip() or (ran := await run_script(spawner, command, launch)).code == 0:
        return None
    ending = f"exit code {ran.code}" if ran.code else f"ended after {SECONDS // 60} minutes"
    output = redactor.text(ran.output)[-OUTPUT_KEPT:]  # in this order, or a cut halves a secret
    return f"$ {redactor.text(command)}\n{output.strip()}\n({ending})"
