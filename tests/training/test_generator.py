import numpy as np
import pytest
from PIL import Image, ImageDraw

from lstmcli.training.synthetic.alphabet import LABELS
from lstmcli.training.synthetic.glyphs import Glyphs, trace_digits
from lstmcli.training.synthetic.lines import make_line
from lstmcli.training.synthetic.pages import make_page
from lstmcli.training.synthetic.skeletons import thin, trace_strokes


def ring():
    picture = Image.new("L", (30, 40))
    ImageDraw.Draw(picture).ellipse([0, 0, 29, 39], outline=255, width=6)
    return picture


def test_a_bar_is_thinned_to_its_middle_row():
    bar = np.zeros((1, 9, 30), bool)
    bar[0, 2:7, 2:28] = True
    rows, columns = np.nonzero(thin(bar)[0])
    assert set(rows) == {5}  # row 4, and the margin
    assert len(columns) >= 20


def test_a_ring_is_traced_as_one_closed_stroke_along_its_middle():
    [stroke] = trace_strokes(thin(np.asarray(ring())[None] > 0)[0])
    assert np.hypot(*(stroke[0] - stroke[-1])) < 2
    assert np.hypot(*((stroke - [15.5, 20.5]) / [12, 17]).T) == pytest.approx(1, abs=0.12)


def test_the_same_seed_makes_the_same_pages_and_lines():
    glyphs = Glyphs({"rings": trace_digits([ring()] * 10, range(10))})

    def made(seed):
        rng = np.random.default_rng(seed)
        pages = [make_page(rng, glyphs, (48, 64)) for _ in range(40)]
        lines = [make_line(rng, glyphs) for _ in range(40)]
        assert all(page.image.size == (64, 48) and page.ink.shape == (48, 64) for page in pages)
        assert not any(page.ink.any() for page in pages if page.label == "")
        assert all(len(line) == 32 and np.isfinite(line).all() for line, _ in lines)
        assert set("".join(label for _, label in lines)) <= set(LABELS)
        return [page.image.tobytes() for page in pages] + [line.tobytes() for line, _ in lines]

    assert made(0) == made(0) != made(1)
