"""Transcribing the lines of writing in many cells at once, with no more work than each needs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lstmcli.imaging.ink import InkMap
from lstmcli.imaging.lines import LONGEST_LINE, Framing, crop_line
from lstmcli.imaging.marks import Line, find_lines
from lstmcli.imaging.tables.cutouts import Cutout
from lstmcli.inputs.boxes import Box
from lstmcli.inputs.pictures import Picture, picture_of
from lstmcli.network.model import Model
from lstmcli.reading.transcript import NO_NUMBER, Transcript, decode, is_number

_INK, _SURE_INK = 0.3, 0.75  # chances that a pixel is writing
_RIVAL = 0.5  # of the main line's height; a lower line is a note, or a stray stroke
_MOST_LINES = 3  # that are read in one cell
_FLAT = 6  # pixels of the ink map; a line that is lower is a dash, and holds no digit
_LONG, _START = 6, 3  # heights of its writing: a long line, and the start that may show it is words
_SURELY_WORDS = 0.97
# A number with a chance between these is read again from the ink map, which has no rules in it,
# unless it is so small there that its strokes run together.
_CLOSE_CALL, _LEAST_HEIGHT = (0.15, 0.75), 16

_Placed = tuple[Picture, Line]


def _plain_line(ink: InkMap) -> Line | None:
    """What `find_lines` gives for most cells, in a quarter of its time: all the ink, if it is sure,
    and nothing but full-height characters side by side."""
    is_ink = ink.writing > _INK
    ys, xs = np.flatnonzero(is_ink.any(axis=1)), np.flatnonzero(is_ink.any(axis=0))
    if not len(ys) or ys[-1] - ys[0] >= len(ys):
        return None
    starts = xs[np.diff(xs, prepend=-2) > 1]
    rows = np.maximum.reduceat(ink.writing, starts, axis=1) > _SURE_INK  # (rows, characters)
    if rows.sum(axis=0).min() < _RIVAL * len(ys) or np.diff(xs).max(initial=0) > len(ys):
        return None
    edges = int(xs[0]), int(ys[0]), int(xs[-1]) + 1, int(ys[-1]) + 1
    left, top, right, bottom = edges
    around = np.s_[max(0, top - 3) : bottom + 3, max(0, left - 3) : right + 3]
    pen, paper = ink.writing[around].ravel() ** 2, 1.001 - ink.writing[around].ravel()
    step = (paper / paper.sum() - pen / pen.sum()) @ ink.colours[around].reshape(-1, 3)
    box = Box(*(edge * ink.shown.height // len(is_ink) for edge in edges))
    own = ink.writing[top:bottom, left:right]
    return Line(own, own, box, box, step, is_cut=False, is_dust=False)


def _lines(cutout: Cutout) -> list[_Placed]:
    if cutout.ink is None or cutout.photo is None:
        return []
    picture = picture_of(cutout.photo)
    plain = _plain_line(cutout.ink)
    lines = [
        line
        for line in ([plain] if plain else find_lines(cutout.ink))
        if len(line.ink) >= _FLAT and line.box.width < LONGEST_LINE * line.box.height
    ]
    return [(picture, x) for x in lines if x.height >= _RIVAL * lines[0].height][:_MOST_LINES]


def _read(model: Model, lines: Sequence[_Placed], framing: Framing) -> list[Transcript]:
    crops = [crop_line(*each, framing) for each in lines]
    return [
        Transcript(line, crop, *decoded)
        for (_, line), crop, decoded in zip(lines, crops, decode(model, crops), strict=True)
    ]


def _start_of(line: Line) -> Line:
    box = line.box
    if box.width <= _LONG * box.height:
        return line
    return replace(line, box=box._replace(right=box.left + _START * box.height))


def _starts_with_words(text: str) -> bool:
    """A last character does not count, since it may be a digit that was cut in two."""
    return NO_NUMBER in (text[:-1] or text)


def _is_close_call(transcript: Transcript) -> bool:
    best = max((p for text, p in transcript.numbers.items() if is_number(text)), default=0)
    return _CLOSE_CALL[0] < best < _CLOSE_CALL[1] and len(transcript.line.ink) >= _LEAST_HEIGHT


def _mean(views: Sequence[Transcript]) -> Transcript:
    total: Counter[str] = Counter()
    for view in views:
        total.update(view.texts)
    return replace(views[0], texts={text: chance / len(views) for text, chance in total.items()})


def transcribe_cells(
    model: Model, cutouts: Sequence[Cutout], looks_again: bool = True
) -> list[list[Transcript]]:
    """Each cell's lines, the main one first."""
    by_cell = [_lines(cutout) for cutout in cutouts]
    lines = [line for own in by_cell for line in own]
    found = _read(model, [(picture, _start_of(line)) for picture, line in lines], Framing())
    unfinished = [
        n
        for n, each in enumerate(found)
        if each.line is not lines[n][1] and each.chance_of(_starts_with_words) < _SURELY_WORDS
    ]
    wholes = _read(model, [lines[n] for n in unfinished], Framing())
    for n, whole in zip(unfinished, wholes, strict=True):
        found[n] = whole
    close = [n for n, each in enumerate(found) if looks_again and _is_close_call(each)]
    cleaned = _read(model, [lines[n] for n in close], Framing(is_cleaned=True))
    for n, view in zip(close, cleaned, strict=True):
        found[n] = _mean([found[n], view])
    remaining = iter(found)
    return [[next(remaining) for _ in own] for own in by_cell]
