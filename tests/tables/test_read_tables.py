"""`lstmcli.read_tables`: what is read, and where it is put."""

import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import lstmcli
from lstmcli.inputs.decoding import decode_file
from lstmcli_samples.make_table import ROWS
from tests.drawing import write
from tests.helpers import ROOT, SAMPLES
from tests.tables import forms
from tests.tables.forms import COLUMN, MARGIN, MARKS, NUMBERS, ROW, form, middle, numbers_of

TRUTH = forms.truth_of(MARKS)


def read(page, **options):
    [table] = lstmcli.read_tables(page, **options)
    return table


@pytest.mark.parametrize("mode", ["RGB", "L", "1"])
def test_every_cell_is_read_in_its_place(mode):
    table = read(form().convert(mode, dither=Image.Dither.NONE))
    assert numbers_of(table) == TRUTH
    assert (table.page, table.number, table.rotate, table.doubt) == (1, 1, 0, None)
    cell = table.rows[3][2]
    assert (cell.status, cell.table, cell.row, cell.column) == ("ok", 1, 4, 3)
    corners = MARGIN + np.array([2 * COLUMN, 3 * ROW, 3 * COLUMN, 4 * ROW])
    np.testing.assert_allclose(cell.box, corners, atol=4)
    words = [(cell.row, cell.column) for cell in table.cells if cell.is_words]
    assert words == [(1, 1), (1, 2), (1, 3), (1, 4), (2, 1), (3, 1), (4, 1), (5, 1)]


@pytest.mark.parametrize("rules", ["black", None])
@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_page_is_turned_upright(degrees, rules):
    table = read(form(rules=rules).rotate(degrees, expand=True))
    assert (table.rotate, numbers_of(table)) == (degrees, TRUTH)
    left, top, right, bottom = table.rows[1][1].box
    x, y = middle(1, 1)
    assert left < x < right
    assert top < y < bottom
    assert f"turned {degrees} degrees" in table.rows[1][1].reason


def test_a_page_is_not_turned_against_the_callers_word():
    sideways = form().rotate(90, expand=True)
    assert read(sideways, rotate=0).rotate == 0
    assert numbers_of(read(sideways, rotate=90)) == TRUTH


def test_light_writing_on_a_dark_page():
    assert numbers_of(read(ImageOps.invert(form(NUMBERS)))) == NUMBERS


def test_small_writing_in_large_cells():
    assert numbers_of(read(form(NUMBERS, cell=(260, 200)))) == NUMBERS


def test_writing_that_crosses_a_rule_stays_whole_in_its_own_cell():
    page, (x, y) = form([["34", "", "45"], ["27", "", "53"], ["48", "37", "24"]]), middle(0, 1)
    forms.write(page, "72", x, y + 0.3 * ROW, 36, "navy")
    assert [row[1] for row in numbers_of(read(page))] == ["72", "", "37"]


def test_the_edge_of_a_deep_shadow_is_no_writing():
    page, (x, y) = np.array(form([NUMBERS[0], ["", "", ""], ["", "", ""]])), middle(1, 2)
    page[int(y) :, int(x) :] //= 4
    blurred = Image.fromarray(page).filter(ImageFilter.GaussianBlur(1))
    assert numbers_of(read(blurred))[1:] == [["", "", ""]] * 2


def test_a_merged_cell_is_read_once_at_its_first_place():
    page = form([["", "", "45"], *NUMBERS[1:]])
    page.paste("white", (MARGIN + COLUMN - 4, MARGIN + 2, MARGIN + COLUMN + 5, MARGIN + ROW))
    forms.write(page, "3472", MARGIN + COLUMN, MARGIN + ROW / 2)
    assert numbers_of(read(page))[0] == ["3472", "", "45"]


@pytest.mark.parametrize(
    ("shape", "box"),
    [
        ("line", (-30, 0, 30, 1)),
        ("line", (-30, 16, 30, 16)),
        ("ellipse", (-14, -12, 14, 12)),
        ("rectangle", (-65, -25, 65, 25)),
    ],
    ids=["dash", "dash by a rule", "blot", "inked over"],
)
def test_a_mark_that_is_no_number_is_neither_blank_nor_ok(shape, box):
    page, how = form(), {"width": 3} if shape == "line" else {}
    getattr(ImageDraw.Draw(page), shape)(np.add(box, middle(2, 2) * 2).tolist(), "navy", **how)
    cell = read(page).rows[2][2]
    assert cell.status == "unsure"
    assert cell.needs_checking


@pytest.mark.parametrize("lost", [("y", 2), ("x", 2)])
def test_a_lost_rule_moves_no_number(lost):
    rows = [row * 2 for row in NUMBERS + NUMBERS[2:]]
    assert numbers_of(read(form(rows, without=[lost]))) == rows


def test_a_row_that_is_struck_out_is_not_ok_and_the_others_are():
    page, y = form(MARKS + MARKS[1:]), middle(3, 0)[1]
    ImageDraw.Draw(page).line([MARGIN - 10, y - 2, MARGIN + 4 * COLUMN + 5, y + 2], "navy", 2)
    sure = {cell.row for cell in read(page).cells if cell.status == "ok"}
    assert sure == {2, 3, 5, 6, 7, 8, 9}


def test_a_row_that_is_written_under_the_frame_is_read():
    page = form([*MARKS, ["", "", "", ""]], rules=None)
    page.paste(form().crop((0, 0, page.width, MARGIN + 5 * ROW + 3)))
    for column, text in enumerate(MARKS[1]):
        forms.write(page, text, *middle(5, column))
    assert numbers_of(read(page)) == [*TRUTH, TRUTH[1]]


def test_a_number_far_from_the_table_is_counted_in_a_note():
    page = Image.new("RGB", (660, 700), "white")
    page.paste(form())
    forms.write(page, "4725", 330, 620)
    assert read(page).rows[1][1].reason == "1 number outside any table was not read; see --overlay"


def test_an_upright_form_with_no_numbers_stays_upright():
    table = read(form([MARKS[0], *([row[0], "", "", ""] for row in MARKS[1:])]))
    assert (table.rotate, len(table.rows)) == (0, 5)


def test_a_few_words_are_no_table():
    page = Image.new("RGB", (680, 440), "white")
    forms.write(page, "Scanned copy", 520, 400)
    assert list(lstmcli.read_tables(page)) == []


@pytest.mark.parametrize("paper", ["plain", "squared"])
def test_a_list_with_no_rules_is_read_by_its_lines(paper):
    page = form(rules=None)
    if paper == "squared":
        page, writing = forms.squared(20, page.size), ImageOps.invert(page.convert("L"))
        page.paste("navy", mask=writing)
    page = page.rotate(4, Image.Resampling.BICUBIC, fillcolor="white")
    assert numbers_of(read(page)) == TRUTH


def test_a_few_boxes_with_no_numbers_do_not_hide_a_list():
    page = Image.new("RGB", (660, 600), "white")
    page.paste(form([["Hannah", "", "Karen"]]))
    page.paste(form(NUMBERS, rules=None), (0, 170))
    assert NUMBERS in [numbers_of(table)[-4:] for table in lstmcli.read_tables(page)]


def test_the_parts_of_a_digit_that_fills_many_squares_are_no_sure_numbers():
    page = write(forms.squared(60, (420, 420)), 4, 70, 70, 280, "navy", 5)
    sure = [c.text for t in lstmcli.read_tables(page) for c in t.cells if c.status == "ok"]
    assert sure in ([], ["4"])


def test_an_empty_form_is_a_table_and_an_empty_page_is_none():
    assert numbers_of(read(form([["", "", ""]] * 2))) == [["", "", ""]] * 2
    assert list(lstmcli.read_tables(Image.new("L", (300, 200), 240))) == []


def test_columns_keep_their_numbers():
    table = read(form(), columns="2,4-")
    assert [cell.column for cell in table.rows[0]] == [2, 4]
    assert numbers_of(table) == [row[1::2] for row in TRUTH]
    with pytest.raises(lstmcli.Error, match="has 4 columns, and none of --columns"):
        read(form(), columns="7")


def test_a_pattern_leaves_other_numbers_unsure():
    cells = read(form(NUMBERS), pattern="[23].").cells
    assert {cell.text for cell in cells if cell.status == "ok"} == {"34", "27", "37", "24", "35"}


def test_pages_of_a_pdf(tmp_path):
    pages = [form(NUMBERS[:2]), form(NUMBERS[2:]), form(NUMBERS[1:3])]
    pages[0].save(tmp_path / "a.pdf", save_all=True, append_images=pages[1:], resolution=200)
    tables = lstmcli.read_tables(tmp_path / "a.pdf", pages="2-")
    assert [(t.page, numbers_of(t)) for t in tables] == [(2, NUMBERS[2:]), (3, NUMBERS[1:3])]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"rotate": 45}, "rotate must be"), ({"columns": "0"}, "give columns from 1")],
)
def test_a_bad_option_fails_at_the_call(options, message):
    with pytest.raises(lstmcli.Error, match=message):
        lstmcli.read_tables(form(), **options)


def test_noise_gives_no_sure_number():
    noise = np.random.default_rng(0).integers(0, 256, (400, 300), np.uint8)
    assert not [c for t in lstmcli.read_tables(noise) for c in t.cells if c.status == "ok"]


def test_the_example_in_the_docs(monkeypatch, capsys):
    page = (ROOT / "docs" / "tables.md").read_text(encoding="utf-8")
    code, output = re.search(r"```python\n(.*?)```\s+```text\n(.*?)```", page, re.DOTALL).groups()
    monkeypatch.chdir(ROOT)
    exec(code)
    assert capsys.readouterr().out == output


def test_the_handwritten_sample():
    table = read(SAMPLES / "tables" / "marks.jpg")
    got, wanted = np.array(numbers_of(table)), np.array(forms.truth_of(ROWS))
    assert got.shape == wanted.shape
    assert (got != wanted).sum() <= 2
    assert all(
        cell.text == wanted[cell.row - 1, cell.column - 1]
        for cell in table.cells
        if cell.status == "ok"
    )


def test_white_print_in_narrow_bands_of_colour_is_read():
    rows = [[str(237 + 41 * (5 * row + column)) for column in range(5)] for row in range(4)]
    page = form(rows, cell=(80, 34), size=22)
    for row, colour in enumerate(["#14532d", "#1e3a8a", "#b91c1c"]):
        band = MARGIN, MARGIN + 34 * row, MARGIN + 400, MARGIN + 34 * (row + 1)
        page.paste(ImageOps.colorize(page.crop(band).convert("L"), "white", colour), band)
    assert numbers_of(read(page)) == rows


@pytest.mark.parametrize(("zoom", "widest"), [(6, 4608 // 4), (1, 4608 // 2)])
def test_a_photo_is_decoded_only_as_finely_as_its_writing_needs(
    tmp_path, monkeypatch, zoom, widest
):
    sheet, photo = form(NUMBERS), Image.new("RGB", (4608, 3456), "white")
    photo.paste(sheet.resize((zoom * sheet.width, zoom * sheet.height)), (200, 200))
    photo.save(tmp_path / "a.jpg", quality=90)
    decoded = []

    def decode(*arguments):
        decoded.append(decode_file(*arguments))
        return decoded[-1]

    monkeypatch.setattr("lstmcli.page.picture.decode_file", decode)
    assert numbers_of(read(tmp_path / "a.jpg")) == NUMBERS
    assert decoded[-1].image.width == widest
