"""Transcribing the lines of writing in many cells at once, with no more work than each needs."""

from collections.abc import Sequence
from dataclasses import replace

from lstmcli.layout.regions import Crop
from lstmcli.network.model import Model
from lstmcli.notation import NO_NUMBER, is_number, is_print
from lstmcli.page.fit import stroke_width
from lstmcli.page.lines import Framing
from lstmcli.page.marks import Line
from lstmcli.recognise.ctc import likeliest
from lstmcli.recognise.digits import lone_digit_scores
from lstmcli.recognise.transcript import Placed, Transcript, Writing, transcribe, with_second_looks

_LONG, _START = 6, 3  # heights of its writing: a long line, and the start that may show it is words
_SURELY_WORDS = 0.97
_TRIED = 2  # long lines
_PLAIN = 0.98  # the reader's chance, past which the digit model is not asked
_THICKEST = 0.19  # of its height; in a blurred digit's ink, the digit model would see only a 0
_OTHER_FRAMINGS = (Framing(0.19, 1.3, 0.5),)


def _start_of(line: Line) -> Line:
    box = line.box
    return line._replace(box=box._replace(right=box.left + _START * box.height))


def _starts_with_words(text: str) -> bool:
    """A last character does not count, since it may be a digit that was cut in two."""
    return NO_NUMBER in (text[:-1] or text)


def _transcribed(model: Model, lines: Sequence[Placed]) -> list[Transcript]:
    """Of long handwritten words only the start is read. Print has to be read whole, so where the
    first few long lines are print, the starts of the others would be wasted."""
    long = [n for n, (_, line) in enumerate(lines) if line.box.width > _LONG * line.box.height]
    found: dict[int, Transcript] = {}
    for some in long[:_TRIED], long[_TRIED:]:
        starts = [(lines[n][0], _start_of(lines[n][1])) for n in some]
        for n, start in zip(some, transcribe(model, starts, Framing()), strict=True):
            if start.chance_of(_starts_with_words) > _SURELY_WORDS:
                found[n] = start
        if not found:
            break
    rest = [n for n in range(len(lines)) if n not in found]
    found.update(zip(rest, transcribe(model, [lines[n] for n in rest], Framing()), strict=True))
    return [found[n] for n in range(len(lines))]


def transcribe_cells(model: Model, crops: Sequence[Crop]) -> list[Writing]:
    lines = [(crop.picture, line) for crop in crops if crop.picture for line in crop.lines]
    remaining = iter(with_second_looks(model, lines, _transcribed(model, lines), _OTHER_FRAMINGS))
    writings = [Writing.of(crop, [next(remaining) for _ in crop.lines]) for crop in crops]
    all_scores = lone_digit_scores(model, list(map(_doubtful_mark, writings)))
    return [
        replace(writing, digit_scores=scores)
        for writing, scores in zip(writings, all_scores, strict=True)
    ]


def _doubtful_mark(writing: Writing) -> Line | None:
    if len(writing.lines) != 1:
        return None
    text, chance = likeliest(writing.lines[0].texts)
    if chance > _PLAIN and (is_number(text) or is_print(text)):
        return None
    line = writing.lines[0].line
    is_blob = stroke_width(line.body) > _THICKEST * len(line.body)
    return None if is_blob else line
