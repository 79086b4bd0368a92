"""The surroundings that are saved for a service: its command, folder and variables."""

from pathlib import Path

from pydantic import BaseModel, Field


class Launch(BaseModel):
    arguments: list[str]
    folder: Path
    variables: dict[str, str] = Field(repr=False)
    log: Path | None  # None where the system keeps the output
