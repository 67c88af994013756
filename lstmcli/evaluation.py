"""Scoring results against labels."""

import heapq
import itertools
import re
from collections import Counter
from typing import Any, NamedTuple

import numpy as np

from lstmcli.network.model import OTHER
from lstmcli.notation import is_number, same_number, tidied
from lstmcli.reasons import LOW_CONFIDENCE
from lstmcli.results.digits import Result
from lstmcli.results.numbers import Number
from lstmcli.results.pages import STATUSES, Reading
from lstmcli.verdict.status import doubted

_BINS = 15  # of equal width, for the calibration error
_MISTAKES = 10
_NO_GUESS = 10
_THRESHOLDS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995)


class Tally(NamedTuple):
    images: int
    right: int  # by the best guess
    ok: int
    wrong_ok: int
    to_review: int  # unsure or several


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
    """A label is met by the best guess. What is no number is right when read, but not ok.

    To compare thresholds, read with none, and give the one that counts as `threshold`."""

    def __init__(self, threshold: float = 0.0) -> None:
        self._threshold = threshold
        self._passing = {each: Counter[bool]() for each in sorted({*_THRESHOLDS, threshold})}
        self._statuses: Counter[str] = Counter()
        self._right = self._right_and_ok = self._guesses = self._others = self._rejected = 0
        self._overconfidence = np.zeros(_BINS)  # sums of confidence - right
        self._mistakes = WorstMistakes()
        self._unreadable: list[dict[str, Any]] = []

    def _add(
        self,
        name: str,
        result: Result | Number,
        guessed: bool | None,
        line: int | None,
        **facts: Any,
    ) -> None:
        """`guessed` is None where the label says that there is nothing to guess."""
        confidence = result.confidence
        if result.status == "ok" and confidence is not None:
            for threshold, passing in self._passing.items():
                passing[bool(guessed)] += confidence >= threshold
            if confidence < self._threshold:
                result = doubted(result, LOW_CONFIDENCE(self._threshold, "another"))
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

    def tally(self) -> Tally:
        ok, to_review = self._statuses["ok"], self._statuses["unsure"] + self._statuses["several"]
        return Tally(self._statuses.total(), self._right, ok, ok - self._right_and_ok, to_review)

    def _thresholds(self) -> list[dict[str, Any]]:
        tally = self.tally()
        return [
            {
                "min_confidence": threshold,
                "ok": passing.total(),
                "to_review": tally.ok + tally.to_review - passing.total(),
                "wrong_ok": passing[False],
            }
            for threshold, passing in self._passing.items()
        ]

    def summary(self) -> dict[str, Any]:
        count, ok = self._statuses.total(), self._statuses["ok"]
        return {
            "count": count,
            "accuracy": _share(self._right, count),
            "ok_share": _share(ok, count),
            "ok_accuracy": _share(self._right_and_ok, ok),
            "calibration_error": _share(np.abs(self._overconfidence).sum(), self._guesses),
            "statuses": {status: self._statuses[status] for status in STATUSES},
            "min_confidence": self._threshold,
            "thresholds": self._thresholds(),
            **self._details(),
            "other": {"count": self._others, "rejected": self._rejected},
            "mistakes": self._mistakes.worst_first(),
            "unreadable": self._unreadable,
        }


class DigitEvaluation(Evaluation):
    def __init__(self, threshold: float = 0.0) -> None:
        super().__init__(threshold)
        self._confusion = np.zeros((OTHER + 1, _NO_GUESS + 1), int)  # label × best guess

    def add(self, name: str, label: int, result: Result, line: int | None = None) -> None:
        self._confusion[label, _NO_GUESS if result.digit is None else result.digit] += 1
        guessed = None if label == OTHER else result.digit == label
        self._add(name, result, guessed, line, label=label, digit=result.digit)

    def _details(self) -> dict[str, Any]:
        digits = self._confusion[:OTHER]
        return {
            "recall": [_share(row[digit], row.sum()) for digit, row in enumerate(digits)],
            "confusion": digits[:, :_NO_GUESS].tolist(),
            "no_guess": digits[:, _NO_GUESS].tolist(),
        }


class NumberEvaluation(Evaluation):
    """Whole strings are compared, as `read` spells them."""

    def __init__(self, digits_only: bool = False, threshold: float = 0.0) -> None:
        super().__init__(threshold)
        self._ignored = re.compile("[^0-9]" if digits_only else " ")

    def _spelling(self, text: str) -> str:
        return self._ignored.sub("", same_number(tidied(text)))

    def add(self, name: str, label: str, result: Number, line: int | None = None) -> None:
        guessed = None
        if is_number(tidied(label)):
            guessed = bool(result.text) and self._spelling(result.text or "") == self._spelling(
                label
            )
        self._add(name, result, guessed, line, label=label, text=result.text)
