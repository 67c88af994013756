"""From maps to a grid, given maps that the test draws. They need no network."""

import numpy as np
import pytest
from PIL import Image

from lstmcli import reasons
from lstmcli.errors import Error
from lstmcli.layout.regions import Span
from lstmcli.layout.table_finder.finding import find_grids, lines_outside
from lstmcli.layout.table_finder.maps import SIZE, Maps
from lstmcli.page.picture import picture_of

LEFT, TOP, ROW, COLUMN = 30, 24, 10, 32  # pixels of the maps, which are half the picture's size


class Drawn:
    """A table with a number in every cell."""

    def __init__(self, rows=8, columns=5, column=COLUMN):
        shape = rows * ROW + 2 * TOP, columns * column + 2 * LEFT
        self.rows, self.columns, self.writing, self.table, self.struck = np.zeros((5, *shape), "f")
        self.number = np.ones(shape, "f")
        bottom, right = TOP + rows * ROW, LEFT + columns * column
        self.table[TOP:bottom, LEFT:right] = 1
        for y in range(TOP, bottom + 1, ROW):
            self.rows[y - 1 : y + 1, LEFT:right] = 1
        for x in range(LEFT, right + 1, column):
            self.columns[TOP:bottom, x - 1 : x + 1] = 1
        self.lines = np.maximum(self.rows, self.columns)
        for y, x in np.ndindex(rows, columns):
            self.writing[TOP + y * ROW :, LEFT + x * column :][3:7, 3 : column - 3] = 1

    def maps(self, bend=lambda each: each):
        chances = self.rows, self.columns, self.writing, self.table, self.number, self.struck
        size = np.full(self.table.shape, SIZE, "f")
        return Maps(*map(bend, chances), 0 * size, size, bend(self.lines), 1, 2 * np.eye(3, 2))

    def picture(self):
        return picture_of(Image.new("L", [2 * side for side in self.table.shape[::-1]]))

    def grid(self, *bend):
        [grid] = find_grids(self.picture(), self.maps(*bend))
        return grid


def cell(row, column, rows=1, columns=1):
    """Without its dividers."""
    top, left = TOP + row * ROW, LEFT + column * COLUMN
    return np.s_[top + 1 : top + rows * ROW - 1, left + 1 : left + columns * COLUMN - 1]


def crossings(rows=8, columns=5):
    x, y = np.meshgrid(LEFT + COLUMN * np.arange(columns + 1), TOP + ROW * np.arange(rows + 1))
    return 2.0 * np.stack([x, y], axis=2)


def test_the_nodes_lie_where_the_dividers_cross():
    grid = Drawn().grid()
    np.testing.assert_allclose(grid.nodes, crossings(), atol=1.1)
    assert (grid.merged, grid.cell_doubts) == ((), {})


def test_rows_are_followed_along_a_bend_of_more_than_a_row():
    def drop(x):
        return 14 * np.cos((x - 110) / 60) - 7

    def bend(each):
        ys = np.arange(len(each))
        return np.array([np.interp(ys - drop(x), ys, line) for x, line in enumerate(each.T)], "f").T

    wanted = crossings()
    wanted[..., 1] += 2 * drop(wanted[..., 0] / 2)
    np.testing.assert_allclose(Drawn().grid(bend).nodes, wanted, atol=3.5)


def test_a_gap_in_a_divider_joins_no_cells_and_puts_only_its_own_in_doubt():
    drawn = Drawn()
    drawn.rows[cell(2, 1, rows=2)] = drawn.writing[cell(2, 1)] = 0
    grid = drawn.grid()
    assert (grid.shape, grid.merged) == ((8, 5), ())
    assert grid.cell_doubts == dict.fromkeys([(2, 1), (3, 1)], reasons.UNCLEAR_LINE)


def test_a_scrap_of_a_divider_adds_no_row():
    drawn = Drawn()
    drawn.rows[TOP + 3 * ROW + 4 :, LEFT:][:2, :COLUMN] = 1
    assert drawn.grid().shape == (8, 5)


def test_a_weak_divider_between_numbers_counts():
    drawn = Drawn()
    drawn.rows[cell(2, 0, 2, 5)] *= 0.3
    assert drawn.grid().shape == (8, 5)


@pytest.mark.parametrize(("rows_cut", "columns"), [(5, 5), (1, 6)])
def test_a_weak_divider_that_runs_through_many_numbers_is_no_column(rows_cut, columns):
    drawn, x = Drawn(), LEFT + COLUMN + COLUMN // 2
    drawn.columns[TOP:-TOP, x - 1 : x + 1] = 0.6
    drawn.writing[TOP + rows_cut * ROW :, x - 2 : x + 2] = 0  # as at a comma, or between columns
    assert drawn.grid().shape == (8, columns)


def test_writing_that_runs_across_places_merges_them_and_the_empty_ones_beside():
    drawn = Drawn()
    drawn.columns[cell(0, 1, 1, 4)] = drawn.writing[cell(0, 1, 1, 4)] = 0
    drawn.writing[cell(0, 2, 1, 2)][2:6, 9:-9] = 1
    drawn.number[cell(0, 1, 1, 4)] = 0  # a heading
    grid = drawn.grid()
    assert (grid.merged, grid.cell_doubts) == ((Span(0, 1, 1, 4),), {})


def test_a_double_line_is_no_row():
    drawn = Drawn()
    drawn.rows[cell(2, 0, 2, 5)] = 0
    drawn.rows[TOP + 3 * ROW + np.array([-3, -2, 1, 2]), LEFT:-LEFT] = 1
    assert drawn.grid().shape == (8, 5)


@pytest.mark.parametrize(("darkness", "chance"), [(1, 1), (0, 1), (0, 0.7)])
def test_an_empty_row_between_two_dividers_is_kept_even_if_lines_hardly_show(darkness, chance):
    drawn = Drawn()
    drawn.rows *= chance
    drawn.writing[cell(3, 0, 1, 5)] = 0
    drawn.lines *= darkness
    assert drawn.grid().shape == (8, 5)


def test_a_gap_with_no_lines_is_no_row_even_if_its_middle_is_weak():
    drawn = Drawn()
    drawn.writing[cell(3, 0, 1, 5)], drawn.rows[cell(3, 0, 1, 5)] = 0, 0.6
    drawn.lines *= 0
    assert drawn.grid().shape == (7, 5)


def test_two_numbers_that_touch_stay_in_their_own_cells():
    drawn = Drawn()
    drawn.columns[cell(2, 1, 1, 2)] = 0
    drawn.writing[cell(2, 1, 1, 2)][2:6, 2:-2] = 1
    grid = drawn.grid()
    assert (grid.merged, set(grid.cell_doubts)) == ((), {(2, 1), (2, 2)})


def test_a_row_that_is_struck_out_is_in_doubt_and_no_other():
    drawn = Drawn()
    drawn.struck[cell(4, 0, 1, 5)] = 1
    assert drawn.grid().cell_doubts == {(4, n): reasons.STRUCK_THROUGH for n in range(5)}


def test_the_writing_outside_a_table_is_found():
    drawn = Drawn()
    drawn.writing[4:9, 40:60] = 1
    outside = lines_outside(drawn.maps(), [drawn.grid()])
    assert outside.tolist() == [[[80, 8], [120, 8], [120, 18], [80, 18]]]


def test_too_many_cells_are_refused():
    with pytest.raises(Error, match="more than 5,000 cells"):
        Drawn(72, 72, column=10).grid()


def test_a_weak_divider_parts_numbers_that_stand_above_one_another():
    drawn = Drawn()
    drawn.rows[cell(2, 0, 2, 5)] *= 0.16
    drawn.lines[cell(2, 0, 2, 5)] = 0
    assert drawn.grid().shape == (8, 5)
