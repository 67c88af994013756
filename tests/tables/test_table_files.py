"""The grid as text and as a workbook, from cells that the test makes up."""

import io
import zipfile
from xml.etree import ElementTree

import pytest
from PIL import Image

from lstmcli.render.reading import table as view
from lstmcli.render.reading.grid_text import as_csv
from lstmcli.render.reading.workbook import Workbook
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell, Table


def jpeg(grey):
    saved = io.BytesIO()
    Image.new("L", (90, 40), grey).save(saved, "JPEG")
    return saved.getvalue()


def table(*rows, path="a.jpg", page=1, number=1, doubt=None):
    """Cells are written as the CSV has them, but for "abc", which is words."""

    def cell(text, row, column):
        status = "blank" if not text else "unsure" if text == "abc" or "?" in text else "ok"
        return Cell(
            path=path,
            status=status,
            table=number,
            row=row,
            column=column,
            text=text.strip("abc?") or None,
            is_words=text == "abc",
            picture=jpeg(40 * row + 10 * column) if status == "unsure" else None,
        )

    cells = [[cell(text, r, c) for c, text in enumerate(row, 1)] for r, row in enumerate(rows, 1)]
    return Table(path, page, number, 0, doubt, cells)


def workbook(folder, *tables):
    book = Workbook(folder)
    for each in tables:
        doubts = {each.number: each.doubt}
        book.add(PageResult(each.cells, path=each.path, page=each.page, doubts=doubts))
    archive = zipfile.ZipFile(io.BytesIO(book.finish()))
    names = (name for name in archive.namelist() if name.endswith(".xml"))
    return {name: ElementTree.fromstring(archive.read(name)) for name in names}


def values(parts):
    """By address, as a spreadsheet would hold them."""
    strings = [
        each.text
        for each in parts.get("xl/sharedStrings.xml", ElementTree.Element("")).iterfind(".//{*}t")
    ]
    return {
        cell.get("r"): strings[int(cell[0].text)] if cell.get("t") == "s" else float(cell[0].text)
        for cell in parts["xl/worksheets/sheet1.xml"].iterfind(".//{*}c")
        if len(cell)
    }


def test_the_csv_is_the_grid():
    rows = ["abc", "12", "12?"], ["?", "", "1,5"], ["-3", "-3-4", "-3?"]
    assert as_csv(table(*rows)) == "?,12,12?\n?,,\"1,5\"\n-3,'-3-4,'-3?"
    assert as_csv(table(["1"], [""], ["2"])) == '1\n""\n2'


def test_the_terminal_marks_what_to_check_and_wraps_a_wide_table():
    marks = table(["abc", "12", "7?"], ["abc", "", "?"])
    assert view.grid(marks, None).plain.splitlines() == [
        "a.jpg, table 1: 2 rows, 3 columns",
        "  │   1   2  3",
        "1 │ abc  12  7?",
        "2 │ abc   ·   ?",
    ]
    assert view.grid(marks, 12).plain.splitlines()[-3:] == ["  │ 3", "1 │ 7?", "2 │  ?"]


def test_a_file_name_cannot_steer_the_terminal():
    assert "\x1b" not in view.grid(table(["1"], path="\x1b[2J.jpg"), None).plain


def test_a_number_is_text_where_a_spreadsheet_would_change_it(tmp_path):
    numbers = {"12": 12, "0": 0, "-0.75": -0.75, "21,5": 21.5, ".5": 0.5, "0,125": 0.125}
    numbers |= {"1.234.567": 1234567, "12%": 0.12, "$40": 40}
    texts = ["007", "3-4", "1/2", "8:30", "=4", "-0", "1234567890123456", "-3-4"]
    parts = workbook(tmp_path, table([*numbers, *texts]))
    assert list(values(parts).values()) == [*numbers.values(), *texts]
    assert parts["xl/worksheets/sheet1.xml"].find(".//{*}f") is None


def test_unsure_cells_are_shaded_and_they_and_words_have_their_pictures(tmp_path):
    parts = workbook(tmp_path, table(["abc", "12", "7?"], ["abc", "", "?"], doubt="it is bent"))
    held = values(parts)
    assert "it is bent" in held.pop("A4")
    assert held == {"B1": 12, "C1": 7, "C2": "?"}
    fills = [style.get("fillId") for style in parts["xl/styles.xml"].find("{*}cellXfs")]
    cells = parts["xl/worksheets/sheet1.xml"].iterfind(".//{*}c")
    assert [c.get("r") for c in cells if fills[int(c.get("s", 0))] != "0"] == ["C1", "C2"]
    anchors = parts["xl/drawings/drawing1.xml"].iterfind(".//{*}from")
    places = [(int(each.findtext("{*}row")), int(each.findtext("{*}col"))) for each in anchors]
    assert places == [(0, 0), (0, 2), (1, 0), (1, 2)]


@pytest.mark.parametrize(
    ("tables", "names"),
    [
        ([{}, {"number": 2}, {"page": 3}, {"path": "b/A.png"}], ["a", "a t2", "a p3", "A (2)"]),
        ([{"path": "'x[1]:?*.jpg"}, {"path": "History.png"}], ["_x_1____", "History (2)"]),
        ([{"path": "n" * 40}] * 2, ["n" * 31, "n" * 27 + " (2)"]),
    ],
)
def test_each_table_has_a_sheet_with_a_name_that_excel_allows(tables, names, tmp_path):
    parts = workbook(tmp_path, *(table(["1"], **each) for each in tables))
    assert [each.get("name") for each in parts["xl/workbook.xml"].find("{*}sheets")] == names
