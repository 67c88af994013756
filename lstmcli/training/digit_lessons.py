"""What the bundled digit model learns from: real digits, generated ones, and the ink finder's
own view of generated pages."""

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn.functional import cross_entropy

from lstmcli.layout.locate import Looks, locate
from lstmcli.network.model import DIGITS
from lstmcli.page.fit import fit
from lstmcli.page.geometry import Box
from lstmcli.page.picture import picture_of
from lstmcli.training.augment import augment
from lstmcli.training.examples import Example, Examples, examples_of, join
from lstmcli.training.module import Network
from lstmcli.training.recipes import DEFAULT
from lstmcli.training.synthetic import flourishes, nondigits, pens
from lstmcli.training.synthetic.chance import Rng, chance, log_uniform, pick
from lstmcli.training.synthetic.entries import Entry, extent, number_entry, other_entry
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.hands import Hand
from lstmcli.training.synthetic.pages import make_page
from lstmcli.training.synthetic.printing import printed

_WRITTEN, _PHOTOGRAPHED, _NONDIGITS = 150_000, 70_000, 16_000
_PAGE_SHAPES = ((128, 128), (144, 112), (96, 96), (64, 64), (64, 64), (64, 64), (48, 64))
_SAME_MARK = 0.65  # the overlap of two boxes, over their union


def _written(rng: Rng, glyphs: Glyphs) -> Example:
    digit = pick(rng, DIGITS)
    if chance(rng, 0.14):
        entry = other_entry(rng, glyphs)
    elif chance(rng, 0.05):
        entry = number_entry(rng, glyphs, str(int(10 ** rng.uniform(1, 2.3))), own_pen=0.3)
        entry = entry._replace(trimmings=[])
    elif chance(rng, 0.08):
        entry = Entry(printed(rng, glyphs, digit), digit, rng.normal(0, 0.04), [])
    else:
        hand = Hand(rng, glyphs, own_pen=chance(rng, 0.15), straightness=0.08)
        hand.path_share = 0 if hand.own_pen else 0.65
        entry = Entry(hand.write(digit), digit, rng.normal(0.05, 0.12), [])
        if digit == "0" and chance(rng, 0.7 if hand.own_pen else 0.1):
            entry.writing.strokes += flourishes.slash(rng, entry.writing.box())
    matrix = pens.leaning(entry.slant, rng.normal(0, 0.07))
    corner, span = extent(entry, matrix)
    scale = 48 / span.max()
    place = pens.Placement(matrix * scale, 5 - corner * scale)
    share = rng.uniform(0.07, 0.14) if entry.writing.picture else log_uniform(rng, 0.035, 0.17)
    ink = pens.cover(entry.writing, place, (58, 58), max(1.2, scale * share))
    rows, columns = np.nonzero(ink > 0.2 * ink.max())
    ink = ink[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]
    return fit(ink), entry.label


def _photographed(rng: Rng, glyphs: Glyphs) -> Example | None:
    """None if the ink finder took another mark, or lost too much of this one."""
    kind = pick(rng, ["digit"] * 7 + ["notebook"] * 2 + ["other"])
    page = make_page(rng, glyphs, pick(rng, _PAGE_SHAPES), kind)
    rows, columns = np.nonzero(page.ink > 0.4)
    if page.label is None or not len(rows) or np.ptp(rows) < 16:
        return None
    is_small_scan = kind != "notebook" and chance(rng, 0.5)
    scale = min(1, rng.uniform(12, 26) / np.ptp(rows)) if is_small_scan else 1
    size = round(page.image.width * scale), round(page.image.height * scale)
    picture = picture_of(page.image.resize(size, Image.Resampling.BILINEAR))
    lines = locate(picture, "auto", Looks(least_height=0))
    if not lines:
        return None
    edges = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]) * scale
    true, found = Box(*edges.round().astype(int).tolist()), lines[0].body_box
    both = found.within(true)
    shared = max(0, both.width) * max(0, both.height)
    if shared < _SAME_MARK * (true.width * true.height + found.width * found.height - shared):
        return None
    return fit(lines[0].body), page.label


def make_digits(rng: Rng, glyphs: Glyphs, as_published: Examples) -> Examples:
    """`as_published` are digits in MNIST's own form, which `--raw` must go on reading."""
    scanned = [
        (fit(glyph.picture / np.float32(255)), digit)
        for alphabet in glyphs.digit_sets.values()
        for digit, written in alphabet.items()
        for glyph in written[:1500]
        if glyph.picture is not None
    ]
    written = [_written(rng, glyphs) for _ in range(_WRITTEN)]
    photographed = [made for _ in range(_PHOTOGRAPHED) if (made := _photographed(rng, glyphs))]
    return join(
        as_published,
        as_published,  # or the generated digits would outnumber them three to one
        examples_of(scanned + written + photographed),
        nondigits.make(_NONDIGITS, as_published.images[:9999], rng),
    )


class DigitLessons:
    def __init__(self, examples: Examples) -> None:
        self._examples = examples

    def loss(self, network: Network, rng: Rng) -> Tensor:
        batch = self._examples.take(rng.integers(len(self._examples.labels), size=DEFAULT.batch))
        images, labels = map(torch.from_numpy, batch)
        untouched = torch.rand(len(labels), 1, 1) < 0.3
        logits = network.quick_logits(torch.where(untouched, images, augment(images)))
        return cross_entropy(logits, labels, label_smoothing=DEFAULT.label_smoothing)
