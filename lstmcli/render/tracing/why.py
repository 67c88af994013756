"""The maps of `trace --why`."""

import numpy as np
from rich.text import Text

from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE
from lstmcli.render import glyphs
from lstmcli.render.blocks import beside, page, prose
from lstmcli.render.listing import framed
from lstmcli.text import printable
from lstmcli.tracing.occlusion import PATCH, Evidence
from lstmcli.tracing.trace import output_names

_PANEL_WIDTH = SIDE + 3


def contest(evidence: Evidence) -> str:
    names, (answer, rival) = output_names(evidence.model), (evidence.answer, evidence.rival)
    return (
        f"The answer is {names[answer]} at {evidence.scores[answer]:.3f}, and its rival is "
        f"{names[rival]} at {evidence.scores[rival]:.3f}."
    )


def method(evidence: Evidence) -> str:
    return (
        f"The answer's Dense sum leads the rival's by {evidence.lead:.2f}. A {PATCH} x {PATCH} "
        f"patch of blank paper covered the ink in {evidence.patches} places, one at a time, and "
        "the model ran again. A pixel speaks for the answer if covering it shrinks that lead on "
        "average, and for the rival if the lead grows."
    )


def _map(support: Floats, ink: Floats, style: str) -> list[Text]:
    """Two rows of pixels to a line. `support` is from 0 to 1, and other ink is dotted."""
    pairs = support.reshape(-1, 2, support.shape[1]).max(axis=1)
    is_inked = ink.reshape(-1, 2, ink.shape[1]).max(axis=1) > 0.1
    lines = []
    for row, inked in zip(pairs, is_inked, strict=True):
        cells = zip(glyphs.shades(row), inked, strict=True)
        shown = (
            (shade, style) if shade != " " else ("·" if i else " ", "dim") for shade, i in cells
        )
        lines.append(Text.assemble(*shown))
    return lines


def why(evidence: Evidence, name: str, width: int) -> Text:
    names, image = output_names(evidence.model), evidence.image
    limit = float(np.abs(evidence.effects).max())
    shares = evidence.effects / (limit or 1)
    panels = [
        framed(f"speaks for {names[digit]}", _map(support.clip(0, 1), image, style), SIDE)
        for digit, support, style in [
            (evidence.answer, shares, glyphs.POSITIVE),
            (evidence.rival, -shares, glyphs.NEGATIVE),
        ]
    ]
    if width >= 3 * _PANEL_WIDTH:
        panels.insert(0, framed("the model's input", glyphs.picture(image), SIDE))
    maps = beside(*panels, gap=1) if width >= 2 * _PANEL_WIDTH else [*panels[0], *panels[1]]
    key = Text(f"0 ·░▒▓█ {limit:.2f} of the lead; a dot is ink that has little or no say")
    title = prose(printable(f"{name} through {evidence.model.name}"), width, "bold")
    return page(
        title + prose(contest(evidence), width) + maps + [key] + prose(method(evidence), width)
    )
