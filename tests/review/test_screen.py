"""The review, driven by Textual's pilot."""

import asyncio

import numpy as np
import pytest
from PIL import Image, ImageDraw

from lstmcli.errors import Error
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.fingerprints import fingerprint
from lstmcli.interactive.reviewing import ReviewApp
from lstmcli.page.geometry import Box
from lstmcli.results.numbers import Entry
from lstmcli.results.pages import Check, PageResult
from lstmcli.results.tables import Cell
from lstmcli.review.answers import Answers, Place
from lstmcli.review.questions import Question, questions_about
from lstmcli.review.sitting import Sitting
from lstmcli.review.surroundings import INK, photo_of, view_of
from tests.drawing import sheet, write
from tests.review.support import cell_box, mark_sheet, read_rows


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    mark_sheet().save("[b]sheet.png")
    return tmp_path


def question(row, guess, confidence, is_one_digit=False, **rest):
    box = cell_box(row, 1)
    place = Place("[b]sheet.png", 1, 0, TypedBox(tuple(box)))
    title = f"[b]sheet.png, row {row}"
    return Question(
        place,
        title,
        Box(*box),
        guess,
        confidence,
        "why",
        tuple("0123456789") * is_one_digit,
        **rest,
    )


def review(folder, questions, script, size=(80, 24)):
    app = ReviewApp(Sitting(questions, Answers(folder / "answers.csv")))

    async def session():
        async with app.run_test(size=size) as pilot:
            await script(pilot)

    asyncio.run(session())
    return app


def shown(pilot, *names):
    names = names or ("heading", "prompt")
    return "\n".join(str(pilot.app.screen.query_one(f"#{name}").content) for name in names)


def saved(folder):
    """The labels by the row of the sheet."""
    rows = {str(cell_box(row, 1)): row for row in range(1, 5)}
    return [(rows[each["box"]], each["label"]) for each in read_rows(folder / "answers.csv")]


def test_every_key(folder):
    async def script(pilot):
        assert "[b]sheet.png, row 3" in shown(pilot)
        assert "1/4, 4 left" in shown(pilot)
        await pilot.press("enter")
        assert "no guess to accept" in shown(pilot)
        await pilot.press("5", "o", "enter")
        assert "'5o' is not a number" in shown(pilot)
        assert not (folder / "answers.csv").exists()
        await pilot.press("0", "5", "9", "backspace", ".", "5", "enter")
        assert saved(folder) == [(3, "05.5")]
        assert "row 2" in shown(pilot)
        assert "Guess: 17 at 0.30" in shown(pilot)
        await pilot.press("1", "down", "enter")
        assert saved(folder) == [(3, "05.5"), (4, "9")]
        assert "4/4, 2 left" in shown(pilot)
        await pilot.press("up", "up", "b", "enter")
        assert "row 1" in shown(pilot)
        await pilot.press("up")
        assert "You answered: 9" in shown(pilot)
        await pilot.press("#", "enter")
        assert saved(folder) == [(3, "05.5"), (2, ""), (4, "#")]
        await pilot.press("2", "escape")

    asked = [(1, "27", 0.8), (2, "17", 0.3), (3, None, None), (4, "9", 0.5)]
    app = review(folder, [question(*each) for each in asked], script)
    assert (app.return_code, app.is_interrupted, app.sitting.left) == (0, False, 1)
    assert len(saved(folder)) == 3


def test_a_digit_is_one_digit_and_the_last_answer_ends_it(folder):
    async def script(pilot):
        await pilot.press("2", "7", "enter")
        assert "'27' is not one digit" in shown(pilot)
        await pilot.press("2", "enter")

    assert review(folder, [question(1, "7", 0.5, True)], script).return_code == 0
    assert saved(folder) == [(1, "2")]


def test_an_answer_that_cannot_be_saved_is_asked_again(folder):
    async def script(pilot):
        (folder / "answers.csv").mkdir()
        (folder / "[b]sheet.png").unlink()
        await pilot.press("tab", "enter")
        assert "not saved" in shown(pilot)
        assert "1/1, 1 left" in shown(pilot)
        assert "[b]sheet.png: no such file" in shown(pilot, "picture")
        await pilot.press("ctrl+c")

    assert review(folder, [question(1, "7", 0.5)], script).is_interrupted


@pytest.mark.parametrize("size", [(80, 24), (140, 45)])
def test_the_writing_is_large_and_fits_without_colour(folder, monkeypatch, size):
    monkeypatch.setenv("NO_COLOR", "1")

    async def script(pilot):
        lines = shown(pilot, "picture").splitlines()
        assert size[1] - 8 <= len(lines) <= pilot.app.screen.query_one("#picture").size.height
        assert size[0] - 4 <= max(map(len, lines)) <= size[0]
        middle = [line[size[0] // 4 : size[0] // 2].strip() for line in lines[1:]]
        assert sum(map(bool, middle)) >= len(lines) / 3
        await pilot.press("tab")
        assert shown(pilot, "picture").splitlines() != lines

    review(folder, [question(2, "17", 0.5)], script, size)


@pytest.mark.parametrize(("paper", "ink"), [(220, 180), (20, 240)])
def test_the_picture_is_of_the_turned_page_with_its_ink_dark(paper, ink):
    page = Image.new("L", (400, 600), paper)
    ImageDraw.Draw(page).rectangle((100, 100, 119, 139), ink)  # at (460, 100) once turned
    page.save("page.png")
    place = Place("page.png", 1, 90, TypedBox((400, 80, 560, 160)))
    seen = view_of(Question(place, "", None, None, None, None), 2, (160, 80))
    assert seen.marked == (40, 20, 120, 60)  # at half size, in the middle
    rows, columns = np.nonzero(seen.brightness < 0.5)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == (70, 30, 89, 39)
    assert np.median(seen.brightness) == 1


def test_one_key_leaves_out_a_column_on_every_page_and_can_take_it_back(folder):
    async def script(pilot):
        await pilot.press("x")
        assert "2/4, 2 left" in shown(pilot)
        await pilot.press("up")
        assert "x take in column" in shown(pilot, "keys")
        await pilot.press("x")
        assert "1/4, 4 left" in shown(pilot)
        await pilot.press("x", "enter")
        assert "4/4, 1 left" in shown(pilot)
        await pilot.press("enter")

    asked = [question(row, "7", row / 10, group=row % 2) for row in range(1, 5)]
    app = review(folder, asked, script)
    assert (saved(folder), app.sitting.left_out, app.sitting.left) == ([(2, "7"), (4, "7")], 2, 0)


def test_the_numbers_of_a_failed_check_are_shown_and_asked_together(folder):
    async def script(pilot):
        assert "total\nDoes not hold: votes = total\n votes: 27 [total: 12]" in shown(pilot)
        await pilot.press("2", "1", "enter")
        assert "[votes: 27] total: 21" in shown(pilot)

    def field(row, name, text, confidence):
        box = cell_box(row, 1)
        return Entry(status="unsure", name=name, text=text, confidence=confidence, box=box)

    fields = [
        field(1, "votes", "27", 0.9),
        field(2, "total", "12", 0.2),
        field(3, "ward", "5", 0.5),
    ]
    page = PageResult(fields, path="[b]sheet.png", checks=(Check("votes = total", False, (0, 1)),))
    review(folder, list(questions_about(page, None)), script)


def test_a_cell_is_shown_with_its_rows_name_and_its_heading():
    def cell(row, column, **rest):
        return Cell(table=1, row=row, column=column, box=cell_box(row, column), **rest)

    cells = [
        cell(1, 1, status="blank", is_heading=True),
        cell(1, 2, status="ok", text="1906", is_heading=True),
        cell(2, 1, status="unsure", is_words=True),
        cell(2, 2, status="unsure", text="7", confidence=0.5),
    ]
    [asked] = questions_about(PageResult(cells, path="[b]sheet.png"), None)
    assert (asked.name, asked.group) == ("1906", (1, 2, 2))
    assert [list(box) for box in asked.captions] == [cell_box(2, 1), cell_box(1, 2)]
    strip = np.asarray(photo_of(asked, 1, (400, 400)).convert("L"))[:88] < 128
    assert strip[5:-10, 10:150].any()  # the 12 of the first column
    assert strip[5:-10, 180:310].any()  # and the 40 of the first row
    assert not strip[-6:].any()


def test_small_writing_in_a_large_cell_fills_the_screen():
    write(sheet(size=(600, 400)), 7, 280, 180, 30, "navy", 3).save("large.png")
    place = Place("large.png", 1, 0, TypedBox((150, 100, 450, 300)))
    seen = view_of(Question(place, "", None, None, None, None), INK, (78, 36))
    assert (seen.brightness < 0.5).any(axis=1).sum() >= 20  # the whole cell would give it 6 rows


def test_no_answer_is_saved_for_a_picture_that_was_replaced_meanwhile(folder):
    place = Place("[b]sheet.png", 1, 0, None, fingerprint("[b]sheet.png"))
    at = Sitting([Question(place, "", None, "7", 0.5, None)], Answers(folder / "answers.csv"))
    sheet(2).save("[b]sheet.png")
    with pytest.raises(Error, match="has changed since it was read"):
        at.answer("")
    assert not (folder / "answers.csv").exists()


def test_a_slanted_cell_is_shown_level():
    page = Image.new("L", (400, 300), 255)
    ImageDraw.Draw(page).line((120, 180, 280, 100), 0, 5)  # along the middle of the cell
    page.save("slanted.png")
    outline = np.array([(90, 170), (290, 70), (310, 110), (110, 210)], float)
    place = Place("slanted.png", 1, 0, TypedBox((90, 70, 310, 210)))
    seen = view_of(Question(place, "", None, None, None, None, outline=outline), 1, (200, 40))
    rows = np.flatnonzero((seen.brightness < 0.5).any(axis=1))
    assert 16 <= rows.min() <= rows.max() <= 24
