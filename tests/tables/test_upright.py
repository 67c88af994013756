"""The glance that spares most pages a reading upside down."""

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from lstmcli.page.picture import picture_of
from lstmcli.readers import upright
from tests.fakes import always


def page_with(lines, number=1.0, sideways=0.0):
    corners = np.array([[10, 10], [60, 10], [60, 25], [10, 25]], float)
    return SimpleNamespace(
        lines=np.array([corners + np.array([0, 20 * n]) for n in range(lines)]),
        in_maps=lambda points: points,
        number=np.full((300, 100), number),
        sideways=np.full((300, 100), sideways),
        writing=np.ones((300, 100)),
    )


@pytest.mark.parametrize(
    ("digit", "page", "is_upright"),
    [
        ("4", page_with(12), True),
        ("8", page_with(12), False),  # which is an 8 upside down too
        ("2", page_with(12), False),
        ("4", page_with(11), False),
        ("4", page_with(12, number=0), False),
        ("4", page_with(12, sideways=0.5), False),
    ],
)
def test_a_glance_needs_a_dozen_level_numbers_that_tell_the_way_up(digit, page, is_upright):
    picture = picture_of(Image.new("L", (100, 300), "white"))
    assert upright._is_upright_at_a_glance(always(digit), picture, page) == is_upright
