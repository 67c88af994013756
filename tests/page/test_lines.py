"""Cutting a line out for the number reader, with boxes made by hand."""

import numpy as np
from PIL import Image

from lstmcli.page.geometry import Box
from lstmcli.page.lines import Framing, crop_line
from lstmcli.page.marks import Line
from lstmcli.page.picture import picture_of


def crop(page, box, ink, framing):
    line = Line(ink, ink, box, box, np.ones(3), is_cut=False, is_dust=False)
    return crop_line(picture_of(Image.fromarray(page)), line, framing)


def test_a_wide_margin_ends_at_the_picture_but_a_narrow_one_is_always_kept():
    page = np.full((200, 400), 230, np.uint8)
    page[50:150, 10:30] = page[50:150, 90:110] = 20
    cut = crop(page, Box(10, 50, 110, 150), np.ones((20, 20), np.float32), Framing(0.1, 1, 0.8))
    assert cut.box == (-15, 40, 190, 160)
    assert cut.image.shape == (32, 56)  # 205 × 32 / 120, to a multiple of 4
    assert (cut.image[16, 9] > 0.9, cut.image[16, :4].max()) == (True, 0)


def test_a_hairline_stands_out_from_a_shadow():
    page = np.full((400, 400), 230, np.uint8)
    page[:, :150] = 120
    page[50:350, 250] = 200
    ink = np.zeros((100, 34), np.float32)
    ink[:, 16:18] = 1
    row = crop(page, Box(200, 50, 300, 350), ink, Framing(0.1, 1, 0.5)).image[16]
    assert row[len(row) // 2 :].max() > 2 * row[0] > 0
