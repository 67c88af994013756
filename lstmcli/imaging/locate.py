"""The locator: the chain of steps from a picture to the crops that might be its digit."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lstmcli.imaging import paper
from lstmcli.imaging.fit import fit, stroke_width
from lstmcli.imaging.frame import without_frame
from lstmcli.imaging.marks import Ink, Mark
from lstmcli.imaging.ruling import Ruling
from lstmcli.imaging.sheet import find_sheet
from lstmcli.inputs.pictures import Box, Picture, Pixels
from lstmcli.network.activations import Floats

AREA = 256 * 256  # pixels that the locator works on
_TINY = 32  # an image no larger than this is all digit: no lines, no shadows
_SMALL_MARK = 36  # a mark smaller than this is worth a closer look
_FAINTEST_STROKE = 0.08
_SECOND_ROUND_TRUST = 0.9
_CAUGHT_LINE_TRUST = 0.8

# Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands
# each image's arrays back to the system, and faulting them in again takes a tenth of the time.
np.empty(8 << 20, np.uint8)


class _Care(NamedTuple):
    slack: float  # for `Ruling.removed`: more takes more for lines
    cut: float  # for `Ink.mark`: more takes more for paper


_USUAL, _GENTLE, _BOLD = _Care(1.5, 0.3), _Care(1.1, 0.18), _Care(1.5, 0.55)


class Crop(NamedTuple):
    image: Floats  # (28, 28)
    box: Box | None  # in the upright picture
    has_neighbour: bool = False
    is_side_by_side: bool = False
    is_faint: bool = False  # no stronger than a crease, or than what is left of a line
    may_be_a_line: bool = False  # it runs off ruled paper, or nearly across it
    trust: float = 1.0  # weighs the model's confidence when crops compete


def _in_picture(box: Box, pixels: Pixels, shown: Box) -> Box:
    """`box` is in `pixels`, which show the part `shown` of the picture."""
    x, y = (shown[2] - shown[0]) / pixels.shape[2], (shown[3] - shown[1]) / pixels.shape[1]
    left, top = shown[0] + int(box[0] * x), shown[1] + int(box[1] * y)
    return left, top, shown[0] + round(box[2] * x), shown[1] + round(box[3] * y)


class _View:
    """Part of a picture as ink, with a form's box and the paper's lines found."""

    def __init__(self, pixels: Pixels, box: Box, is_light: bool) -> None:
        self.box, self.is_light, self.pixels = box, is_light, ~pixels if is_light else pixels
        _, height, width = pixels.shape
        self.reduction = (box[2] - box[0]) / width
        self.is_tiny = max(height, width) <= _TINY or min(height, width) < 12
        measure = paper.darkness_on_even_paper if self.is_tiny else paper.darkness
        self.darkness = measure(self.pixels)
        self.all_ink = self.darkness.max(axis=0)
        self.ruling = None if self.is_tiny else Ruling.find(self.all_ink)
        is_ruled = bool(self.ruling and self.ruling.has_many_lines)
        self.unframed = self.all_ink if self.is_tiny else without_frame(self.all_ink, is_ruled)
        self._inks: dict[float, Ink] = {}

    def ink(self, care: _Care) -> Ink:
        slack = care.slack if self.ruling else 0
        if slack not in self._inks:
            left = self.unframed
            if self.ruling:
                left = np.minimum(left, self.ruling.removed(slack))
            self._inks[slack] = Ink(left, None if left is self.all_ink else self.all_ink - left)
        return self._inks[slack]

    def mark(self, care: _Care) -> Mark | None:
        return self.ink(care).mark(care.cut)

    def crop(self, mark: Mark, trust: float = 1.0) -> Crop:
        faintest, may_be_a_line = _FAINTEST_STROKE, False
        if self.ruling:
            trust *= _CAUGHT_LINE_TRUST if mark.reaches_edge else 1
            faintest = max(faintest, min(0.2, 0.6 * self.ruling.strength))
            may_be_a_line = mark.reaches_edge or len(mark.ink) > 0.85 * len(self.all_ink)
        return Crop(
            fit(mark.ink),
            _in_picture(mark.box, self.pixels, self.box),
            mark.has_neighbour,
            mark.is_side_by_side,
            mark.contrast < faintest,
            may_be_a_line,
            trust,
        )


def _first_look(picture: Picture, ink: str) -> tuple[_View, Mark | None]:
    box = (0, 0, *picture.size)
    pixels = picture.view(box, AREA)
    if sheet := find_sheet(pixels):
        box = _in_picture(sheet, pixels, box)
        pixels = picture.view(box, AREA)
    is_light = paper.is_light_ink(pixels) if ink == "auto" else ink == "light"
    whole = _View(pixels, box, is_light)
    found = _closely(picture, whole)
    if found is None and whole.reduction > 4:  # a thin pen fades away when a big page is reduced
        found = _closely(picture, _View(picture.view(box, 12 * AREA), box, is_light))
    return found or (whole, None)


def _closely(picture: Picture, view: _View) -> tuple[_View, Mark] | None:
    """The view's mark, from a closer view if it is small and the picture has more to show."""
    mark = view.mark(_USUAL)
    if mark and max(mark.ink.shape) < _SMALL_MARK and view.reduction > 1.5:
        left, top, right, bottom = _in_picture(mark.box, view.pixels, view.box)
        margin = 3 * max(right - left, bottom - top, round(4 * view.reduction))
        near = (
            *(max(view.box[0], left - margin), max(view.box[1], top - margin)),
            *(min(view.box[2], right + margin), min(view.box[3], bottom + margin)),
        )
        closer = _View(picture.view(near, AREA), near, view.is_light)
        if found := closer.mark(_USUAL):
            has_neighbour = found.has_neighbour or (mark.has_neighbour and not mark.is_speck)
            view, mark = closer, found._replace(has_neighbour=has_neighbour)
    return (view, mark) if mark and not mark.is_speck else None


def _tight_mark(view: _View) -> Mark | None:
    """The mark that fills the image, if it is cut tight around one. Strokes along its edges,
    or from edge to edge, are then not lines."""
    if view.is_tiny:
        return None
    step = 1 + min(view.all_ink.shape) // 64
    sample = paper.darkness_on_even_paper(view.pixels[:, ::step, ::step]).max(axis=0)
    inked = sample > max(0.15, 0.5 * sample.max())
    if inked.any(axis=1).mean() < 0.75 or inked.any(axis=0).mean() < 0.6:
        return None
    return Ink(paper.darkness_on_even_paper(view.pixels).max(axis=0)).mark(0.4)


def _share_inside(mark: Mark, other: Mark) -> tuple[float, float]:
    """How much of `mark`'s width, and of its height, lies within `other`'s."""
    left, top, right, bottom = mark.box
    across = min(right, other.box[2]) - max(left, other.box[0])
    down = min(bottom, other.box[3]) - max(top, other.box[1])
    return across / (right - left), down / (bottom - top)


def _fuller_marks(view: _View, mark: Mark) -> Iterator[Mark]:
    """Marks with strokes that `mark` may have lost along with a line, or for being faint."""
    found = []
    if view.ruling or view.ink(_USUAL).has_faint_strokes(_USUAL.cut, _GENTLE.cut):
        gentle = view.mark(_GENTLE)
        found.append(gentle if gentle and gentle.reaches_edge <= mark.reaches_edge else None)
    if max(np.divide(mark.ink.shape, view.all_ink.shape)) > 0.55:
        found.append(_tight_mark(view))
    for other in filter(None, found):
        is_larger = min(_share_inside(other, mark)) < 0.85
        has_more = np.count_nonzero(other.ink > 0.2) > 1.15 * np.count_nonzero(mark.ink > 0.2)
        if min(_share_inside(mark, other)) > 0.8 and (is_larger or has_more):
            yield other


def _other_marks(view: _View, mark: Mark) -> Iterator[Mark]:
    """The same mark, told from its paper in other ways."""
    others = [view.mark(_BOLD)]
    if view.ruling:  # grey lines vanish from the differences between the channels
        others.append(Ink(np.ptp(view.darkness, axis=0)).mark(_USUAL.cut))
    for other in filter(None, others):
        if other.reaches_edge > mark.reaches_edge or other.has_neighbour > mark.has_neighbour:
            continue
        # One stroke of anything reads as a confident 1. Only lines excuse losing much.
        across, down = _share_inside(mark, other)
        if min(across, down) > 0.8 or (view.ruling and across > 0 and down > 0.45):
            yield other


def looks(picture: Picture, ink: str = "auto") -> Iterator[list[Crop]]:
    """Up to two rounds of crops. The first has the likeliest, then any that keep more ink and so
    may contradict it. The second costs more, and is for when the first leaves doubt."""
    view, mark = _first_look(picture, ink)
    if mark:
        yield [view.crop(each) for each in (mark, *_fuller_marks(view, mark))]
        yield [view.crop(other, _SECOND_ROUND_TRUST) for other in _other_marks(view, mark)]
    elif (tight := _tight_mark(view)) and stroke_width(tight.ink) > 0.2 * min(view.all_ink.shape):
        yield [view.crop(tight)]  # a 1 that fills a narrow crop, and was taken for its edge


def first_crop(picture: Picture, ink: str = "auto") -> Floats | None:
    return next((crops[0].image for crops in looks(picture, ink)), None)
