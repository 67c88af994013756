"""`--review`: which readings need a person, and what that person's answers make of them."""

import functools
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.labels import BLANK, NOT_A_NUMBER
from lstmcli.inputs.pages import Page, Selection
from lstmcli.network.model import DIGITS
from lstmcli.notation import is_number, tidied
from lstmcli.page.geometry import Box
from lstmcli.page.picture import open_picture
from lstmcli.results import Cell, Entry, PageResult, R, Reading, Result
from lstmcli.review.answers import Answer, Answers, Place
from lstmcli.verdict.answers import answered

_SAME_PLACE = 0.6  # the overlap of two boxes, over their union


class Question(NamedTuple):
    place: Place
    title: str  # the place, for people
    writing: Box | None  # where on the page to look, if that is known
    guess: str | None
    confidence: float | None
    reason: str | None
    is_one_digit: bool


def _overlaps(box: Sequence[float], others: np.ndarray) -> np.ndarray:
    """With each of `others` (count, 4): the shared area over the joint one."""
    shared = (np.minimum(box[2:], others[:, 2:]) - np.maximum(box[:2], others[:, :2])).clip(0)
    areas = np.subtract(box[2:], box[:2]).prod() + (others[:, 2:] - others[:, :2]).prod(axis=1)
    overlaps: np.ndarray = shared.prod(axis=1) / (areas - shared.prod(axis=1))
    return overlaps


class Review:
    """Takes one page's results at a time."""

    def __init__(self, answers: Answers, selection: Selection) -> None:
        self.answers, self._selection = answers, selection

    def _place(self, result: Reading) -> Place:
        path, page = result.path or "", result.page or 1
        if isinstance(result, Cell):
            box = TypedBox(tuple(result.box)) if result.box else None
            return Place(path, page, result.rotate or 0, box)
        return Place(path, page, self._selection.rotate, self._selection.crop)

    def _labels(self, results: Sequence[Reading]) -> dict[int, str]:
        """By the index of the result. An answer's box need only be nearly that of a cell, of
        `--crop` or of the writing, since another model or version draws it a little differently."""
        first = results[0]
        if not _can_be_answered(first):
            return {}
        place = self._place(first)
        answers = self.answers.on_page(*place[:3])
        if isinstance(first, Cell):
            return _matched(answers, [self._place(cell).box for cell in results], place)
        regions = [place.box, *([TypedBox(tuple(first.box))] if first.box else [])]
        labels = [label for box, label in answers if box == place.box]
        labels = labels or list(_matched(answers, regions, place).values())
        return {0: labels[-1]} if labels else {}

    def applied(self, page: PageResult[R]) -> PageResult[R]:
        results = page.readings
        labels = self._labels(results)
        return replace(
            page,
            readings=[
                answered(result, labels[index]) if index in labels else result
                for index, result in enumerate(results)
            ],
        )

    def questions(self, results: Sequence[Reading]) -> Iterator[Question]:
        labels = self._labels(results)
        for index, result in enumerate(results):
            is_open = result.status in ("unsure", "several") and index not in labels
            if is_open and _can_be_answered(result) and not getattr(result, "is_words", False):
                yield self._question(result)

    def _question(self, result: Reading) -> Question:
        assert isinstance(result, Result | Entry)
        title = result.place
        if isinstance(result, Cell):
            table = f", table {result.table}" * (result.table != 1)
            title += f"{table}, row {result.row}, column {result.column}"
        guess = result.digit if isinstance(result, Result) else result.text
        return Question(
            self._place(result),
            title,
            Box(*result.box) if result.box else None,
            None if guess is None else str(guess),
            result.confidence,
            result.cause,
            is_one_digit=isinstance(result, Result),
        )


def _can_be_answered(result: Reading) -> bool:
    """What came through a pipe has no name to be found by again."""
    is_no_cell = isinstance(result, Cell) and result.table is None
    return result.status != "error" and not is_no_cell and os.path.isfile(result.path or "")


def _matched(answers: list[Answer], regions: list[TypedBox | None], page: Place) -> dict[int, str]:
    """Each answer goes to the region that it overlaps most, and a later one outranks an earlier."""

    @functools.cache
    def page_size() -> tuple[int, int]:
        with errors_for_path(page.path), open_picture(Page(*page[:3]), 1) as picture:
            return picture.page_size

    def in_pixels(region: TypedBox | None) -> Sequence[float]:
        if region is None or region.in_percent:
            shares = region.edges if region else (0, 0, 100, 100)
            return [share * side / 100 for share, side in zip(shares, page_size() * 2, strict=True)]
        return region.edges

    labels: dict[int, str] = {}
    boxes = np.array([in_pixels(region) for region in regions]) if answers else np.empty((0, 4))
    for box, label in answers:
        overlaps = _overlaps(in_pixels(box), boxes)
        if overlaps.max() >= _SAME_PLACE:
            labels[int(overlaps.argmax())] = label
    return labels


def typed_label(typed: str, question: Question) -> str:
    """What someone typed, as a label."""
    typed = typed.strip()
    if typed.lower() in ("b", "blank"):
        return BLANK
    if typed.lower() in ("n", NOT_A_NUMBER):
        return NOT_A_NUMBER
    label = tidied(typed)
    if question.is_one_digit and label not in DIGITS:
        raise Error(f"'{typed}' is not one digit; type 0 to 9, b for blank or # for anything else")
    if not is_number(label):
        raise Error(f"'{typed}' is not a number; type it as it stands, or else b or #")
    return label
