"""The two halves of `draw`: the canvas, and what the model makes of it."""

import numpy as np
from rich.text import Text

from lstmcli.network.activations import Floats
from lstmcli.network.model import OTHER, SIDE
from lstmcli.render import glyphs
from lstmcli.render.blocks import page, prose
from lstmcli.render.listing import STATUS_STYLES, framed, headline
from lstmcli.render.second_opinion import changed_answer
from lstmcli.results.digits import Result

_TALLEST_BARS = 10
_REASON_LINES = 2


def canvas(ink: Floats) -> Text:
    """`ink` has two rows for each line of the screen."""
    return Text("\n".join(glyphs.picture(ink)))


def _is_no_digit(result: Result) -> bool:
    return result.not_a_digit > (result.confidence or 0)


def reading_line(result: Result) -> Text:
    if _is_no_digit(result):
        return headline(result, f"none at {result.not_a_digit:.3f}")
    guess = "" if result.digit is None else f"{result.digit} at {result.confidence:.3f}"
    return headline(result, guess)


def _bars(result: Result, height: int) -> list[Text]:
    scores = [*(result.scores or [0.0] * OTHER), result.not_a_digit]
    best = OTHER if _is_no_digit(result) else result.digit
    styles = [STATUS_STYLES[result.status] * (n == best) for n in range(len(scores))]
    bars = [glyphs.upright_bar(score, height) for score in scores]
    rows = [[f" {bar[line] * 2}" for bar in bars] for line in range(height)]
    rows.append([*(f" {digit} " for digit in range(OTHER)), "none"])
    return [Text.assemble(*zip(row, styles, strict=True)) for row in rows]


def reading(result: Result, width: int, height: int) -> Text:
    image = np.zeros((SIDE, SIDE), np.float32) if result.image is None else result.image
    picture = framed("the model's input", glyphs.picture(image), SIDE)
    cause = result.cause or changed_answer(result)
    reason = prose(cause, width - 1, "dim")[:_REASON_LINES]
    room = height - len(picture) - _REASON_LINES - 2
    lines = [reading_line(result), *picture, *_bars(result, max(1, min(_TALLEST_BARS, room)))]
    return page([Text(" ") + line for line in lines + reason])
