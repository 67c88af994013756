"""The stages in order, with a reader whose steps are plain data, and with a fake model."""

import pytest
from PIL import Image

import lstmcli
from lstmcli import reasons
from lstmcli.batch import read_pages
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.pages import Page
from lstmcli.layout.regions import Crop, Region
from lstmcli.page.geometry import Box
from lstmcli.pipeline import Reader, read_page
from lstmcli.recognise.transcript import Writing
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell, tables_of
from lstmcli.verdict.numbers import Context, judge_entry
from tests.drawing import sheet
from tests.fakes import always
from tests.reading.opinions import BOX, opinion


class Halves(Reader):
    """Each half of a picture is a cell, and says its own left edge."""

    kind, area = Cell, 100

    def find_layout(self, picture):
        width, height = picture.size
        return [Region(Box(left, 0, left + width // 2, height)) for left in (0, width // 2)]

    def cut(self, picture, layout):
        return [[Crop(region)] for region in layout]

    def recognise(self, crops):
        return [(crop.region.box, str(crop.region.box.left)) for crop in crops]

    def judge(self, layout, transcripts):
        cells = [
            Cell(status="ok", table=1, row=1, text=text, box=list(box)) for box, text in transcripts
        ]
        return PageResult(cells, doubts={1: "it is made up"})


def test_readings_get_their_pages_name_notes_and_pixels(tmp_path):
    page, path = Image.new("L", (100, 300)), str(tmp_path / "a.tif")
    page.save(path, save_all=True, append_images=[page])
    result = read_page(Halves(), Page(path, None, 90, TypedBox((100, 20, 260, 70))))
    assert (result.path, result.page, result.notes) == (path, 1, (reasons.OTHER_PAGES,))
    [table] = tables_of(result)
    assert (table.rotate, table.doubt) == (90, "it is made up")
    assert [(cell.text, cell.box) for cell in table.cells] == [
        ("0", [100, 20, 180, 70]),
        ("80", [180, 20, 260, 70]),
    ]
    assert {(c.path, c.rotate, c.reason) for c in table.cells} == {
        (path, 90, "only the first page was read; add --pages all to read the others")
    }


def test_a_page_that_fails_has_one_reading_of_the_readers_kind():
    [result] = read_pages(Halves(), [Page("gone.png")], jobs=1)
    [cell] = result.readings
    assert (type(cell), cell.status, cell.cause) == (Cell, "error", "no such file or folder")
    assert (tables_of(result), result.passes_strict) == ([], False)


def test_every_doubt_is_kept_as_a_value_and_the_first_is_shown():
    writing = Writing(Region(BOX, doubts=(reasons.ASTRIDE,)), True, [opinion({"7": 0.6, "1": 0.4})])
    cell = judge_entry(Cell, writing, Context(0.9))
    assert cell.reasons == (reasons.LOW_CONFIDENCE, reasons.ASTRIDE)
    assert cell.reason == "confidence is below 0.9, and it might be 1; check it by eye"
    assert judge_entry(Cell, writing, Context(0.5)).reasons == (reasons.ASTRIDE,)


@pytest.mark.parametrize("labels", [("", "3", "#"), ("", *"#$%abc9876543210")])
def test_the_alphabet_is_the_models_own(labels):
    number = lstmcli.read(sheet(7), always("3", labels))
    assert (number.status, number.text, number.characters[0].character) == ("ok", "3", "3")
    assert lstmcli.read(sheet(7), always("#", labels)).text is None
