"""Transcribing the lines of writing in many cells at once, with no more work than each needs."""

from collections.abc import Sequence
from dataclasses import replace

from lstmcli.layout.regions import Crop
from lstmcli.network.model import Model
from lstmcli.notation import NO_NUMBER, is_number, is_print
from lstmcli.page.fit import stroke_width
from lstmcli.page.lines import Framing
from lstmcli.page.marks import Line
from lstmcli.recognise.digits import lone_digit_scores
from lstmcli.recognise.transcript import Writing, transcribe, with_second_looks

_LONG, _START = 6, 3  # heights of its writing: a long line, and the start that may show it is words
_SURELY_WORDS = 0.97
_PLAIN = 0.98  # the reader's chance, past which the digit model is not asked
_THICKEST = 0.19  # of its height; in a blurred digit's ink, the digit model would see only a 0
_OTHER_FRAMINGS = (Framing(0.19, 1.3, 0.5),)


def _start_of(line: Line) -> Line:
    box = line.box
    if box.width <= _LONG * box.height:
        return line
    return replace(line, box=box._replace(right=box.left + _START * box.height))


def _starts_with_words(text: str) -> bool:
    """A last character does not count, since it may be a digit that was cut in two."""
    return NO_NUMBER in (text[:-1] or text)


def transcribe_cells(
    model: Model, crops: Sequence[Crop], looks_again: bool = True
) -> list[Writing]:
    lines = [(crop.picture, line) for crop in crops if crop.picture for line in crop.lines]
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
    writings = [Writing.of(crop, [next(remaining) for _ in crop.lines]) for crop in crops]
    return [_with_digit_scores(model, each) for each in writings]


def _with_digit_scores(model: Model, writing: Writing) -> Writing:
    if len(writing.lines) != 1:
        return writing
    text, chance = max(writing.lines[0].texts.items(), key=lambda pair: pair[1])
    if chance > _PLAIN and (is_number(text) or is_print(text)):
        return writing
    line = writing.lines[0].line
    is_blob = stroke_width(line.body) > _THICKEST * len(line.body)
    return writing if is_blob else replace(writing, digit_scores=lone_digit_scores(model, line))
