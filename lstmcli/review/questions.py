"""Which readings need a person, and what that person is told about each."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.fingerprints import fingerprint
from lstmcli.inputs.labels import BLANK, NOT_A_NUMBER
from lstmcli.network.model import DIGITS
from lstmcli.notation import is_number, tidied
from lstmcli.page.geometry import Box, Quad
from lstmcli.results.digits import Result
from lstmcli.results.forms import Field
from lstmcli.results.numbers import Entry
from lstmcli.results.pages import PageResult, Reading
from lstmcli.results.tables import Cell, Table, tables_of
from lstmcli.review.answers import Place
from lstmcli.review.matching import is_whole_page


class Term(NamedTuple):
    """One of the numbers of a failed check."""

    name: str
    text: str
    place: Place
    picture: bytes | None = None


class Question(NamedTuple):
    place: Place
    title: str  # the place, for people
    writing: Box | None  # where on the page to look, if that is known
    guess: str | None
    confidence: float | None
    reason: str | None
    choices: tuple[str, ...] = ()  # the numbers that it may be, if not any
    name: str = ""  # of its field, or its row and column as the page calls them
    group: object = None  # its column or field, which is the same on every page
    picture: bytes | None = None  # straightened, to be shown in place of the page's pixels
    outline: Quad | None = None  # of its cell on the page, to straighten it by
    captions: tuple[Box, ...] = ()  # where its row's name and its heading are written
    check: str = ""  # that it fails
    terms: tuple[Term, ...] = ()  # of that check, in order

    @property
    def is_one_digit(self) -> bool:
        return self.choices == tuple(DIGITS)


def can_be_answered(page: PageResult[Any]) -> bool:
    """What came through a pipe has no name to be found by again."""
    return page.readings[0].status != "error" and os.path.isfile(page.path or "")


def questions_about(page: PageResult[Any], crop: TypedBox | None) -> Iterator[Question]:
    """`page` has its answers applied already."""
    if not (can_be_answered(page) and open_count(page)):
        return
    where = Place(page.path or "", page.page or 1, page.rotate, crop, fingerprint(page.path or ""))
    tables = {table.number: table for table in tables_of(page)}

    def place_of(reading: Reading) -> Place:
        is_part = reading.box and not is_whole_page(reading)
        return where._replace(box=TypedBox(tuple(reading.box or ()))) if is_part else where

    failed: dict[int, tuple[str, tuple[Term, ...]]] = {}
    for check in page.failed_checks:
        entries = [page.readings[index] for index in check.members]
        terms = tuple(Term(_short(e), e.text or "", place_of(e), _straightened(e)) for e in entries)
        failed |= dict.fromkeys(check.members, (check.text, terms))
    for index, reading in enumerate(page.readings):
        if _is_open(reading):
            question = _question(reading, place_of(reading))
            if isinstance(reading, Cell) and reading.table:
                question = _in_table(question, reading, tables[reading.table])
            if index in failed:
                question = question._replace(check=failed[index][0], terms=failed[index][1])
            yield question


def _is_open(reading: Reading) -> bool:
    """An answer is found again by its box, which a field that is outside the picture lacks."""
    has_a_place = bool(reading.box) or not isinstance(reading, Field)
    return reading.needs_checking and has_a_place and not reading.is_answered


def open_count(page: PageResult[Any]) -> int:
    return sum(map(_is_open, page.readings)) if can_be_answered(page) else 0


def _straightened(entry: Entry) -> bytes | None:
    """A cell's picture is only a thumbnail, and its page is upright."""
    return None if isinstance(entry, Cell) else entry.picture


def _short(entry: Entry) -> str:
    return f"r{entry.row}c{entry.column}" if isinstance(entry, Cell) else entry.name or ""


def _question(reading: Result | Entry, place: Place) -> Question:
    box = Box(*reading.box) if reading.box else None
    question = Question(place, reading.place, box, None, reading.confidence, reading.cause)
    if isinstance(reading, Result):
        guess = None if reading.digit is None else str(reading.digit)
        return question._replace(guess=guess, choices=tuple(DIGITS))
    return question._replace(
        guess=reading.text,
        choices=reading.choices,
        name=reading.name or "",
        group=reading.name,
        picture=_straightened(reading),
    )


def _in_table(question: Question, cell: Cell, table: Table) -> Question:
    """Its row is named by the first words in it, and its column by the lowest heading."""
    row = table.rows[(cell.row or 1) - 1]
    column = [each for each in table.cells if each.column == cell.column]
    names = [each for each in row if each.is_words and not each.is_heading][:1]
    names += [each for each in column if each.is_heading and each.status != "blank"][-1:]
    names = [each for each in names if each is not cell]
    number = f", table {cell.table}" * (cell.table != 1)
    return question._replace(
        title=f"{question.title}{number}, row {cell.row}, column {cell.column}",
        name=", ".join(filter(None, (each.words or each.text for each in names))),
        group=(cell.table, cell.column, len(row)),
        outline=_outline_on_page(cell),
        captions=tuple(Box(*each.box) for each in names if each.box),
    )


def _outline_on_page(cell: Cell) -> Quad | None:
    """The outline is in the part that was read, and the box is around it on the page."""
    if cell.outline is None or cell.box is None:
        return None
    shares = (cell.outline - cell.outline.min(axis=0)) / np.ptp(cell.outline, axis=0).clip(1)
    return np.asarray(cell.box[:2] + shares * np.subtract(cell.box[2:], cell.box[:2]))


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
    if question.choices and label not in question.choices:
        raise Error(f"'{typed}' is no answer here; type {' or '.join(question.choices)}")
    if not is_number(label):
        raise Error(f"'{typed}' is not a number; type it as it stands, or else b or #")
    return label
