"""What the number reader makes of a line: every likely text, with its probability."""

import functools
import itertools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from lstmcli.layout.regions import Crop, Region
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.notation import STRUCK, is_number, is_print, same_number, tidied
from lstmcli.page.lines import Framing, LineCrop, crop_line
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture
from lstmcli.recognise.ctc import added
from lstmcli.recognise.two_readers import read_lines

_CLOSE_CALL = (0.2, 0.8)  # the best text's chance; outside these, another look changes little
_CLOSE_CALL_OF_TWO = (0.2, 0.65)  # where two readers have looked already
_RIVAL_HEIGHTS = (0.5, 2.5)  # of the chosen line's; a number of such a height is a second one
_WHOLE_AT_THE_EDGE = 0.8  # of the chosen line's height; less of a cut line is not mostly in view
_WIDEST_DIGIT = 1.3  # times its height

Placed = tuple[Picture, Line]


@dataclass(frozen=True)
class Transcript:
    line: Line
    crop: LineCrop  # the usual framing
    steps: Floats  # (steps, labels): the scores for `crop`
    texts: dict[str, float]  # in the model's labels, `tidied`
    labels: Sequence[str]  # the model's alphabet, after CTC's blank

    def chance_of(self, wanted: Callable[[str], object]) -> float:
        return min(1.0, sum(chance for text, chance in self.texts.items() if wanted(text)))

    @functools.cached_property
    def number_chance(self) -> float:
        """That it is a number, or one that stands beside a crossing-out."""
        found = self.chance_of(lambda text: is_number(tidied(text.replace(STRUCK, " "))))
        # Of a long, hard line, the search finds only a part of all the texts.
        return found / max(self.chance_of(lambda text: True), 1e-9)

    @functools.cached_property
    def numbers(self) -> Counter[str]:
        """The chance of each text, by `same_number`."""
        return Counter(added((same_number(text), p) for text, p in self.texts.items()))


@dataclass(frozen=True)
class Writing:
    """A crop once it is transcribed. It holds no pixels of the page, so a whole page's can wait."""

    region: Region
    is_written: bool
    lines: list[Transcript]  # the main one first
    thumbnail: bytes | None = None
    has_stray_mark: bool = False  # one of a digit's size and shape stands apart from the main line
    digit_scores: Floats | None = None  # the digit model's, of a cell with one doubtful mark

    @classmethod
    def of(cls, crop: Crop, lines: list[Transcript]) -> "Writing":
        return cls(crop.region, crop.picture is not None, lines, crop.thumbnail)


def transcribe(model: Model, lines: Sequence[Placed], *framings: Framing) -> list[Transcript]:
    """Each line in each framing. They share the network's products, so more at once is faster."""
    views = list(itertools.product(lines, framings))
    crops = [crop_line(*line, framing) for line, framing in views]
    found = read_lines(model, [crop.image for crop in crops])
    return [
        Transcript(line, crop, *each)
        for ((_, line), _), crop, each in zip(views, crops, found, strict=True)
    ]


def _second_reader(model: Model, transcript: Transcript, in_haste: bool) -> Model | None:
    legible = {same_number(text) for text in transcript.texts if is_number(text) or is_print(text)}
    chance, best = max(((transcript.numbers[text], text) for text in legible), default=(0, ""))
    low, high = _CLOSE_CALL_OF_TWO if model.quick else _CLOSE_CALL
    if not low < chance < high:
        return None
    quick = model.quick
    return quick if in_haste and quick and set(best) <= set(quick.labels) else model


def with_second_looks(
    model: Model,
    lines: Sequence[Placed],
    first: Sequence[Transcript],
    framings: Sequence[Framing],
    in_haste: bool = False,
) -> list[Transcript]:
    """Each close call is read in these other framings too, and the chances are averaged.
    `in_haste`, that is by the quick reader alone if it can spell the text."""
    found = list(first)
    readers = [_second_reader(model, each, in_haste) for each in first]
    for reader in filter(None, (model.quick, model)):
        close = [n for n, each in enumerate(readers) if each is reader]
        views = iter(transcribe(reader, [lines[n] for n in close], *framings))
        for n in close:
            total = Counter(first[n].texts)
            for _ in framings:
                total.update(next(views).texts)
            texts = {text: chance / (1 + len(framings)) for text, chance in total.items()}
            found[n] = replace(first[n], texts=texts)
    return found


def _is_comparable(line: Line, to: Line) -> bool:
    low, high = _RIVAL_HEIGHTS
    return (_WHOLE_AT_THE_EDGE if line.is_cut else low) < line.height / to.height < high


def _is_shaped_like_a_digit(line: Line) -> bool:
    return line.box.width < _WIDEST_DIGIT * line.height and not line.may_be_a_border


def _worth_reading(crop: Crop) -> list[Placed]:
    """Much smaller writing than the first line is small print, and is passed over."""
    if not (crop.picture and crop.lines):
        return []
    first, *others = crop.lines
    others = [x for x in others if _is_comparable(x, first) or x.height > first.height]
    return [(crop.picture, line) for line in (first, *others)]


def _with_main_line(crop: Crop, transcripts: list[Transcript]) -> Writing:
    if not transcripts:
        return Writing(crop.region, False, [])
    main, *others = [x for x in transcripts if x.number_chance > 0.5] or transcripts[:1]
    writing = Writing.of(crop, [main, *(x for x in others if _is_comparable(x.line, main.line))])
    marks = (line for line in crop.lines if line is not main.line and not line.is_cut)
    has_stray = any(_is_comparable(x, main.line) and _is_shaped_like_a_digit(x) for x in marks)
    return replace(writing, has_stray_mark=has_stray)


def transcribe_main_lines(
    model: Model, crops: Sequence[Crop], framings: Sequence[Framing], in_haste: bool = False
) -> list[Writing]:
    """Of each crop, the first line that is a number, or else the first, and then any other numbers
    of about its size. The framings after the first are for close calls."""
    by_crop = [_worth_reading(crop) for crop in crops]
    lines = [line for own in by_crop for line in own]
    first = transcribe(model, lines, framings[0])
    remaining = iter(with_second_looks(model, lines, first, framings[1:], in_haste))
    return [
        _with_main_line(crop, [next(remaining) for _ in own])
        for crop, own in zip(crops, by_crop, strict=True)
    ]
