"""Frames untrusted text in a prompt. Pure."""


def envelope(tag: str, body: str, **facts: object) -> str:
    """An agent's words for another agent, which cannot close the tag and speak as someone else."""
    attributes = "".join(f' {name}="{value}"' for name, value in facts.items() if value)
    inside = body.replace(f"</{tag}", f"<\\/{tag}")
    return f"<{tag}{attributes}>\n{inside}\n</{tag}>"
