"""Scoring results against labels."""

import heapq
import itertools
from collections import Counter
from typing import Any

import numpy as np

from lstmcli.network.model import OTHER
from lstmcli.reading.numbers import Number
from lstmcli.reading.result import STATUSES, Reading, Result
from lstmcli.reading.transcript import SEPARATORS, is_number, same_number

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
    """A label is met by the best guess. What is no number is right when read, but not ok."""

    def __init__(self) -> None:
        self._statuses: Counter[str] = Counter()
        self._right = self._right_and_ok = self._guesses = self._others = self._rejected = 0
        self._overconfidence = np.zeros(_BINS)  # sums of confidence - right
        self._mistakes = WorstMistakes()
        self._unreadable: list[dict[str, Any]] = []

    def _add(
        self,
        name: str,
        result: Reading,
        confidence: float | None,
        guessed: bool | None,
        line: int | None,
        **facts: Any,
    ) -> None:
        """`guessed` is None where the label says that there is nothing to guess."""
        right = result.status not in ("ok", "error") if guessed is None else guessed
        self._statuses[result.status] += 1
        self._right += right
        self._right_and_ok += right and result.status == "ok"
        self._others += guessed is None
        self._rejected += guessed is None and right
        if result.status == "error":
            self._unreadable.append({"path": name, "reason": result.reason})
        if confidence is not None:
            self._guesses += 1
            self._overconfidence[min(_BINS - 1, int(confidence * _BINS))] += confidence - bool(
                guessed
            )
            if not right:
                self._mistakes.add(name, result, confidence, line, **facts)

    def _details(self) -> dict[str, Any]:
        return {}

    def summary(self) -> dict[str, Any]:
        count, ok = self._statuses.total(), self._statuses["ok"]
        return {
            "count": count,
            "accuracy": _share(self._right, count),
            "ok_share": _share(ok, count),
            "ok_accuracy": _share(self._right_and_ok, ok),
            "calibration_error": _share(np.abs(self._overconfidence).sum(), self._guesses),
            "statuses": {status: self._statuses[status] for status in STATUSES},
            **self._details(),
            "other": {"count": self._others, "rejected": self._rejected},
            "mistakes": self._mistakes.worst_first(),
            "unreadable": self._unreadable,
        }


class DigitEvaluation(Evaluation):
    def __init__(self) -> None:
        super().__init__()
        self._confusion = np.zeros((OTHER + 1, _NO_GUESS + 1), int)  # label × best guess

    def add(self, name: str, label: int, result: Result, line: int | None = None) -> None:
        self._confusion[label, _NO_GUESS if result.digit is None else result.digit] += 1
        guessed = None if label == OTHER else result.digit == label
        self._add(name, result, result.confidence, guessed, line, label=label, digit=result.digit)

    def _details(self) -> dict[str, Any]:
        digits = self._confusion[:OTHER]
        return {
            "recall": [_share(row[digit], row.sum()) for digit, row in enumerate(digits)],
            "confusion": digits[:, :_NO_GUESS].tolist(),
            "no_guess": digits[:, _NO_GUESS].tolist(),
        }


class NumberEvaluation(Evaluation):
    """Whole strings are compared, as `read` spells them."""

    def __init__(self, digits_only: bool = False) -> None:
        super().__init__()
        self._ignored = dict.fromkeys(map(ord, " " + SEPARATORS * digits_only))

    def _spelling(self, text: str) -> str:
        return same_number(text.translate(self._ignored).rstrip(SEPARATORS))

    def add(self, name: str, label: str, result: Number, line: int | None = None) -> None:
        guessed = None
        if is_number(label):
            guessed = bool(result.text) and self._spelling(result.text or "") == self._spelling(
                label
            )
        self._add(name, result, result.confidence, guessed, line, label=label, text=result.text)
