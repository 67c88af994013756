"""A field's verdict, from transcripts that are given as plain data."""

import re

import numpy as np
import pytest

from lstmcli.inputs.templates import FieldSpec
from lstmcli.layout.field_crops import Marking
from lstmcli.layout.regions import Region
from lstmcli.notation import STRUCK
from lstmcli.page.geometry import Box
from lstmcli.recognise.fields import FieldWriting, Opinions
from lstmcli.recognise.transcript import Writing
from lstmcli.verdict.forms import judge_fields
from lstmcli.verdict.numbers import Context
from tests.reading.opinions import opinion


def verdict(whole, boxes=(), pattern=None, digits=None, is_print=False):
    line, box = opinion({whole: 1.0}), Box(0, 0, 90, 30)
    in_boxes = [None if each is None else Opinions({each: 1.0}, None) for each in boxes]
    writing = FieldWriting(
        Writing(Region(box), True, [line], b"jpeg"), line, digits, in_boxes, [is_print], Marking()
    )
    spec = FieldSpec("a", box, len(boxes) or None)
    [field] = judge_fields([spec], [pattern and re.compile(pattern)], [writing], Context(0.9))
    return field.status, field.text, field.value


@pytest.mark.parametrize(
    ("whole", "boxes", "text"),
    [
        ("1 2 7", ["1", "2", "7"], "127"),
        ("012", ["0", "1", "2"], "012"),
        ("X57", ["X", "5", "7"], "57"),
        ("3", [STRUCK, "", "3"], "3"),
        ("--3", ["-", "-", "3"], "3"),
        ("86", ["8", "6", "-"], "86"),
        ("120", ["120", None, None], "120"),
    ],
)
def test_each_way_of_filling_a_comb(whole, boxes, text):
    assert verdict(whole, boxes) == ("ok", text, int(text))


def test_a_comb_that_is_crossed_through_is_blank():
    assert verdict("", ["X", "X", "X"]) == ("blank", None, None)


@pytest.mark.parametrize(
    ("whole", "boxes"),
    [("27", ["1", "2", "7"]), ("6.6", [None, "6.", "6"]), (STRUCK, [STRUCK] * 3), ("1X2", "1X2")],
)
def test_a_comb_in_doubt(whole, boxes):
    assert verdict(whole, boxes)[0] == "unsure"


def test_a_dash_is_a_minus_where_the_pattern_has_one():
    assert verdict("-12", ["-", "1", "2"], r"-?\d+") == ("ok", "-12", -12)


def test_a_bare_stroke_is_a_1_if_the_digit_model_is_sure():
    assert verdict("", digits=np.eye(11)[1]) == ("ok", "1", 1)


def test_a_faint_point_is_found_among_numbers_that_have_one():
    def second(left):
        texts = [{"12.345": 1.0}, {"13706": 0.55, "13.706": 0.45}, {"14.020": 1.0}, {"11.900": 1.0}]
        boxes = [Box(x, 30 * n, x + 90, 30 * n + 30) for n, x in enumerate([0, left, 0, 0])]
        fields = [
            FieldWriting(Writing(Region(box), True, [line]), line, None, [], [False], Marking())
            for box, line in zip(boxes, map(opinion, texts), strict=True)
        ]
        return judge_fields(
            [FieldSpec("a", box) for box in boxes], [None] * 4, fields, Context(0.9)
        )[1].text

    assert (second(left=0), second(left=200)) == ("13.706", "13706")


def test_what_the_form_has_too_is_print_unless_it_is_a_number():
    assert verdict("points", is_print=True)[0] == "blank"
    assert verdict("12", is_print=True) == ("ok", "12", 12)
    assert verdict("points")[0] == "unsure"
