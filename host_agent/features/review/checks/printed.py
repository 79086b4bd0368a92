"""A command's output as lines that are safe to match patterns against. Pure."""

from wcwidth import strip_sequences

READ = 500_000  # characters, from each end
LINES = 10_000  # likewise
LONGEST_LINE = 1000  # which also bounds what any pattern can cost


def lines_of(output: str) -> list[str]:
    """The lines, without colour. One that a progress bar wrote over is as it ended."""
    if len(output) > 2 * READ:
        output = f"{output[:READ]}\n…\n{output[-READ:]}"
    lines = output.split("\n")
    if len(lines) > 2 * LINES:
        lines[LINES:-LINES] = ["…"]
    last = (line.rstrip("\r").rpartition("\r")[2] for line in lines)
    return [strip_sequences(line[:LONGEST_LINE]).rstrip() for line in last]


def cut(text: str, longest: int) -> str:
    return text if len(text) <= longest else text[: longest - 1] + "…"
