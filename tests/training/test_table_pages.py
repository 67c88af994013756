"""The generated pages of tables, and the layout network's lessons."""

import numpy as np
import pytest

from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.tables.faces import Faces
from lstmcli.training.synthetic.tables.pages import make_table_page
from lstmcli.training.synthetic.tables.ruling import rule_table
from lstmcli.training.synthetic.tables.sheet import Sheet, Truth
from lstmcli.training.synthetic.tables.styles import choose_style
from lstmcli.training.synthetic.tables.table import set_table

FACES = Faces(Glyphs(), hands=2)


def count_runs(flags):
    return np.count_nonzero(np.diff(flags.astype(int), prepend=0) == 1)


@pytest.mark.parametrize("seed", range(25))
def test_the_truth_has_one_divider_between_each_row_and_the_next(seed):
    rng = np.random.default_rng(seed)
    sheet, style = Sheet(rng, (900, 1600)), choose_style(rng, 12)
    table = set_table(sheet, style, FACES, FACES.printed(rng, 12), (30, 30, 500, 300))
    rule_table(sheet, table)
    is_divider = sheet.truth & Truth.ROW_DIVIDER > 0
    # Merged cells have fewer, so the line down the table that meets most is taken.
    assert max(map(count_runs, is_divider.T[::4])) == len(table.rows) + 1


@pytest.mark.parametrize("size", [4, 10, 40])
def test_a_seed_fixes_the_page_and_its_maps_fit_it(size):
    page, again = (make_table_page(np.random.default_rng(size), FACES, size) for _ in range(2))
    assert page.image == again.image
    height, width = page.truth.shape
    assert (page.image.size, page.sizes.shape) == ((2 * width, 2 * height), (height / 2, width / 2))
    assert (page.truth & Truth.WRITING).any()
