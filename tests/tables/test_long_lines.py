import numpy as np
import pytest
from PIL import Image

from lstmcli.layout.regions import Crop, Region
from lstmcli.page.geometry import Box
from lstmcli.page.marks import Line
from lstmcli.page.picture import picture_of
from lstmcli.recognise.cells import transcribe_cells
from tests.fakes import always


def cell(width):
    ink, box = np.ones((20, width), np.float32), Box(0, 0, width, 20)
    line = Line(ink, ink, box, box, np.ones(3, np.float32), False, False)
    return Crop(Region(box), picture_of(Image.new("RGB", (width, 20))), [line])


@pytest.mark.parametrize(
    ("label", "read"), [("#", [60, 100, 60, 60, 60]), ("7", [200, 100, 300, 200, 400])]
)
def test_only_the_start_of_long_handwritten_words_is_read(label, read):
    cells = [cell(width) for width in (200, 100, 300, 200, 400)]
    assert [each.lines[0].line.box.width for each in transcribe_cells(always(label), cells)] == read
