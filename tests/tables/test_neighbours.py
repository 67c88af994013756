"""What a cell's column and row say about it, given readings that the test makes up."""

from dataclasses import replace

import numpy as np
import pytest

from lstmcli.layout.regions import Region
from lstmcli.reasons import NO_NUMBER, SEVERAL_IN_CELL, STRUCK_OUT, TOO_SMALL
from lstmcli.recognise.transcript import Transcript, Writing
from lstmcli.results.tables import Cell
from lstmcli.verdict.columns import (
    weighed_by_form,
    weighed_by_marks,
    weighed_for_specks,
    with_lost_points_doubted,
    with_odd_marks_doubted,
)
from lstmcli.verdict.fit import misfits
from lstmcli.verdict.lone_digits import main_line_of
from lstmcli.verdict.scale import notes_on_scale
from lstmcli.verdict.words import with_words_marked
from tests.reading.opinions import BOX, opinion


def weighed(*column):
    return weighed_by_form([Transcript(None, None, None, each, ()) for each in column])[0].texts


def test_a_columns_form_settles_a_close_call_but_not_a_clear_one():
    column = [{"21.5": 1.0}, {"17,5": 1.0}] * 6
    assert weighed({"23-5": 0.6, "23.5": 0.4}, *column)["23.5"] > 0.75
    assert weighed({"235": 0.99, "23.5": 0.01}, *column)["235"] > 0.9


def among(texts, *others):
    table = [Transcript(None, None, None, each, ()) for each in (texts, *others)]
    return weighed_for_specks(table)[0].texts


def test_a_doubtful_point_among_whole_numbers_is_likelier_a_speck_but_stays_in_doubt():
    whole = [{"17": 1.0}] * 20
    assert among({"5.28": 0.6, "528": 0.4}, *whole)["528"] == pytest.approx(0.4 / 0.55)
    assert among({"5.28": 0.501, "528": 0.499}, *whole)["528"] < 0.8
    for texts in {"5.28": 0.2, "528": 0.8}, {"5.28": 0.95, "528": 0.05}:
        assert among(texts, *whole) == texts


@pytest.mark.parametrize("others", [[{"17": 1.0}] * 10, [{"17": 1.0}] * 20 + [{"7,5": 1.0}]])
def test_a_doubtful_point_stays_in_a_small_table_or_one_that_has_another(others):
    assert among({"5.28": 0.6, "528": 0.4}, *others) == {"5.28": 0.6, "528": 0.4}


@pytest.mark.parametrize("texts", [{"17": 0.4, "11": 0.6}, {"17": 0.6, "#": 0.4}, {"#": 1.0}])
def test_a_column_favours_no_digits_and_makes_no_words_a_number(texts):
    assert weighed(texts, *[{"17": 1.0}] * 20) == pytest.approx(texts)


def test_a_columns_commas_settle_a_blurred_one_and_leave_the_numbers_chance():
    column = [{"1.215": 0.6, "1,215": 0.2, "1215": 0.2}, *[{"30,100": 1.0}] * 8]
    first = weighed_by_marks([Transcript(None, None, None, each, ()) for each in column])[0]
    # The point weighs 0.15 and the comma 0.15 + 8 / 12, so they share 0.8 as 0.09 to 0.163.
    assert first.texts == pytest.approx({"1.215": 0.284, "1,215": 0.516, "1215": 0.2}, abs=1e-3)


def test_a_cell_does_not_vouch_for_itself():
    assert weighed({"7.5": 0.7, "75": 0.3}) == pytest.approx({"7.5": 0.7, "75": 0.3})


def marked(*rows):
    """A row is a string: "w" is surely words, and anything else a sure number. In the result, "w"
    needs no checking and "?" does."""
    written = [
        Cell(status="unsure", row=row, column=column)
        if text == "w"
        else Cell(status="ok", row=row, column=column, text=text, number_chance=1.0)
        for row, line in enumerate(rows, 1)
        for column, text in enumerate(line.split(), 1)
    ]
    cells = with_words_marked(written)
    shown = ("w" if c.is_words else "?" if c.needs_checking else c.text for c in cells)
    return [" ".join(next(shown) for _ in line.split()) for line in rows]


def test_a_word_among_marks_is_to_be_checked_and_a_heading_is_not():
    assert marked("w w 3", "w 5 6", "w w 7", "w 8 9") == ["w w 3", "w 5 6", "w ? 7", "w 8 9"]


def test_a_first_name_makes_no_heading():
    assert marked("w 4 w 3", "w 5 6 2", "w 3 7 1", "w 8 9 4")[0] == "w 4 w 3"
    assert marked("w 4 w 3 2", "w 5 6 2 2", "w 3 7 1 2")[0] == "w 4 ? 3 2"


def test_a_number_among_names_is_never_ok():
    assert marked("w 4", "w 5", "5 6", "w 7", "w 8")[2] == "? 6"


def test_among_ticks_a_box_or_a_tally_is_not_taken_for_a_number():
    column = ["5", "w", "0", "w", "111", "8", "w", "7"]
    assert marked(*column) == ["5", "?", "?", "?", "?", "8", "?", "7"]
    assert marked("5", "0", "111", "w", "8") == ["5", "0", "111", "?", "8"]


@pytest.mark.parametrize(
    ("place", "is_asked"),
    [
        ({"column": 1}, False),
        ({"column": 2, "is_merged": True}, False),
        ({"column": 2}, True),
        ({"column": 1, "number_chance": 0.1}, True),
        ({"column": 1, "reasons": (STRUCK_OUT,)}, True),
    ],
)
def test_a_caption_under_the_numbers_needs_no_checking(place, is_asked):
    numbers = [
        Cell(status="ok", row=row, column=column, text="5", number_chance=1.0)
        for row in range(1, 6)
        for column in range(1, 4)
    ]
    caption = Cell(status="unsure", row=6, **{"reasons": (NO_NUMBER,), **place})
    assert with_words_marked([*numbers, caption])[-1].needs_checking == is_asked


@pytest.mark.parametrize(
    ("status", "side", "notes"),
    [("unsure", 500, (TOO_SMALL,)), ("ok", 500, ()), ("unsure", 3000, ())],
)
def test_a_speck_of_doubtful_writing_on_a_large_page_gets_a_note(status, side, notes):
    assert notes_on_scale([Cell(status=status, box=[0, 0, side, side])], (9362, 6622)) == notes


def test_a_row_that_may_be_two_puts_no_other_row_in_doubt():
    cells = [Cell(status="ok", row=r, column=c) for r in range(1, 7) for c in range(1, 5)]
    for index in 8, 9:
        cells[index] = replace(cells[index], status="several", reasons=(SEVERAL_IN_CELL,))
    [misfit] = misfits(cells)
    assert misfit.cause == "row 3 may be two rows"
    assert list(filter(misfit.touches, cells)) == cells[8:12]


@pytest.mark.parametrize(
    ("texts", "digit", "low", "high"),
    [({"": 1.0}, 1, 0.45, 0.55), ({"4": 0.6, "9": 0.4}, 9, 0.96, 1)],
)
def test_the_digit_model_settles_a_lone_digit_but_makes_no_mark_surely_one(texts, digit, low, high):
    writing = Writing(Region(BOX), True, [opinion(texts)], digit_scores=np.eye(11)[digit])
    assert low < main_line_of(writing).texts[str(digit)] < high


@pytest.mark.parametrize(
    ("text", "row", "confidence", "status"),
    [
        ("193", 12, 0.99, "unsure"),
        ("$193", 12, 0.99, "unsure"),
        ("19", 12, 0.99, "ok"),
        ("193", 12, 0.9995, "ok"),
        ("193", 1, 0.99, "ok"),
    ],
)
def test_a_whole_number_among_decimals_may_have_lost_its_point(text, row, confidence, status):
    column = [Cell(status="ok", column=1, row=n, text="21.5", confidence=1) for n in range(2, 10)]
    cell = Cell(status="ok", column=1, row=row, text=text, confidence=confidence)
    assert with_lost_points_doubted([cell, *column])[0].status == status
    assert with_lost_points_doubted([cell, *column[:3]])[0].status == "ok"


def test_a_mark_that_no_other_number_of_a_table_has_may_be_a_speck():
    texts = ["61:8", "4.5", "7,5", "-3", *["12"] * 20]
    cells = [Cell(status="ok", text=text, confidence=0.99) for text in texts]
    assert [x.text for x in with_odd_marks_doubted(cells) if x.status != "ok"] == ["61:8"]
    assert with_odd_marks_doubted(cells[:5]) == cells[:5]
