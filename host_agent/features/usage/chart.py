"""Draws tokens per day as a bar chart that a phone can show whole."""

import io
import math
from collections.abc import Mapping
from datetime import date

from PIL import Image, ImageDraw, ImageFont

WIDTH, HEIGHT = 1080, 720
LEFT, TOP, RIGHT, BOTTOM = 150, 110, 1020, 630  # of the plot
MOST_DATES = 7
INK, GRID, BAR = "#1f2933", "#d9dee3", "#2f6fde"


def draw(tokens: Mapping[date, int]) -> bytes:
    """A PNG with a bar for each day, oldest first. It has no words that need translating."""
    image = Image.new("RGB", (WIDTH, HEIGHT), "white")
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(32)
    pen.text((30, 26), "Tokens", INK, ImageFont.load_default(42))
    most = max(1, *tokens.values())
    step = _step(most)
    top = math.ceil(most / step) * step

    def height(count: int) -> float:
        return BOTTOM - (BOTTOM - TOP) * count / top

    for count in range(0, top + 1, step):
        pen.line((LEFT, height(count), RIGHT, height(count)), GRID, 2)
        pen.text((LEFT - 16, height(count)), _label(count), INK, font, "rm")
    slot, every = (RIGHT - LEFT) / len(tokens), math.ceil(len(tokens) / MOST_DATES)
    for back, (day, count) in enumerate(sorted(tokens.items(), reverse=True)):
        middle, half = RIGHT - (back + 0.5) * slot, min(slot * 0.36, 70)
        if count:
            pen.rectangle(
                (middle - half, min(height(count), BOTTOM - 3), middle + half, BOTTOM), BAR
            )
        if back % every == 0:
            pen.text((middle, BOTTOM + 20), f"{day:%m-%d}", INK, font, "mt")
    image.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def _step(most: int) -> int:
    """A round distance between grid lines, of which there are five at most."""
    power: int = 10 ** max(0, len(str(most)) - 2)
    return next(power * factor for factor in (1, 2, 5, 10, 20) if power * factor * 5 >= most)


def _label(count: int) -> str:
    thousands = min((len(str(count)) - 1) // 3, 3)
    return f"{count / 1000**thousands:g}{('', 'k', 'M', 'B')[thousands]}"
