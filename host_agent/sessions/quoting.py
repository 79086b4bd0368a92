"""Frames untrusted text in a prompt. Pure."""

import re


def envelope(tag: str, body: str, **facts: object) -> str:
    """An agent's words for another agent, which cannot close the tag and speak as someone else."""
    attributes = "".join(f' {name}="{value}"' for name, value in facts.items() if value)
    return f"<{tag}{attributes}>\n{defused(body, tag)}\n</{tag}>"


def defused(text: str, tag: str = "") -> str:
    """With a backslash in whatever a model could take for the end of that tag, or of any."""
    return re.sub(rf"(?i)[<＜](?=[^\w<＜/／]*+[/／][^\w<＜]*+{tag})", r"\g<0>\\", text)
