"""The button that does what someone could have typed."""

from gateway.calls import Call, on_press
from gateway.model import RefusalError
from gateway.people import access
from gateway.views.actions import RunCommand


@on_press(RunCommand, role="viewer")
def run_command(call: Call, action: RunCommand) -> None:
    if not (command := call.gateway.handlers.commands.get(action.name)):
        raise RefusalError("chat.stale_button")
    access.require_role(call.person, command.role)
    command.run(call, f"{action.argument} {call.entered}".strip())
