"""Reading what is written in a table's cells, each by itself."""

import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from lstmcli.imaging.cells import Cutout
from lstmcli.imaging.lines import LONGEST_LINE
from lstmcli.imaging.marks import Line, find_lines
from lstmcli.imaging.mesh import Span
from lstmcli.inputs.pictures import picture_of
from lstmcli.network.model import Model
from lstmcli.reading.cells import Cell
from lstmcli.reading.numbers import judge_number
from lstmcli.reading.transcript import Transcript, is_number, transcribe

_RIVAL = 0.5  # of the main line's height; a lower line is a note, or a stray stroke
_MOST_LINES = 3  # that are read in one cell
_FLAT = 0.12  # of a cell's picture; a line that is lower is a dash, and holds no digit
_PICTURE_SIZE = (640, 96)  # pixels, at most
_SAMPLE = 16  # cells that are read to tell which way up a page is
_PLAINLY_UPRIGHT = 0.75  # of the sample reads as sure numbers, of which few look so upside down
_BETTER = (1.2, 1.0)  # another way up must score this many times the first, and this much more

_UNCLEAR = "there is a mark here, but no number; check it by eye"
_FAINT = "this may be a stray line and no number; check it by eye"
_SEVERAL = "more than one line of numbers in the cell; check it by eye"
_WITH_MORE = "there is other writing in the cell too; check it by eye"
_ASTRIDE = "the writing lies across a line, and may belong to the next cell; check it by eye"


@dataclass(frozen=True)
class Entry:
    span: Span
    cell: Cell  # with no place yet
    number_chance: float = 0.0  # that the writing is a number at all
    is_astride: bool = False

    @property
    def is_written(self) -> bool:
        return self.cell.status != "blank"


def _lines(cutout: Cutout) -> list[Line]:
    if cutout.ink is None:
        return []
    lowest = _FLAT * min(cutout.ink.shown[2:])
    lines = [
        line
        for line in find_lines(cutout.ink)
        if line.box.height > max(lowest, line.box.width / LONGEST_LINE)
    ]
    return [line for line in lines if line.height >= _RIVAL * lines[0].height][:_MOST_LINES]


def _transcripts(model: Model, cutouts: Sequence[Cutout]) -> list[list[Transcript]]:
    """Each cell's lines, the main one first."""
    lines = [_lines(cutout) for cutout in cutouts]
    wanted = [
        (picture_of(cutout.photo), line)
        for cutout, own in zip(cutouts, lines, strict=True)
        for line in own
        if cutout.photo
    ]
    transcripts = iter(transcribe(model, wanted))
    return [[next(transcripts) for _ in own] for own in lines]


def _judge(
    model: Model,
    cutout: Cutout,
    transcripts: list[Transcript],
    threshold: float,
    pattern: re.Pattern[str] | None,
) -> Entry:
    if cutout.photo is None:
        return Entry(cutout.span, Cell(None, "blank"))
    if not transcripts:
        return Entry(cutout.span, Cell(None, "unsure", reason=_UNCLEAR))
    chances = [each.chance_of(is_number) for each in transcripts]
    if sum(chance > 0.5 for chance in chances) > 1:
        return Entry(cutout.span, Cell(None, "several", reason=_SEVERAL), max(chances))
    number = judge_number(model, transcripts[0], threshold, pattern)
    cell = Cell(
        None, number.status, text=number.text, confidence=number.confidence, reason=number.reason
    )
    doubts = (
        (len(transcripts) > 1, _WITH_MORE),
        (cutout.is_astride, _ASTRIDE),
        (cutout.is_unmarked, _FAINT),
    )
    for applies, reason in doubts:
        if applies and cell.status == "ok":
            cell = replace(cell, status="unsure", reason=reason)
    return Entry(cutout.span, cell, min(chances), cutout.is_astride)


def _with_picture(entry: Entry, cutout: Cutout) -> Entry:
    if cutout.photo is None:
        return entry
    small, saved = cutout.photo.copy(), io.BytesIO()
    small.thumbnail(_PICTURE_SIZE)
    small.save(saved, "JPEG", quality=85)
    return replace(entry, cell=replace(entry.cell, picture=saved.getvalue()))


def read_entries(
    model: Model,
    cutouts: Sequence[Cutout],
    threshold: float,
    pattern: re.Pattern[str] | None,
    keeps_pictures: bool,
) -> list[Entry]:
    entries = [
        _judge(model, cutout, transcripts, threshold, pattern)
        for cutout, transcripts in zip(cutouts, _transcripts(model, cutouts), strict=True)
    ]
    return list(map(_with_picture, entries, cutouts)) if keeps_pictures else entries


def _legibility(model: Model, cutouts: Sequence[Cutout]) -> float:
    """About how many of the cells read as sure numbers. One that could be so upside down, such
    as 1 or 96, counts for less."""
    total = 0.0
    for main, *_ in filter(None, _transcripts(model, cutouts)):
        numbers = {text: chance for text, chance in main.numbers.items() if is_number(text)}
        if numbers:
            text = max(numbers, key=numbers.__getitem__)
            total += numbers[text] ** 2 * (1 if text.strip("01689.-/") else 0.5)
    return total


def turn_needed(model: Model, cutouts: Sequence[Cutout]) -> int:
    """The degrees clockwise at which a sample of the written `cutouts` reads best."""
    count = min(_SAMPLE, len(cutouts))
    # Steps of the golden ratio, so that the sample does not keep to one column.
    places = dict.fromkeys(int(n * 0.618034 % 1 * len(cutouts)) for n in range(4 * count))
    sample = [cutouts[place] for place in list(places)[:count]]
    upright = _legibility(model, sample)
    if upright >= _PLAINLY_UPRIGHT * len(sample):
        return 0
    scores = {
        degrees: _legibility(model, [cutout.turned(degrees) for cutout in sample])
        for degrees in (180, 90, 270)
    }
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > max(_BETTER[0] * upright, upright + _BETTER[1]) else 0
