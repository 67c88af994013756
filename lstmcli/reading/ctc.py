"""Connectionist temporal classification: from a score for each label at each step, to text.

A path picks one label a step. It collapses to a text by merging repeats and then dropping the
blanks, so "1 1 - 1" reads "11". A text's probability is the sum over all of its paths."""

from collections import defaultdict
from collections.abc import Sequence
from heapq import nlargest

import numpy as np

from lstmcli.network.activations import Floats

BLANK = 0


def collapse(path: Sequence[int], labels: Sequence[str]) -> str:
    merged = (label for label, before in zip(path, [BLANK, *path], strict=False) if label != before)
    return "".join(labels[label] for label in merged if label != BLANK)


def likeliest_texts(
    scores: Floats, labels: Sequence[str], beam: int = 24, least: float = 5e-4
) -> dict[str, float]:
    """A prefix beam search over `scores` (steps, labels). It keeps `beam` texts, and passes over
    scores below `least`, so each probability is a lower bound."""
    prefixes = {"": [1.0, 0.0]}  # the chance of its paths that end in a blank, and of the others
    for step in scores.tolist():
        likely = [(labels[n], p) for n, p in enumerate(step) if n != BLANK and p > least]
        grown: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0])
        for text, (closed, open_) in prefixes.items():
            grown[text][0] += (closed + open_) * step[BLANK]
            for character, p in likely:
                if text.endswith(character):
                    grown[text][1] += open_ * p
                    grown[text + character][1] += closed * p
                else:
                    grown[text + character][1] += (closed + open_) * p
        prefixes = grown
        if len(grown) > beam:
            prefixes = dict(nlargest(beam, grown.items(), key=lambda item: item[1][0] + item[1][1]))
    return {text: sum(chances) for text, chances in prefixes.items() if sum(chances)}


def align(scores: Floats, text: Sequence[int]) -> list[int]:
    """The step at which each label of `text` is emitted, with the most probable steps in order."""
    gains = np.log(scores[:, list(text)].T + 1e-30) - np.log(scores[:, BLANK] + 1e-3)
    best = gains.copy()  # (characters, steps): the best total with this character at this step
    for index in range(1, len(text)):
        apart = 1 + (text[index] == text[index - 1])  # a repeat needs a blank between
        before = np.maximum.accumulate(best[index - 1])
        best[index, :apart] = -np.inf
        best[index, apart:] += before[:-apart]
    steps: list[int] = []
    for index in reversed(range(len(text))):
        end = steps[-1] - (text[index] == text[index + 1]) if steps else None
        steps.append(int(best[index, :end].argmax()))
    return steps[::-1]
