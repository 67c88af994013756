"""Published photos of handwritten numbers and words, as writing for the generator."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

import numpy as np
from PIL import Image

from lstmcli.engine import tuned
from lstmcli.errors import Error
from lstmcli.inputs.datasets import Dataset
from lstmcli.layout.locate import FOR_A_NUMBER, locate
from lstmcli.network.modelfile import bundled_model
from lstmcli.network.scores import scores
from lstmcli.notation import NO_NUMBER, STRUCK
from lstmcli.page.filters import Array, components, dilate
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture, open_picture
from lstmcli.training.synthetic.glyphs import Alphabet, Glyph, RealLine, trace_digits
from lstmcli.training.synthetic.pen_paths import fitted

_MOST_OF_A_LABEL = 70  # or the reader would learn the fees that a register repeats
_HEIGHT = 32  # pixels, of the writing
_WIDTHS = (0.22, 1.6)  # of a character, in heights; outside these the wrong marks were found
_SPECK, _LEAST_DIGIT = 8, 0.45  # pixels, and a share of the line's height
_INK = 70  # of 255
_UNLEANT, _UNLIKE = 0.65, 0.04  # a share of its lean, and a chance
_PAPER_GRAIN = 0.06  # of full ink
# The registers' own printed headings, and dashes, are published as words too.
_NOT_HANDWRITING = re.compile(r"#([^a-zé\"]*|Nos?\.?|Dates?\.?|Droits\.?|des|du)")


def _label(published: str) -> str | None:
    if published == "#struck":
        return STRUCK
    if published.startswith(NO_NUMBER):
        return None if _NOT_HANDWRITING.fullmatch(published) else NO_NUMBER
    return published


def _cut_out(picture: Picture, label: str) -> RealLine:
    lines = locate(picture, "dark", FOR_A_NUMBER)
    if not lines or lines[0].is_faint:
        raise Error("no writing")
    box = lines[0].box
    is_plausible = _WIDTHS[0] < box.width / box.height / len(label) < _WIDTHS[1]
    if not is_plausible and label not in (NO_NUMBER, STRUCK, "1"):
        raise Error("not this number")
    around = box.grown(1.5 * box.height, 0.5 * box.height).within(Box(0, 0, *picture.size))
    scale = min(1, _HEIGHT / box.height)
    size = round(around.width * scale), round(around.height * scale)
    grey = np.asarray(picture.resized(around, size).convert("L"), np.float32)
    left, top, right, bottom = (np.subtract(box, around[:2] * 2) * scale).round().astype(int)
    pen, paper = np.quantile(grey[top:bottom, left:right], [0.02, 0.7])
    ink = ((paper - grey) / max(paper - pen, 6) - _PAPER_GRAIN).clip(0, 1)
    edges = np.subtract(around, box[:2] * 2) / box.height
    levels = Image.fromarray((ink * 255).astype(np.uint8))
    return RealLine(levels, tuple(edges.tolist()), box.width / box.height, label)


def real_lines(dataset: Dataset) -> list[RealLine]:
    lines, counts = [], Counter[str]()
    examples = list(zip(dataset.pages(), dataset.texts, strict=True))
    for index in np.random.default_rng(0).permutation(len(examples)):
        page, published = examples[index]
        counts[published] += 1
        if (label := _label(published)) and counts[published] <= _MOST_OF_A_LABEL:
            try:
                with open_picture(page, 10**6) as picture:
                    lines.append(_cut_out(picture, label))
            except Error:
                continue
    return lines


def _separate_digits(line: RealLine) -> Iterator[tuple[Image.Image, int]]:
    """Each digit's picture and value, if the line has just one piece of ink for each."""
    picture = line.own_picture
    rows, columns, labels, boxes = components(picture > _INK)
    pieces = np.flatnonzero(np.bincount(labels) > _SPECK)
    widths, heights = (boxes[pieces, 2:] - boxes[pieces, :2]).T
    are_digits = (heights > _LEAST_DIGIT * len(picture)) & (widths < 1.3 * heights)
    if not (line.label.isdecimal() and len(pieces) == len(line.label) and are_digits.all()):
        return
    in_order = pieces[np.argsort(boxes[pieces, 0] + boxes[pieces, 2])]
    for piece, digit in zip(in_order, line.label, strict=True):
        own = np.zeros(picture.shape, bool)
        own[rows[labels == piece], columns[labels == piece]] = True
        yield _upright(picture * dilate(own, 1)), int(digit)


def _upright(ink: Array) -> Image.Image:
    """With most of its lean taken out, since the generator adds its own."""
    spread = np.cov(np.nonzero(ink > _INK))
    lean, (height, width) = _UNLEANT * spread[0, 1] / spread[0, 0], ink.shape
    shear = 1, lean, -height, 0, 1, 0
    upright = Image.fromarray(ink).transform(
        (width + 2 * height, height), Image.Transform.AFFINE, shear, Image.Resampling.BILINEAR
    )
    return upright.crop(upright.point(lambda level: level > _INK / 2).getbbox())


def real_digits(lines: Iterable[RealLine]) -> Alphabet:
    """Cut from the lines, so that their shapes can be written in any order and with any pen. One
    that the digit model finds quite unlike its label has lost a stroke, or has a neighbour's."""
    pairs = [pair for line in lines for pair in _separate_digits(line)]
    model, rng = bundled_model("default"), np.random.default_rng(0)

    def is_whole(glyph: Glyph, digit: str) -> bool:
        if not np.vstack(glyph.strokes).any():  # a blot thins to a point
            return False
        outputs = tuned.run(model, fitted(glyph.strokes, rng))
        return bool(scores(model, outputs)[int(digit)] > _UNLIKE)

    traced = trace_digits([picture for picture, _ in pairs], [digit for _, digit in pairs])
    return {digit: [x for x in own if is_whole(x, digit)] for digit, own in traced.items()}
