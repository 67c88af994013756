"""Where each character of a text stands, and how sure the reader is of it."""

import re
from itertools import pairwise

import numpy as np

from lstmcli.notation import as_shown, same_number
from lstmcli.page.filters import Mask
from lstmcli.recognise.ctc import BLANK, align
from lstmcli.recognise.transcript import Transcript
from lstmcli.results.numbers import Character

_SURE_INK = 0.6
_HEIGHTS_OF_A_ONE = 0.4, 0.9  # of the line's; a side of a box around the number is higher
_NARROW = 0.5  # a stroke's width over its height
_RULED = 0.55  # of full ink, along a row of the crop
_NEAR = 0.3  # of the line's height; a character is emitted this near to its ink


def characters_of(transcript: Transcript, text: str) -> list[Character]:
    """`text` is in the model's labels. Each reaches halfway to its neighbours' steps."""
    line, crop, steps = transcript.line.box, transcript.crop.box, transcript.steps
    emitted = align(steps, [transcript.labels.index(label) for label in text])
    places = [crop.left + (step + 0.5) * crop.width / len(steps) for step in emitted]
    between = (round((left + right) / 2) for left, right in pairwise(places))
    edges = [line.left, *(min(max(x, line.left), line.right - 1) for x in between), line.right]
    return [
        Character(
            as_shown(character),
            round(_chance_of_character(transcript, text, index), 7),
            [edges[index], line.top, max(edges[index + 1], edges[index] + 1), line.bottom],
        )
        for index, character in enumerate(text)
    ]


def _chance_of_character(transcript: Transcript, text: str, index: int) -> float:
    """That of the texts that keep it, whatever they make of the rest."""
    text = same_number(text)

    def keeps_it(other: str) -> bool:
        other = same_number(other)
        if len(other) == len(text):
            return other[index] == text[index]
        return other.startswith(text[: index + 1]) or other.endswith(text[index:])

    return transcript.chance_of(keeps_it)


def passes_over_a_stroke(transcript: Transcript) -> bool:
    """Whether the line's ink starts or ends with what may be a 1, and nothing was read there."""
    line, crop, steps = transcript.line, transcript.crop.box, transcript.steps
    ink, height = line.ink > _SURE_INK, len(line.body)
    if not (ends := [end for end in _end_strokes(ink) if _is_like_a_one(ink[:, end], height)]):
        return False
    emitted = np.flatnonzero(steps[:, BLANK] < 0.5)
    is_boxed = transcript.crop.image.mean(axis=1).max() > _RULED  # so it may be the box's side
    if is_boxed or not len(emitted):
        return False
    places = crop.left - line.box.left + (emitted + 0.5) * crop.width / len(steps)
    places *= ink.shape[1] / line.box.width  # as columns of `ink`
    return any(
        np.maximum(end.start - places, places - end.stop).min() > _NEAR * height for end in ends
    )


def _end_strokes(ink: Mask) -> list[slice]:
    """The first and the last run of inked columns, if there are two."""
    runs = [slice(*run.span()) for run in re.finditer(b"\x01+", ink.any(axis=0).tobytes())]
    return [runs[0], runs[-1]] if len(runs) > 1 else []


def _is_like_a_one(ink: Mask, line_height: int) -> bool:
    height, (low, high) = int(ink.any(axis=1).sum()), _HEIGHTS_OF_A_ONE
    return low < height / line_height < high and ink.shape[1] < _NARROW * height
