"""`lstmcli table`, as a user runs it."""

import zipfile

import numpy as np
import pytest
from PIL import Image

from tests.fakes import always
from tests.helpers import json_lines, run
from tests.tables.forms import MARKS, NUMBERS, form

GRID = "7,7,7,7\n7,7,7,7\n7,7,,7\n7,7,7,7\n7,7,7,7\n"  # as the fake model reads the marks


@pytest.fixture(autouse=True)
def marks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    form().save("marks.png")


def test_a_sheet_becomes_a_workbook_a_grid_and_an_overlay(tmp_path):
    done = run("table", "marks.png", "-o", "marks.xlsx", "--overlay", "seen", "--strict")
    assert "marks.png, table 1: 5 rows, 4 columns" in done.stdout
    assert "20 cells: 11 ok, 8 words, 1 blank" in done.stdout
    assert done.stderr == "lstmcli: wrote marks.xlsx\n"
    book = zipfile.ZipFile("marks.xlsx")
    words = [text for row in MARKS for text in row if text.isalpha()]
    assert all(f">{text}<" in book.read("xl/sharedStrings.xml").decode() for text in words)
    assert not any(name.startswith("xl/media/") for name in book.namelist())
    red, _, blue = np.asarray(Image.open("seen/marks.png"), int).transpose(2, 0, 1)
    assert (blue - red > 60).sum() > 4000  # the grid's lines, on a form that has no colour


def test_tables_are_parted_by_an_empty_line_and_a_turn_is_told(tmp_path):
    form(NUMBERS[2:]).rotate(180).save("turned.png")
    form(NUMBERS[:2]).save("first.png")
    done = run("table", "first.png", "turned.png", "-f", "csv", "-o", "all.csv")
    grids = "34,72,45\n27,,53\n\n48,37,24\n73,42,35\n"
    assert done.stdout == (tmp_path / "all.csv").read_text() == grids
    assert "turned.png: the page was turned 180 degrees clockwise" in done.stderr


def test_records_come_in_order_and_a_bad_page_has_one(tmp_path):
    Image.new("L", (200, 200), 255).save("empty.png")
    form([["7"] * 75] * 75, cell=(20, 18), size=13).save("fine.png")
    inputs = "empty.png", "marks.png", "missing.png", "fine.png"
    done = run("table", *inputs, "-f", "jsonl", "-j", 2, code=1)
    empty, *cells, missing, fine = json_lines(done.stdout)
    assert (
        " ".join(cells[0])
        == "path page table row column status text confidence reason box rotate "
        + "value unit words"
    )
    places = [(cell["row"], cell["column"]) for cell in cells]
    assert places == [(row, column) for row in range(1, 6) for column in range(1, 5)]
    for record, status in (empty, "blank"), (missing, "error"), (fine, "error"):
        assert [record[key] for key in ("status", "table", "row", "column")] == [
            status,
            *[None] * 3,
        ]
    assert "fine.png: the page has more than 5,000 cells" in done.stderr
    assert run("table", *inputs, "-f", "jsonl", "-j", 1, code=1).stdout == done.stdout


def test_strict_fails_on_a_word_among_the_marks():
    form([*MARKS, ["Ahmed", "25", "absent", "43"]]).save("absent.png")
    done = run("table", "absent.png", "--strict", "-f", "tsv", "--columns", "3", code=3)
    assert done.stdout.splitlines()[-1].split("\t")[:7] == ["absent.png", *"1163", "unsure", "-"]


def test_no_file_is_lost(tmp_path):
    (tmp_path / "old.csv").write_text("mine")
    assert "already exists" in run("table", "marks.png", "-o", "old.csv", code=1).stderr
    failed = run("table", "missing.png", "-o", "old.csv", "--force", code=1)
    assert "old.csv: was not written, since no table was found" in failed.stderr
    assert (tmp_path / "old.csv").read_text() == "mine"
    always("7", saved_as="fake.npz")
    run("table", "marks.png", "-o", "old.csv", "--force", "-m", "fake.npz", "--rotate", 0)
    assert (tmp_path / "old.csv").read_text() == GRID


@pytest.mark.parametrize(
    ("options", "message"),
    [(["-o", "marks.ods"], "must end in .xlsx or .csv"), (["--columns", "B"], "columns from 1")],
)
def test_wrong_usage(options, message):
    assert message in run("table", "marks.png", *options, code=2).stderr
