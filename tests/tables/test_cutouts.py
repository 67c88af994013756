"""What the ink finder passed over beside a cell's writing."""

import numpy as np
import pytest

from lstmcli.layout.cutouts import Cutout
from lstmcli.layout.regions import Span
from lstmcli.page.geometry import Box
from lstmcli.page.ink import InkMap
from lstmcli.page.marks import find_lines


@pytest.mark.parametrize(
    ("mark", "edges"),
    [
        pytest.param(np.s_[27:29, 30:36], (30, 70), id="a minus"),
        pytest.param(np.s_[20:36, 73:75], (40, 75), id="a last l"),
        pytest.param(np.s_[20:36, 35:37], (35, 70), id="a first 1"),
        pytest.param(np.s_[:, 73:75], (40, 70), id="a rule"),
        pytest.param(np.s_[20:36, 80:82], (40, 70), id="a stroke that stands apart"),
    ],
)
def test_a_line_is_widened_over_what_may_be_a_part_of_it(mark, edges):
    writing, colours = np.zeros((56, 120), np.float32), np.full((56, 120, 3), 230, np.float32)
    writing[20:36, 40:70], colours[20:36, 40:70], colours[mark] = 1, 20, 20
    ink = InkMap(writing, colours, Box(0, 0, 120, 56))
    box = Cutout(Span(0, 0), ink=ink).with_its_signs(find_lines(ink)[0]).box
    assert (box.left, box.right) == edges
