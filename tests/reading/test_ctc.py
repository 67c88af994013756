import itertools
from collections import Counter

import numpy as np
import pytest

from lstmcli.recognise.ctc import align, collapse, likeliest_texts

LABELS = "", "1", "2", "."


def by_every_path(scores):
    sums = Counter()
    for path in itertools.product(range(len(LABELS)), repeat=len(scores)):
        text = "".join(LABELS[label] for label, _ in itertools.groupby(path))
        sums[text] += np.prod([step[label] for step, label in zip(scores, path, strict=True)])
    return sums


@pytest.mark.parametrize(
    ("path", "text"), [([], ""), ([0, 0], ""), ([1, 1, 0, 1], "11"), ([1, 2, 2, 3, 1], "12.1")]
)
def test_repeats_merge_and_then_blanks_go(path, text):
    assert collapse(path, LABELS) == text


def test_two_steps_by_hand():
    scores = np.array([[0.6, 0.4, 0, 0], [0.6, 0.4, 0, 0]])
    # The likeliest path is two blanks, but three paths give "1": 0.24 + 0.24 + 0.16.
    assert likeliest_texts(scores, LABELS) == pytest.approx({"": 0.36, "1": 0.64})


@pytest.mark.parametrize("seed", range(12))
def test_the_search_matches_a_sum_over_every_path(seed):
    scores = np.random.default_rng(seed).dirichlet([0.4] * 4, 1 + seed % 6)
    expected = by_every_path(scores)
    assert likeliest_texts(scores, LABELS, least=0) == pytest.approx(dict(expected), abs=1e-12)
    pruned = likeliest_texts(scores, LABELS)
    [(best, chance)] = expected.most_common(1)
    assert max(pruned, key=pruned.get) == best
    assert chance - 0.01 <= pruned[best] <= chance + 1e-12


def test_each_character_is_placed_where_it_is_emitted():
    scores = np.full((8, 4), 0.01)
    scores[np.arange(8), [0, 1, 0, 0, 1, 3, 0, 2]] = 0.97
    assert align(scores, [1, 1, 3, 2]) == [1, 4, 5, 7]


def test_a_repeat_is_placed_with_a_step_between():
    scores = np.array([[0.1, 0.9, 0, 0], [0.05, 0.95, 0, 0], [0.6, 0.4, 0, 0]])
    assert align(scores, [1, 1]) == [0, 2]
