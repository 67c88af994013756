"""Scoring results against labels."""

import heapq
import itertools
from collections import Counter
from typing import Any

import numpy as np

from lstmcli.network.model import OTHER
from lstmcli.reading.result import STATUSES, Reading, Result

_BINS = 15  # of equal width, for the calibration error
_MISTAKES = 10
_NO_GUESS = 10


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


class WorstMistakes:
    """The few most confident of all the mistakes that are added."""

    def __init__(self) -> None:
        self._heap: list[tuple[float, str, int, dict[str, Any]]] = []
        self._order = itertools.count()  # settles ties, since dictionaries have no order

    def add(
        self, name: str, result: Reading, confidence: float, line: int | None, **facts: Any
    ) -> None:
        """`line` is the label's, in a labels file. `facts` are the label and the guess."""
        place = {"page": result.page, "box": result.box, "line": line}
        mistake = {
            "path": name,
            **facts,
            "confidence": confidence,
            "status": result.status,
            **place,
        }
        heapq.heappush(self._heap, (confidence, name, next(self._order), mistake))
        if len(self._heap) > _MISTAKES:
            heapq.heappop(self._heap)

    def worst_first(self) -> list[dict[str, Any]]:
        return [mistake for *_, mistake in sorted(self._heap, reverse=True)]


class Evaluation:
    """A digit is right when the best guess is; what is no digit is right when read but not ok."""

    def __init__(self) -> None:
        self._confusion = np.zeros((OTHER + 1, _NO_GUESS + 1), int)  # label × best guess
        self._statuses: Counter[str] = Counter()
        self._right = np.zeros(OTHER + 1, int)  # by label
        self._right_and_ok = 0
        self._overconfidence = np.zeros(_BINS)  # sums of confidence - right
        self._mistakes = WorstMistakes()
        self._unreadable: list[dict[str, Any]] = []

    def add(self, name: str, label: int, result: Result, line: int | None = None) -> None:
        guessed = result.digit == label
        right = result.status not in ("ok", "error") if label == OTHER else guessed
        self._confusion[label, _NO_GUESS if result.digit is None else result.digit] += 1
        self._statuses[result.status] += 1
        self._right[label] += right
        self._right_and_ok += guessed and result.status == "ok"
        if result.status == "error":
            self._unreadable.append({"path": name, "reason": result.reason})
        if result.digit is None or result.confidence is None:
            return
        self._overconfidence[min(_BINS - 1, int(result.confidence * _BINS))] += (
            result.confidence - guessed
        )
        if not right:
            self._mistakes.add(
                name, result, result.confidence, line, label=label, digit=result.digit
            )

    def summary(self) -> dict[str, Any]:
        by_label = self._confusion.sum(axis=1)
        count, ok = int(by_label.sum()), self._statuses["ok"]
        guesses = self._confusion[:, :_NO_GUESS].sum()
        return {
            "count": count,
            "accuracy": _share(self._right.sum(), count),
            "ok_share": _share(ok, count),
            "ok_accuracy": _share(self._right_and_ok, ok),
            "calibration_error": _share(np.abs(self._overconfidence).sum(), guesses),
            "statuses": {status: self._statuses[status] for status in STATUSES},
            "recall": [_share(self._right[digit], by_label[digit]) for digit in range(OTHER)],
            "confusion": self._confusion[:OTHER, :_NO_GUESS].tolist(),
            "no_guess": self._confusion[:OTHER, _NO_GUESS].tolist(),
            "other": {"count": int(by_label[OTHER]), "rejected": int(self._right[OTHER])},
            "mistakes": self._mistakes.worst_first(),
            "unreadable": self._unreadable,
        }
