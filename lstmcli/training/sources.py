"""The published training sets and the installed fonts, as glyphs for the generator."""

import pickle
from itertools import islice
from pathlib import Path

import numpy as np
from PIL import Image

from lstmcli.inputs.datasets import Dataset, load_dataset
from lstmcli.inputs.pages import Page
from lstmcli.network.model import OTHER
from lstmcli.page.geometry import Box
from lstmcli.page.picture import open_picture
from lstmcli.training.real_lines import real_digits, real_lines
from lstmcli.training.synthetic.glyphs import (
    Alphabet,
    Glyph,
    Glyphs,
    normalised,
    trace_digits,
    with_fonts,
)

_LANGUAGES = ("american-english", "french", "ngerman", "spanish", "portuguese", "italian", "danish")
_WORDS_KEPT = 60_000  # of each language
_DIGIT_ASPECT = 0.68  # a usual digit's width over its height


def _cut_out(grey: np.ndarray) -> Image.Image | None:
    """A clean scan of one digit, as light ink on black and cut to the ink."""
    ink = grey if np.median(grey[[0, -1]]) < 128 and grey.mean() < 100 else 255 - grey
    if not ink.any():
        return None
    full = np.quantile(ink[ink > 0.25 * ink.max()], 0.6)
    picture = Image.fromarray((ink / full * 255).clip(0, 255).astype(np.uint8))
    return picture.crop(Image.fromarray(ink > 0.25 * full).getbbox())


def _traced(dataset: Dataset) -> Alphabet:
    pictures, labels = [], []
    for source, label in zip(dataset.sources(), dataset.labels.tolist(), strict=True):
        if label == OTHER:
            continue
        if not isinstance(source, np.ndarray):
            with open_picture(Page(source), 10**6) as opened:
                source = opened.view(Box(0, 0, *opened.size), 10**6)[0]
        if picture := _cut_out(source):
            pictures.append(picture)
            labels.append(label)
    # Some sets stretch each digit to fill a square.
    if np.median([picture.width / picture.height for picture in pictures]) > 0.95:
        widths = [_DIGIT_ASPECT / (2 if label == 1 else 1) for label in labels]
        pictures = [
            p.resize((max(1, round(p.width * w)), p.height))
            for p, w in zip(pictures, widths, strict=True)
        ]
    return trace_digits(pictures, labels)


def _pen_digits(path: str) -> Alphabet:
    with np.load(path) as saved:
        strokes = np.split(saved["points"].astype(float), saved["stroke_lengths"].cumsum())
        counts, labels = saved["strokes_per_item"].tolist(), saved["labels"].tolist()
    alphabet: Alphabet = {}
    remaining = (np.vstack([stroke[:-1:2], stroke[-1:]]) for stroke in strokes)
    for count, label in zip(counts, labels, strict=True):
        own = [stroke for stroke in islice(remaining, count) if len(stroke) > 1]
        alphabet.setdefault(label, []).append(Glyph(normalised(own)))
    return alphabet


def _words(path: Path) -> list[str]:
    words = [word for word in path.read_text("utf-8").split() if word.isalpha()]
    return words[:: 1 + len(words) // _WORDS_KEPT]


def _gathered(data: list[str], fonts: Path, hands: Path, words: Path) -> Glyphs:
    glyphs = Glyphs(word_lists=[_words(words / language) for language in _LANGUAGES])
    for path in data:
        if path.endswith("strokes.npz"):
            glyphs.pen_digits = _pen_digits(path)
        elif (dataset := load_dataset(path, "train")).rows:
            glyphs.real_lines[Path(path).name] = real_lines(dataset)
        else:
            glyphs.digit_sets[Path(path).name] = _traced(dataset)
    digits = real_digits(line for lines in glyphs.real_lines.values() for line in lines)
    if all(digits.values()):
        glyphs.digit_sets["real lines"] = digits
    return with_fonts(glyphs, fonts, sorted(hands.rglob("*-latin-400-normal.woff")))


def load_glyphs(data: list[str], fonts: Path, hands: Path, words: Path, cache: Path) -> Glyphs:
    """Tracing takes minutes, so its result is kept in `cache` for a run that is resumed."""
    if not cache.exists():
        cache.write_bytes(pickle.dumps(_gathered(data, fonts, hands, words)))
    loaded: Glyphs = pickle.loads(cache.read_bytes())
    return loaded
