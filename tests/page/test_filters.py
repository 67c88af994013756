import numpy as np
import pytest
from PIL import Image, ImageFilter

from lstmcli.page.filters import close, components, dilate, is_one_piece
from lstmcli.page.fit import fit, stroke_width


@pytest.mark.parametrize("reach", [1, 2, 5])
def test_dilation_and_closing_match_pillows(reach):
    pixels = np.random.default_rng(reach).integers(0, 256, (31, 40), np.uint8)
    widest = Image.fromarray(pixels).filter(ImageFilter.MaxFilter(2 * reach + 1))
    np.testing.assert_array_equal(dilate(pixels, reach), widest)
    closed = np.asarray(widest.filter(ImageFilter.MinFilter(2 * reach + 1)))
    inside = np.s_[reach:-reach, reach:-reach]
    np.testing.assert_array_equal(close(pixels, reach)[inside], closed[inside])


def flood_fill(mask):
    left, parts = set(zip(*mask.nonzero(), strict=True)), set()
    while left:
        part = [left.pop()]
        for y, x in part:
            near = {(y + dy, x + dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1)} & left
            left -= near
            part += near
        parts.add(frozenset(part))
    return parts


@pytest.mark.parametrize("density", [0, 0.1, 0.3, 0.45, 0.6, 1])
def test_components_match_a_flood_fill(density):
    mask = np.random.default_rng(0).random((25, 33)) < density
    rows, columns, labels, boxes = components(mask)
    parts = [(rows[labels == label], columns[labels == label]) for label in range(len(boxes))]
    assert {frozenset(zip(*part, strict=True)) for part in parts} == flood_fill(mask)
    assert boxes.tolist() == [[x.min(), y.min(), x.max() + 1, y.max() + 1] for y, x in parts]


def test_one_piece_matches_a_flood_fill():
    masks = [mask for mask in np.random.default_rng(0).random((200, 5, 6)) < 0.5 if mask.any()]
    expected = [len(flood_fill(mask)) == 1 for mask in masks]
    assert set(expected) == {True, False}
    assert list(map(is_one_piece, masks)) == expected


@pytest.mark.parametrize("pen", [1, 6, 30])
def test_fit_gives_mnists_geometry(pen):
    ink = np.zeros((200, 120), np.float32)
    ink[:, :pen] = ink[100 : 100 + pen] = 1
    square = fit(ink)
    assert (square.shape, square.max(), np.count_nonzero(square.any(axis=1))) == ((28, 28), 1, 20)
    for profile in square.sum(axis=0), square.sum(axis=1):
        assert profile @ np.arange(28) / profile.sum() == pytest.approx(14, abs=0.51)
    assert 1.5 < stroke_width(square) < 3.5
