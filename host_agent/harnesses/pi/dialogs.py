"""Answers the dialogs of Pi's extensions: the host's own, and any of the user's."""

import asyncio
from pathlib import Path

from pydantic import TypeAdapter

from host_agent.api.values import Choice, Question
from host_agent.harnesses.lines import write_line
from host_agent.harnesses.pi import tools
from host_agent.harnesses.pi.frames import Frame
from host_agent.harnesses.protocol import NO, YES, Denial, ToolServer, Turn
from host_agent.harnesses.reattaching import concerning
from host_agent.system.processes import Child


class Dialogs:
    def __init__(self, child: Child, home: Path, server: ToolServer | None) -> None:
        self._child = child
        self._home = home
        self._server = server

    async def answer(self, request: Frame, turn: Turn | None) -> None:
        """Outside a turn there is nobody to ask. Pi ignores an answer that it does not await."""
        reply: dict[str, object] = {"cancelled": True}
        try:
            if turn:
                with concerning(request.id):  # unlike a call's id, this is never used twice
                    reply = await self._reply(request, turn) or reply
        except (OSError, ValueError, LookupError) as error:
            reply = {"value": f"This could not be shown to the user: {error}"}
        finally:
            await write_line(
                self._child, {"type": "extension_ui_response", "id": request.id, **reply}
            )

    async def _reply(self, request: Frame, turn: Turn) -> dict[str, object] | None:
        match request.title:
            case "orcalink:permit":
                call = tools.Call.model_validate_json(request.placeholder)
                denial = await self._permit(call, turn)
                return {"value": denial.for_agent() if denial else "allow"}
            case "orcalink:question":
                questions = TypeAdapter(list[Question]).validate_json(request.placeholder)
                return {"value": await _ask(questions, turn)}
        return await _relay(request, turn)

    async def _permit(self, call: tools.Call, turn: Turn) -> Denial | None:
        if not tools.needs_permit(call.tool, self._server):
            return None
        return await turn.permit(await asyncio.to_thread(tools.action_of, call, self._home))


async def _ask(questions: list[Question], turn: Turn) -> str:
    answers = await turn.question(questions)
    if isinstance(answers, Denial):
        return answers.for_agent()
    pairs = zip(questions, answers, strict=True)
    return "\n\n".join(
        f"{question.text}\nAnswer: {', '.join(answer)}" for question, answer in pairs
    )


async def _relay(request: Frame, turn: Turn) -> dict[str, object] | None:
    """Another extension's dialog becomes a question."""
    labels = (YES, NO) if request.method == "confirm" else request.options
    text = f"{request.title}\n{request.message}".strip()
    choices = tuple(Choice(label=label) for label in labels)
    answers = await turn.question([Question(text=text, choices=choices)])
    if isinstance(answers, Denial):
        return None
    answer = ", ".join(answers[0])
    return {"confirmed": answer == YES} if request.method == "confirm" else {"value": answer}
