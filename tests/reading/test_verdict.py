"""Each rule that keeps a digit from being `ok`, alone."""

import dataclasses

import numpy as np
import pytest

from lstmcli.recognise.digits import DigitTranscript
from lstmcli.verdict.digits import judge_digit
from tests.helpers import random_model
from tests.reading.opinions import opinion

OWN = random_model(dense=(11,), min_confidence=0.97)
BUNDLED = dataclasses.replace(OWN, takes_second_opinion=True)


def verdict(scores, texts=None, model=BUNDLED, threshold=0.97, is_alone=False):
    eleven = np.array([scores.get(label, 0.0) for label in (*range(10), "#")])
    opinions = (opinion(texts, is_alone),) if texts else ()
    seen = DigitTranscript(np.eye(28), eleven, {}, opinions=opinions)
    return judge_digit(model, seen, threshold)


def test_agreement_leaves_the_lstms_own_scores():
    result = verdict({7: 0.99, 1: 0.01}, {"7": 0.9, "1": 0.1})
    assert (result.status, result.digit, result.confidence) == ("ok", 7, 0.99)
    assert (result.reason, result.first_guess) == (None, None)


def test_below_the_threshold_names_the_rival():
    result = verdict({7: 0.9, 1: 0.1})
    assert (result.status, result.digit) == ("unsure", 7)
    assert "might be 1" in result.reason


def test_what_is_no_digit_is_unsure_at_any_threshold():
    result = verdict({4: 0.3, "#": 0.7}, threshold=0)
    assert result.status == "unsure"
    assert "does not look like a digit" in result.reason


def test_a_sure_lstm_is_doubted_when_the_number_reader_is_as_sure_of_another_digit():
    assert verdict({1: 0.99, 7: 0.01}, {"7": 0.99, "1": 0.01}).status == "unsure"


def test_the_number_reader_settles_a_near_tie_and_the_first_guess_is_kept():
    result = verdict({9: 0.55, 4: 0.45}, {"4": 0.999})
    assert (result.status, result.digit, result.first_guess) == ("ok", 4, 9)
    assert result.confidence == result.scores[4]


def test_a_sure_lstm_is_doubted_when_the_number_reader_sees_a_letter():
    assert verdict({4: 0.98, "#": 0.02}, {"#": 0.999}).status == "unsure"


def test_a_users_own_model_is_never_overruled():
    result = verdict({3: 0.99, 8: 0.01}, {"8": 1.0}, OWN)
    assert (result.status, result.digit, result.confidence) == ("ok", 3, 0.99)


@pytest.mark.parametrize("model", [OWN, BUNDLED])
@pytest.mark.parametrize("scores", [{4: 0.99}, {4: 0.5, "#": 0.5}])
def test_two_digits_are_several(model, scores):
    result = verdict(scores, {"74": 0.99, "4": 0.01}, model)
    assert (result.status, result.digit) == ("several", None)
    assert "lstmcli read" in result.reason


@pytest.mark.parametrize("model", [OWN, BUNDLED])
@pytest.mark.parametrize("number", ["-3", ".3", "13"])
def test_a_mark_that_may_belong_to_a_longer_number_is_not_dropped(model, number):
    result = verdict({3: 0.999}, {number: 0.6, "3": 0.4}, model, threshold=0)
    assert (result.status, result.digit) == ("unsure", 3)
    assert f"{number}; use `lstmcli read`" in result.reason


def test_a_wide_mark_that_may_be_struck_through_is_unsure():
    result = verdict({6: 0.995}, {"6": 0.8, "#": 0.2})
    assert (result.status, result.digit) == ("unsure", 6)
    assert "crossed out" in result.reason


def test_a_reader_that_sees_only_a_ruled_line_agrees_only_with_a_one_on_bare_paper():
    one = {1: 0.99, 7: 0.01}, {"": 0.99, "1": 0.01}
    assert (verdict(*one, is_alone=True).status, verdict(*one).status) == ("ok", "unsure")
    other = verdict({3: 0.99, 1: 0.01}, {"": 0.99, "3": 0.01}, is_alone=True)
    assert (other.status, other.digit) == ("unsure", 3)


@pytest.mark.parametrize(("from_afar", "status"), [(0.3, "blank"), (0.95, "unsure")])
def test_a_doubtful_mark_that_is_gone_from_afar_is_no_mark(from_afar, status):
    seen = DigitTranscript(np.eye(28), np.full(11, 1 / 11), {}, from_afar=from_afar)
    assert judge_digit(BUNDLED, seen, 0.97).status == status


@pytest.mark.parametrize(
    ("digit", "from_afar", "status"), [(4, 0.75, "ok"), (1, 0.75, "blank"), (1, 0.9, "unsure")]
)
def test_only_what_looks_like_a_one_is_taken_for_a_crease(digit, from_afar, status):
    seen = DigitTranscript(np.eye(28), np.eye(11)[digit], {}, from_afar=from_afar)
    assert judge_digit(BUNDLED, seen, 0.97).status == status
