import re

import pytest

from lstmcli import Error
from lstmcli.verdict import pattern as patterns
from lstmcli.verdict.pattern import compile_pattern, matches

ACCOUNT = "1234567890" * 3 + "1"


@pytest.mark.parametrize("text", [r"(\d+,?)+\.\d\d", r"(\d*)*\.\d\d", r"(\d+\d+)+\.50"])
def test_a_repeat_inside_a_repeat_does_not_hang(text):
    pattern = compile_pattern(text)
    assert (matches(pattern, ACCOUNT), matches(pattern, f"{ACCOUNT}.50")) == (False, True)


def test_a_match_that_is_still_too_slow_is_given_up(monkeypatch):
    monkeypatch.setattr(patterns, "_PATIENCE", 0.01)
    with pytest.raises(Error, match="takes too long"):
        matches(compile_pattern(r"(\d|\d\d|\d\d\d)+\1\.?[x-z]"), ACCOUNT * 3)


@pytest.mark.parametrize(
    "text",
    ["(", r"\d{1,4294967296}", r"(?a)(?u)\d", "(" * 500 + ")" * 500, r"((\d{999}){999}){999}"],
    ids=lambda text: text[:20],
)
def test_a_pattern_that_is_not_valid_says_so(text):
    with pytest.raises(Error, match="the pattern is not valid"):
        compile_pattern(text)


def test_a_compiled_pattern_keeps_its_flags():
    pattern = compile_pattern(re.compile(r"\d \d g", re.VERBOSE | re.ASCII | re.IGNORECASE))
    assert [matches(pattern, text) for text in ("12G", "1 2 g", "123g")] == [True, False, False]
