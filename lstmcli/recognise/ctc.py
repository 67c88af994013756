"""Connectionist temporal classification: from a score for each label at each step, to text.

A path picks one label a step. It collapses to a text by merging repeats and then dropping the
blanks, so "1 1 - 1" reads "11". A text's probability is the sum over all of its paths."""

from collections.abc import Iterable, Sequence

import numpy as np

from lstmcli.network.activations import Floats

BLANK = 0
_BEAM = 20  # texts that are followed at a time

Texts = dict[str, float]  # the chance of each


def added(chances: Iterable[tuple[str, float]]) -> Texts:
    """The total for each text."""
    total: Texts = {}
    for text, chance in chances:
        total[text] = total.get(text, 0.0) + chance
    return total


def likeliest(texts: Texts) -> tuple[str, float]:
    return max(texts.items(), key=lambda pair: pair[1])


def collapse(path: Sequence[int], labels: Sequence[str]) -> str:
    merged = (label for label, before in zip(path, [BLANK, *path], strict=False) if label != before)
    return "".join(labels[label] for label in merged if label != BLANK)


def _eventful_steps(
    scores: Floats, labels: Sequence[str], least: float
) -> list[tuple[float, list[tuple[str, float]]]]:
    """The blank's score and the likely labels at each step. Most steps have none, and a run of
    those comes as one."""
    steps, places = np.nonzero(scores[:, 1:] > least)
    likely_at: dict[int, list[tuple[str, float]]] = {}
    for step, place in zip(steps.tolist(), places.tolist(), strict=True):
        likely_at.setdefault(step, []).append((labels[place + 1], scores.item(step, place + 1)))
    eventful: list[tuple[float, list[tuple[str, float]]]] = []
    for step, blank in enumerate(scores[:, BLANK].tolist()):
        if step in likely_at or step - 1 in likely_at or not eventful:
            eventful.append((blank, likely_at.get(step, [])))
        else:
            eventful[-1] = eventful[-1][0] * blank, []
    return eventful


def likeliest_texts(scores: Floats, labels: Sequence[str], least: float = 2e-3) -> Texts:
    """A prefix beam search over `scores` (steps, labels). It drops whatever is under `least` times
    the likeliest, so each probability is a lower bound, and exact if `least` is 0."""
    prefixes = {"": [1.0, 0.0]}  # the chance of its paths that end in a blank, and of the others
    best = 1.0
    for blank, likely in _eventful_steps(scores, labels, least / 4):
        grown = {
            text: [(closed + open_) * blank, 0.0] for text, (closed, open_) in prefixes.items()
        }
        for character, p in likely:
            for text, (closed, open_) in prefixes.items():
                if text[-1:] == character:
                    grown[text][1] += open_ * p
                    longer = closed * p
                else:
                    longer = (closed + open_) * p
                if longer > least * best / 4 or text + character in grown:
                    grown.setdefault(text + character, [0.0, 0.0])[1] += longer
        prefixes = grown
        if likely:
            chances = sorted((closed + open_ for closed, open_ in grown.values()), reverse=True)
            best = chances[0]
            floor = max(least * best, chances[_BEAM] if least and len(chances) > _BEAM else 0)
            prefixes = {
                text: both for text, both in grown.items() if both[0] + both[1] > floor
            } or grown
    return {text: closed + open_ for text, (closed, open_) in prefixes.items()}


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
