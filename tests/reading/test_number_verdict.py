import re

import pytest

from lstmcli.layout.regions import Region
from lstmcli.recognise.transcript import Writing
from lstmcli.verdict.numbers import Context, judge_number
from tests.reading.opinions import BOX, opinion


def verdict(texts, pattern=None):
    writing = Writing(Region(BOX), True, [opinion(texts)])
    return judge_number(writing, Context(0.9, pattern and re.compile(pattern)))


def test_a_dot_and_a_comma_count_together_and_the_likelier_is_written():
    result = verdict({"21,5": 0.6, "21.5": 0.35, "215": 0.05})
    assert (result.status, result.text, result.confidence) == ("ok", "21,5", 0.95)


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
