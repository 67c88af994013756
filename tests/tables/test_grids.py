"""Finding a grid's rows and columns, with the bundled layout network."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

from lstmcli.errors import Error
from lstmcli.layout.regions import Span
from lstmcli.layout.table_finder.finding import find_grids
from lstmcli.layout.table_finder.looks import look_at_page
from lstmcli.page.picture import picture_of
from tests.tables.forms import COLUMN, MARGIN, MARKS, NUMBERS, ROW, form, middle, squared, write


def grids(page):
    picture = picture_of(page)
    return find_grids(picture, look_at_page(picture))


def shapes(page):
    return [grid.shape for grid in grids(page)]


def in_perspective(page):
    matrix = (1.3, 0.25, -90, 0.05, 1.35, -30, 0.0002, 0.0008)
    how = Image.Transform.PERSPECTIVE, matrix, Image.Resampling.BICUBIC
    return page.transform(page.size, *how, fillcolor="brown")


def bent(page):
    pixels = np.array(page)
    for x in range(page.width):
        pixels[:, x] = np.roll(pixels[:, x], round(14 * np.sin(x / 130)), axis=0)
    return Image.fromarray(pixels)


def in_shadow(page):
    y, x = np.mgrid[: page.height, : page.width]
    light = 0.6 + 0.3 * np.tanh((x + y - 480) / 6)
    return Image.fromarray((page * light[..., None]).astype(np.uint8))


def broken(page):
    for x in range(MARGIN + 30, page.width, 55):
        for y in range(MARGIN, page.height, ROW):
            page.paste("white", (x, y - 3, x + 10, y + 4))
    return page


def dashed(page):
    y, x = np.mgrid[: page.height, : page.width]
    page.paste(form(rules=None), mask=Image.fromarray((x + y) % 16 < 6))
    return page


def askew(page):
    return page.rotate(25, Image.Resampling.BICUBIC, expand=True, fillcolor="grey")


def blurred(page):
    return page.filter(ImageFilter.GaussianBlur(2.5))


def test_the_nodes_lie_where_the_rules_cross():
    [grid] = grids(form())
    crossings = np.meshgrid(MARGIN + COLUMN * np.arange(5), MARGIN + ROW * np.arange(6))
    np.testing.assert_allclose(grid.nodes, np.stack(crossings, axis=2) + 1, atol=2.5)
    assert (grid.merged, grid.cell_doubts) == ((), {})


@pytest.mark.parametrize(
    "spoil", [in_perspective, bent, in_shadow, broken, dashed, askew, blurred, ImageOps.grayscale]
)
def test_a_poor_photo_keeps_its_shape(spoil):
    assert shapes(spoil(form())) == [(5, 4)]


@pytest.mark.parametrize("way", ["x", "y"])
def test_lines_one_way_are_enough(way):
    assert shapes(form(without=[(way, n) for n in range(6)])) == [(5, 4)]


def test_faint_rules_count():
    assert shapes(form(rules=(235, 235, 235))) == [(5, 4)]


@pytest.mark.parametrize("open_ends", [[("x", 0), ("x", 4)], [("y", 0), ("y", 5), ("x", 4)]])
def test_cells_with_no_outer_border_count(open_ends):
    assert shapes(form(without=open_ends)) == [(5, 4)]


@pytest.mark.parametrize("degrees", [0, 180])
def test_a_heading_that_is_a_band_of_colour_is_a_row(degrees):
    page = form()
    page.paste((30, 50, 110), (MARGIN, MARGIN, MARGIN + 4 * COLUMN + 2, MARGIN + ROW + 2))
    for column, name in enumerate(MARKS[0]):
        write(page, name, *middle(0, column), ink="white")
    assert shapes(page.rotate(degrees, expand=True)) == [(5, 4)]


def test_a_shadow_along_a_tables_edge_is_no_row():
    page = form()
    page.paste((120, 120, 120), (0, 15, page.width, MARGIN))
    write(page, "Marks of the summer term", *middle(-1, 1.5))
    assert shapes(page) == [(5, 4)]


def test_a_column_of_tall_ones_is_no_rule():
    page = form([[""] * 4] * 8)
    for row in range(8):
        x, y = middle(row, 1)
        ImageDraw.Draw(page).line((x, y - 0.33 * ROW, x, y + 0.33 * ROW), "black", 3)
    assert shapes(blurred(page)) == [(8, 4)]


def test_bold_print_that_lines_up_between_faint_rules_makes_no_rules():
    rows = [["1170189", "Hilliam Millhill", "", ""] for _ in range(24)]
    page = form(rows, (215, 215, 215), cell=(190, 36), size=27)
    assert shapes(page.filter(ImageFilter.GaussianBlur(1.2))) == [(24, 4)]


def test_a_line_through_part_of_one_row_adds_no_row():
    page, y = form(MARKS + MARKS[1:]), MARGIN + 5.6 * ROW
    ImageDraw.Draw(page).line([MARGIN, y, MARGIN + 2 * COLUMN, y], "black", 2)
    assert shapes(page) == [(9, 4)]


def test_a_heading_over_several_columns_merges_them():
    page = form([["", "", "", ""], *MARKS[1:]])
    page.paste("white", (MARGIN + COLUMN + 9, MARGIN + 2, MARGIN + 4 * COLUMN - 9, MARGIN + ROW))
    write(page, "Midsummer examinations", *middle(0, 2))
    assert grids(page)[0].merged == (Span(0, 1, 1, 3),)


def test_a_rule_that_is_half_there_still_divides_its_rows():
    page, y = form([[""] * 6] * 5), MARGIN + 2 * ROW
    for x in MARGIN + COLUMN * np.array([0, 2, 4]):
        page.paste("white", (x + 30, y - 3, x + 100, y + 4))
    [grid] = grids(page)
    assert (grid.shape, grid.merged) == ((5, 6), ())


def test_the_largest_of_several_tables_is_first():
    page = Image.new("RGB", (700, 800), "white")
    page.paste(form(NUMBERS[:3]), (0, 0))
    page.paste(form(), (20, 330))
    assert shapes(page) == [(5, 4), (3, 3)]


def test_squared_paper_is_no_table_but_one_drawn_on_it_is():
    paper = squared(24)
    assert shapes(paper) == []
    drawn = form()
    paper.paste("navy", (30, 40), ImageOps.invert(drawn.convert("L")))
    assert shapes(paper) == [(5, 4)]


def test_a_register_of_empty_squares_beside_its_names_is_a_table():
    page = form([[""] * 24] * 20, without=[("x", n) for n in (1, 2, 3)], cell=(26, 26))
    assert shapes(page) == [(20, 21)]


def test_too_many_cells_are_refused():
    with pytest.raises(Error, match="more than 5,000 cells"):
        grids(form([["7"] * 75] * 75, cell=(20, 18), size=13))
