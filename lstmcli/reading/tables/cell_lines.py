"""Transcribing the lines of writing in many cells at once, with no more work than each needs."""

from collections.abc import Sequence
from dataclasses import replace

from lstmcli.imaging.lines import LONGEST_LINE, Framing
from lstmcli.imaging.marks import Line, find_lines
from lstmcli.imaging.tables.cutouts import Cutout
from lstmcli.inputs.pictures import picture_of
from lstmcli.network.model import Model
from lstmcli.reading.transcript import NO_NUMBER, Placed, Transcript, transcribe, with_second_looks

_RIVAL = 0.5  # of the main line's height; a lower line is a note, or a stray stroke
_MOST_LINES = 3  # that are read in one cell
_FLAT = 6  # pixels of the ink map; a line that is lower is a dash, and holds no digit
_LONG, _START = 6, 3  # heights of its writing: a long line, and the start that may show it is words
_SURELY_WORDS = 0.97
_OTHER_FRAMINGS = (Framing(0.19, 1.3, 0.5),)


def _lines(cutout: Cutout) -> list[Placed]:
    if cutout.ink is None or cutout.photo is None:
        return []
    picture = picture_of(cutout.photo)
    lines = [
        line
        for line in find_lines(cutout.ink)
        if len(line.ink) >= _FLAT and line.box.width < LONGEST_LINE * line.box.height
    ]
    return [(picture, x) for x in lines if x.height >= _RIVAL * lines[0].height][:_MOST_LINES]


def _start_of(line: Line) -> Line:
    box = line.box
    if box.width <= _LONG * box.height:
        return line
    return replace(line, box=box._replace(right=box.left + _START * box.height))


def _starts_with_words(text: str) -> bool:
    """A last character does not count, since it may be a digit that was cut in two."""
    return NO_NUMBER in (text[:-1] or text)


def transcribe_cells(
    model: Model, cutouts: Sequence[Cutout], looks_again: bool = True
) -> list[list[Transcript]]:
    """Each cell's lines, the main one first."""
    by_cell = [_lines(cutout) for cutout in cutouts]
    lines = [line for own in by_cell for line in own]
    found = transcribe(model, [(picture, _start_of(line)) for picture, line in lines], Framing())
    unfinished = [
        n
        for n, each in enumerate(found)
        if each.line is not lines[n][1] and each.chance_of(_starts_with_words) < _SURELY_WORDS
    ]
    wholes = transcribe(model, [lines[n] for n in unfinished], Framing())
    for n, whole in zip(unfinished, wholes, strict=True):
        found[n] = whole
    if looks_again:
        found = with_second_looks(model, lines, found, _OTHER_FRAMINGS)
    remaining = iter(found)
    return [[next(remaining) for _ in own] for own in by_cell]
