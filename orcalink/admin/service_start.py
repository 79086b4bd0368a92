"""How a service starts: the command, folder and variables that are saved for it."""

from pathlib import Path

from pydantic import BaseModel, Field


class ServiceStart(BaseModel):
    arguments: list[str]
    folder: Path
    variables: dict[str, str] = Field(repr=False)
    log: Path | None  # None where the system keeps the output
