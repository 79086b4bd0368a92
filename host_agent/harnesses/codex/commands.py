"""Codex's commands and skills, and the request that starts a turn."""

from dataclasses import dataclass, field
from pathlib import Path

from host_agent.api.skills import Skill
from host_agent.harnesses.codex.config import Table
from host_agent.harnesses.codex.messages import Extensions, ListedSkill, Page
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.protocol import Input

TURN, COMPACT = STARTS = "turn/start", "thread/compact/start"
BUILT_IN = (Skill(name="compact", description="Summarize the conversation to make room"),)


@dataclass(frozen=True)
class Catalogue:
    skills: dict[str, ListedSkill] = field(default_factory=dict)  # by their names in lower case

    @property
    def listed(self) -> list[Skill]:
        skills = (Skill(name=k, description=v.description) for k, v in self.skills.items())
        return [*(each for each in BUILT_IN if each.name not in self.skills), *skills]

    def request_for(self, prompt: Input) -> tuple[str, Table]:
        word, *rest = prompt.text.split(maxsplit=1) or [""]
        command = word[1:].lower() if prompt.slash else ""
        parts = [text_part(prompt.text)]
        if skill := self.skills.get(command):
            mention = " ".join([f"${skill.name}", *rest])
            parts = [text_part(mention), {"type": "skill", "name": skill.name, "path": skill.path}]
        elif command == "compact":
            return COMPACT, {}
        for image in prompt.images:
            parts.append({"type": "image", "url": f"data:{image.media_type};base64,{image.base64}"})
        return TURN, {"input": parts}


async def catalogue_of(server: AppServer, folder: Path) -> Catalogue:
    listed = await server.call("skills/list", Page[Extensions], cwds=[str(folder)])
    skills = (skill for extensions in listed.data for skill in extensions.skills if skill.enabled)
    return Catalogue({skill.name.lower(): skill for skill in skills})


def text_part(text: str) -> dict[str, str]:
    return {"type": "text", "text": text}
