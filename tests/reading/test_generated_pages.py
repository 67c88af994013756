"""Seeded pages guard the bundled weights. They hold pen paths alone, and many are very hard."""

import numpy as np
import pytest
from PIL import Image

import lstmcli
from benchmarks.pages import form_box
from lstmcli.page.geometry import Box
from lstmcli.page.ink import find_ink
from lstmcli.page.picture import open_picture
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.pages import make_page
from tests.helpers import FIXTURES


def pages(kind, count, shape=(128, 128)):
    rng = np.random.default_rng(2026)
    made = (make_page(rng, Glyphs(), shape, kind) for _ in range(count))
    return [page for page in made if page.label is not None or kind == "sheet"]


def test_the_ink_finder_marks_the_writing():
    overlaps = []
    for page in pages("digit", 200):  # the median of fewer moves by chance
        with open_picture(page.image, page.ink.size) as picture:
            found = find_ink(picture, Box(0, 0, 128, 128)).writing
        overlaps.append(2 * (found * page.ink).sum() / (found**2 + page.ink**2).sum())
    assert np.median(overlaps) > 0.9


@pytest.mark.parametrize(("kind", "least"), [("digit", 0.85), ("notebook", 0.7)])
def test_digits_are_read_and_seldom_wrong_when_ok(kind, least):
    read = [(lstmcli.predict(page.image), int(page.label)) for page in pages(kind, 100)]
    assert np.mean([result.digit == label for result, label in read]) >= least
    assert sum(result.status == "ok" and result.digit != label for result, label in read) <= 3


def test_numbers_are_read_and_seldom_taken_for_one_digit():
    """These are the longer numbers among `pages("number", 100, (64, 160))` of 0.1.0. They are
    stored, since the share that can be read depends on how hard the generator makes them."""
    stored = np.asarray(Image.open(FIXTURES / "number-pages.webp")).reshape(-1, 64, 160, 3)
    labels = (FIXTURES / "number-pages.txt").read_text().split()
    read = zip((lstmcli.read(page).text or "" for page in stored), labels, strict=True)
    assert np.mean([a.replace(",", ".") == b.replace(",", ".") for a, b in read]) >= 0.65
    assert sum(lstmcli.predict(page).status == "ok" for page in stored) <= 3


def test_empty_form_boxes_are_blank():
    rng = np.random.default_rng(0)
    assert sum(lstmcli.predict(form_box([], rng)).status == "blank" for _ in range(200)) >= 198


def test_pages_with_only_stamps_creases_and_scraps_are_mostly_blank_and_seldom_ok():
    """These are `pages("empty", 60)` of 0.1.0. They are stored, since any change to the generator
    would draw 60 others, and the count would move by chance."""
    stored = np.asarray(Image.open(FIXTURES / "empty-pages.webp")).reshape(60, 128, 128, 3)
    statuses = [lstmcli.predict(page).status for page in stored]
    assert statuses.count("blank") >= 55
    assert statuses.count("ok") <= 1


def test_what_is_no_number_is_seldom_ok():
    assert sum(lstmcli.read(page.image).status == "ok" for page in pages("other", 60)) <= 3
