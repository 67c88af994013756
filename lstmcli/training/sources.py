"""The published training sets and the installed fonts, as glyphs for the generator."""

import pickle
from pathlib import Path

import numpy as np
from PIL import Image

from lstmcli.inputs.datasets import load_dataset
from lstmcli.inputs.pages import Page
from lstmcli.network.model import OTHER
from lstmcli.page.geometry import Box
from lstmcli.page.picture import open_picture
from lstmcli.training.synthetic.glyphs import Alphabet, Glyphs, trace_digits, with_fonts

_DIGIT_ASPECT = 0.68  # a usual digit's width over its height


def _cut_out(grey: np.ndarray) -> Image.Image | None:
    """A clean scan of one digit, as light ink on black and cut to the ink."""
    ink = grey if np.median(grey[[0, -1]]) < 128 and grey.mean() < 100 else 255 - grey
    if not ink.any():
        return None
    full = np.quantile(ink[ink > 0.25 * ink.max()], 0.6)
    picture = Image.fromarray((ink / full * 255).clip(0, 255).astype(np.uint8))
    return picture.crop(Image.fromarray(ink > 0.25 * full).getbbox())


def _traced(path: str) -> Alphabet:
    dataset, pictures, labels = load_dataset(path), [], []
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


def load_glyphs(data: list[str], fonts: Path, cache: Path) -> Glyphs:
    """Tracing takes minutes, so its result is kept in `cache` for a run that is resumed."""
    if not cache.exists():
        glyphs = with_fonts({Path(path).name: _traced(path) for path in data}, fonts)
        cache.write_bytes(pickle.dumps(glyphs))
    loaded: Glyphs = pickle.loads(cache.read_bytes())
    return loaded
