"""Pictures, bars and heat strips made of characters. Their shapes carry the meaning, so they
survive without colour. A console that is not Unicode prints them through `TO_ASCII`."""

import numpy as np
from rich.text import Text

from lstmcli.network.activations import Floats

NEGATIVE, POSITIVE = "dodger_blue1", "dark_orange3"  # apart for the colour-blind, on any background
GATE = "medium_purple3"
_LEVELS = "▁▂▃▄▅▆▇█"
_SHADES = " ░▒▓█"
_OPENNESS = "·░▒▓█"
_SIGNED = "≡=-·░▒█"
_EIGHTHS = " ▏▎▍▌▋▊▉"
# Dashes have little ink, so the stronger ones get a background, to weigh as much as the shades.
_SIGNED_STYLES = (
    f"grey100 on {NEGATIVE}",
    "grey100 on steel_blue",
    NEGATIVE,
    "dim",
    *[POSITIVE] * 3,
)
# One for one, so that no layout changes, and each scale keeps its order from light to heavy.
TO_ASCII = str.maketrans(
    f"{_LEVELS}·░▒▓≡▀{_EIGHTHS}─│┌┐└┘",
    '_.:=+*%#.:+*E"    ####-|++++',
)


def shades(row: Floats) -> str:
    """One character per pixel from 0 to 1."""
    return "".join(_SHADES[level] for level in np.rint(row.clip(0, 1) * 4).astype(int))


def picture(image: Floats) -> list[str]:
    """Two rows of pixels to a line, so that a square image looks square."""
    ink = image > 0.4 * image.max()
    return ["".join(" ▀▄█"[cell] for cell in row) for row in ink[::2] + 2 * ink[1::2]]


def upright_bar(share: float, height: int) -> str:
    """A character for each line, from the top."""
    eighths = round(share * height * 8)
    return "".join(f" {_LEVELS}"[min(8, max(0, eighths - 8 * n))] for n in reversed(range(height)))


def bar(share: float, width: int) -> str:
    whole, eighths = divmod(round(share * width * 8), 8)
    return ("█" * whole + _EIGHTHS[eighths].strip()).ljust(width)


def signed_strip(values: Floats, limit: float) -> Text:
    """One character per value, rising from -limit (lowest) to +limit (highest)."""
    strip = Text()
    for value in (values / limit).clip(-1, 1).tolist():
        style = "dim" if abs(value) < 0.125 else NEGATIVE if value < 0 else POSITIVE
        strip.append(_LEVELS[min(7, int((value + 1) * 4))], style)
    return strip


def heat(values: Floats, limit: float, signed: bool = True) -> Text:
    """One character per value, for strips that stack into a map: shades above 0, dashes below."""
    if not signed:
        levels = np.rint((values / limit).clip(0, 1) * 4).astype(int)
        return Text("".join(_OPENNESS[level] for level in levels), GATE)
    strip = Text()
    for level in np.rint((values / limit).clip(-1, 1) * 3).astype(int).tolist():
        strip.append(_SIGNED[level + 3], _SIGNED_STYLES[level + 3])
    return strip


def heat_key(signed: bool) -> Text:
    """Every character of `heat`, from lowest to highest."""
    return heat(np.linspace(-1, 1, 7) if signed else np.linspace(0, 1, 5), 1, signed)
