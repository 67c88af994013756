"""Scoring results against labels."""

import heapq
from collections import Counter
from typing import Any

import numpy as np

from lstmcli.network.model import OTHER
from lstmcli.reading.result import STATUSES, Result

_BINS = 15  # of equal width, for the calibration error
_MISTAKES = 10
_NO_GUESS = 10


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


class Evaluation:
    """A digit is right when the best guess is; what is no digit is right when read but not ok."""

    def __init__(self) -> None:
        self._confusion = np.zeros((OTHER + 1, _NO_GUESS + 1), int)  # label × best guess
        self._statuses: Counter[str] = Counter()
        self._right = np.zeros(OTHER + 1, int)  # by label
        self._right_and_ok = 0
        self._overconfidence = np.zeros(_BINS)  # sums of confidence - right
        self._mistakes: list[tuple[float, str, int, int, str]] = []  # a heap
        self._unreadable: list[dict[str, Any]] = []

    def add(self, name: str, label: int, result: Result) -> None:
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
            heapq.heappush(
                self._mistakes, (result.confidence, name, label, result.digit, result.status)
            )
            if len(self._mistakes) > _MISTAKES:
                heapq.heappop(self._mistakes)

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
            "mistakes": [
                {
                    "path": name,
                    "label": label,
                    "digit": digit,
                    "confidence": score,
                    "status": status,
                }
                for score, name, label, digit, status in sorted(self._mistakes, reverse=True)
            ],
            "unreadable": self._unreadable,
        }
