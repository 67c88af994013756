"""Published photos of handwritten numbers and words, as writing for the generator."""

import re
from collections import Counter

import numpy as np
from PIL import Image

from lstmcli.errors import Error
from lstmcli.inputs.datasets import Dataset
from lstmcli.layout.locate import locate
from lstmcli.notation import NO_NUMBER, STRUCK
from lstmcli.page.geometry import Box
from lstmcli.page.picture import Picture, open_picture
from lstmcli.training.synthetic.glyphs import RealLine

_MOST_OF_A_LABEL = 70  # or the reader would learn the fees that a register repeats
_HEIGHT = 32  # pixels, of the writing
_WIDTHS = (0.22, 1.6)  # of a character, in heights; outside these the wrong marks were found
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
    lines = locate(picture, "dark", 14)
    if not lines:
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
