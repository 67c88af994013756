import re
from dataclasses import replace

import numpy as np
import pytest

from lstmcli.layout.regions import Region
from lstmcli.notation import HANDWRITTEN
from lstmcli.page.geometry import Box
from lstmcli.recognise.transcript import Writing
from lstmcli.verdict.columns import with_habits
from lstmcli.verdict.numbers import Context, judge_number
from tests.reading.opinions import BOX, opinion

G = HANDWRITTEN["g"]


def verdict(texts, pattern=None):
    writing = Writing(Region(BOX), True, [opinion(texts)])
    return judge_number(writing, Context(0.9, pattern and re.compile(pattern)))


def test_a_dot_and_a_comma_count_together_and_the_likelier_is_written():
    result = verdict({"21,5": 0.6, "21.5": 0.35, "215": 0.05})
    assert (result.status, result.text, result.confidence) == ("ok", "21,5", 0.95)


def test_a_dot_and_a_comma_count_apart_where_they_give_different_values():
    result = verdict({"5,412.684": 0.6, "5,412,684": 0.4})
    assert (result.status, result.confidence) == ("unsure", 0.6)
    assert "might be 5,412,684" in result.reason


def test_the_likeliest_number_wins_and_not_the_likeliest_spelling():
    result = verdict({"215": 0.4, "21,5": 0.32, "21.5": 0.28})
    assert (result.status, result.text, result.confidence) == ("unsure", "21,5", 0.6)
    assert "might be 215" in result.reason


def test_each_character_has_its_own_confidence_and_place():
    characters = verdict({"174": 0.7, "114": 0.2, "179": 0.1}).characters
    assert [(c.character, c.confidence) for c in characters] == [("1", 1), ("7", 0.8), ("4", 0.9)]
    # They are emitted at 10, 30 and 50 pixels.
    assert [c.box for c in characters] == [[0, 0, 20, 32], [20, 0, 40, 32], [40, 0, 120, 32]]


@pytest.mark.parametrize("text", ["#", "2#", ""])
def test_what_is_no_number_has_no_text(text):
    result = verdict({text: 0.9, "2": 0.1})
    assert (result.status, result.text, result.confidence) == ("unsure", None, None)
    assert "no number" in result.reason


def test_a_pattern_chooses_among_close_readings():
    result = verdict({"1.2": 0.5, "12": 0.45, "17": 0.05}, r"\d\d")
    assert (result.status, result.text) == ("unsure", "12")


def test_a_pattern_adds_confidence_to_a_reading_that_fits():
    texts = {"12": 0.86, "1.2": 0.14}
    assert (verdict(texts).status, verdict(texts, r"\d\d").status) == ("unsure", "ok")


@pytest.mark.parametrize("texts", [{"120": 0.95, "12": 0.05}, {"120": 1.0}])
def test_a_pattern_does_not_bend_a_reading(texts):
    result = verdict(texts, r"\d\d")
    assert result.status == "unsure"
    assert "reads as 120, which does not match" in result.reason


def test_printed_words_are_given_only_where_the_reader_is_sure():
    sure, torn = verdict({"Cafe\u0301": 0.97, "Cafe": 0.03}), verdict({"Ill": 0.5, "III": 0.5})
    assert (sure.status, sure.text, sure.words) == ("unsure", None, "Café")
    assert (torn.words, verdict({"#": 1.0}).words, verdict({"No#": 1.0}).words) == (None,) * 3


def test_a_struck_number_is_never_ok_and_its_correction_is_the_best_guess():
    struck, corrected = verdict({"✗": 0.9, "23": 0.1}), verdict({"✗91": 0.99, "2391": 0.01})
    assert (struck.status, struck.text, struck.cause) == ("unsure", None, "it is struck out")
    assert (corrected.status, corrected.text) == ("unsure", "91")
    assert [each.character for each in corrected.characters] == ["9", "1"]


def test_a_handwritten_letter_is_a_unit_only_if_the_pattern_has_it():
    assert verdict({"5g": 1.0}).status == "ok"
    alone, asked = verdict({f"5{G}": 1.0}), verdict({f"5{G}": 1.0}, r"\d+g")
    assert (alone.status, alone.text) == ("unsure", "5g")
    assert (asked.status, asked.value, asked.unit) == ("ok", 5, "g")


def test_a_wide_gap_stays_and_is_doubted_unless_the_pattern_has_it():
    alone, asked = verdict({"7 8": 1.0}), verdict({"7 8": 1.0}, r"\d \d")
    assert (alone.status, alone.text, asked.status) == ("unsure", "7 8", "ok")


def first_of_column(*column):
    lines = [opinion(each if isinstance(each, dict) else {each: 1.0}) for each in column]
    return judge_number(Writing(Region(BOX), True, lines[:1]), with_habits(Context(0.9), lines))


def test_a_column_settles_a_handwritten_unit():
    assert first_of_column(f"5{G}", f"12{G}", "7g").status == "ok"
    assert first_of_column(f"5{G}", "12", "7").status == "unsure"


def test_a_column_settles_a_gap_if_it_groups_thousands_so():
    grouped = first_of_column("1 234", "12 500", "800")
    assert (grouped.status, grouped.value) == ("ok", 1234)
    assert first_of_column("1 234", "12 50").status == "unsure"
    assert first_of_column("1 234", "2 500", "12500").status == "unsure"


@pytest.mark.parametrize(
    ("column", "value"),
    [
        (["9.818", "0.251"], 9.818),
        (["1,234", "1,234,567"], 1234),
        (["1,234", "21.5"], 1234),
        (["1,234", "577"], None),
        (["1,234", "21.5", "21,5"], None),
        ([{"1,234": 0.6, "1.234": 0.4}, "21.5"], None),
        (["1,234", {"21.5": 0.6, "21,5": 0.4}], None),
    ],
)
def test_a_column_settles_the_decimal_mark_if_it_shows_it_plainly(column, value):
    assert first_of_column(*column).value == value


@pytest.mark.parametrize(
    ("stroke", "is_ruled", "status"),
    [((6, 26), False, "unsure"), ((0, 32), False, "ok"), ((6, 26), True, "ok")],
)
def test_a_stroke_that_was_not_read_may_be_a_one_unless_it_is_a_boxs_side(stroke, is_ruled, status):
    seen, ink = opinion({"27": 1.0}), np.zeros((32, 120), np.float32)
    ink[:, :16] = ink[:, 22:38] = ink[slice(*stroke), 60:63] = 1  # 2 and 7 are emitted at 10 and 30
    image = ink.copy()
    image[0] = is_ruled
    line = seen.line._replace(ink=ink, body=ink)
    seen = replace(seen, line=line, crop=seen.crop._replace(image=image))
    assert judge_number(Writing(Region(BOX), True, [seen]), Context(0.9)).status == status


@pytest.mark.parametrize(("text", "status"), [("159", "unsure"), ("11", "blank"), ("#", "blank")])
def test_faint_marks_are_writing_only_if_they_read_as_a_number(text, status):
    seen = opinion({text: 1.0})
    faint = replace(seen, line=seen.line._replace(is_faint=True))
    assert judge_number(Writing(Region(BOX), True, [faint]), Context(0.9)).status == status


@pytest.mark.parametrize(
    ("right", "chance", "status", "text"),
    [(250, 0.95, "several", None), (250, 0.6, "unsure", "167"), (300, 0.95, "unsure", "167")],
)
def test_a_second_line_counts_as_a_number_if_it_is_plain_and_in_view(right, chance, status, text):
    def placed(texts, box):
        seen = opinion(texts)
        return replace(seen, line=seen.line._replace(box=box))

    other = placed({"7": chance, "1": 1 - chance}, Box(right - 30, 100, right, 132))
    main = placed({"167": 1.0}, Box(50, 20, 170, 52))
    result = judge_number(Writing(Region(Box(0, 0, 300, 200)), True, [other, main]), Context(0.9))
    assert (result.status, result.text) == (status, text)
