"""Which reading each answer goes to, on results that the test makes up."""

import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image

import lstmcli
from lstmcli.inputs.datasets import load_dataset
from lstmcli.inputs.fingerprints import fingerprint
from lstmcli.reasons import WIDE_GAP
from lstmcli.results.numbers import Number
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell
from lstmcli.review.answers import Answers, Place
from lstmcli.review.applying import Review
from tests.helpers import FIXTURES
from tests.review.support import write_rows

HEADER = "path", "label", "page", "rotate", "box"


class Unchanged:
    def rejudge(self, result):
        return result


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.new("L", (300, 200), 255).save("a.png")


def row_of_cells(path="a.png", page=1, rotate=0, reasons=()):
    """Two of 100×50, in the top left corner."""
    boxes = [0, 0, 100, 50], [100, 0, 200, 50]
    cells = [Cell(status="unsure", text="5", table=1, box=box, reasons=reasons) for box in boxes]
    return PageResult(cells, path=path, page=page, rotate=rotate)


def applied(*pages):
    review = Review(Answers(Path("answers.csv")), Unchanged(), None)
    readings = [each for page in pages for each in review.applied(page).readings]
    return [each.text if each.is_answered else "-" for each in readings], review.unused()


@pytest.mark.parametrize(
    ("rotate", "box", "turned"),
    [
        (0, "104 3 197 52", 0),
        (0, "130 15 160 40", 0),
        (0, "33% 0% 67% 25%", 0),
        (90, "150 100 200 200", 0),
        (0, "0 0 50 100", 90),
        (180, "100 150 200 200", 0),
    ],
    ids=["near", "round the writing", "shares", "was turned", "is turned", "was upside down"],
)
def test_an_answer_finds_its_piece_of_paper(rotate, box, turned):
    write_rows("answers.csv", HEADER, ("a.png", 57, 1, rotate, box))
    assert applied(row_of_cells(rotate=turned)) == (["-", "57"], [])


@pytest.mark.parametrize(
    ("row", "page", "why"),
    [
        (("a.png", 57, 1, 0, ""), {}, "there is no box"),
        (("a.png", 57, 1, 0, "50 0 150 50"), {}, "nothing was read in that box"),
        (("a.png", 57, 1, 0, "10 10 40 40"), {"reasons": (WIDE_GAP,)}, "nothing was read"),
        (("a.png", 57, 2, 0, "0 0 100 50"), {}, "this run read no such page"),
        (("a.png", 57, "", "", "0 0 100 50"), {"rotate": 90}, "the page was turned"),
        (("b.png", 57, 1, 0, "0 0 100 50"), {}, "the file is not there"),
        (("answers.csv", 57, 1, 0, "0 0 100 50"), {}, "this run did not read the file"),
    ],
)
def test_an_answer_that_matches_nothing_is_reported(row, page, why):
    write_rows("answers.csv", HEADER, row)
    texts, [note] = applied(row_of_cells(**page))
    assert texts == ["-", "-"]
    assert note.startswith(f"line 2 ({row[0]}): not applied, since {why}")


def test_two_answers_about_parts_of_one_cell_are_no_answer_for_it():
    parts = ("a.png", 1, 1, 0, "0 0 45 50"), ("a.png", 2, 1, 0, "55 0 100 50")
    write_rows("answers.csv", HEADER, *parts)
    texts, [note] = applied(row_of_cells())
    assert (texts, note[:10]) == (["-", "-"], "lines 2, 3")
    write_rows("answers.csv", HEADER, *parts, ("a.png", 3, 1, 0, "0 0 100 50"))
    assert applied(row_of_cells()) == (["3", "-"], [])


def test_the_answers_of_release_0_1_apply_in_full():
    shutil.copy(FIXTURES / "answers-v1.csv", "answers.csv")
    Path("sheets").mkdir()
    for name in "1.png", "2.png", "3.png":
        shutil.copy("a.png", f"sheets/{name}")
    pages = [row_of_cells("sheets/1.png"), row_of_cells("sheets/2.png", rotate=90)]
    pages += [PageResult([Number(status="unsure")], path="sheets/3.png", page=n) for n in (1, 2)]
    assert applied(*pages) == (["47", "08.50", None, None, "-3-4", "14/03/26"], [])
    Answers(Path("answers.csv")).add(Place("a.png", 1, 0, None, fingerprint("a.png")), "9")
    pages.append(PageResult([Number(status="unsure")], path="a.png"))
    assert applied(*pages) == (["47", "08.50", None, None, "-3-4", "14/03/26", "9"], [])


def test_training_leaves_out_the_answers_for_a_replaced_picture():
    answers = Answers(Path("labels.csv"))
    answers.add(Place("a.png", 1, 0, None, fingerprint("a.png")), "1")
    Image.new("L", (300, 200), 0).save("a.png")
    with pytest.raises(lstmcli.Error, match="the picture has changed"):
        load_dataset("labels.csv")
    answers.add(Place("a.png", 1, 0, None, fingerprint("a.png")), "2")
    with zipfile.ZipFile("set.zip", "w") as archive:
        archive.write("labels.csv")
        archive.write("a.png")
    for dataset in map(load_dataset, ["labels.csv", "set.zip"]):
        assert dataset.numbers == ["2"]
        assert dataset.notes[0].startswith("line 2: left out, since the picture has changed")
