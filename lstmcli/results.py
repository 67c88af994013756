"""What reading a page gives: a `PageResult`, with a reading for each of its regions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from itertools import groupby
from typing import Any, Generic, Literal, Self, TypeVar

from lstmcli.network.activations import Floats
from lstmcli.page.geometry import Box, Quad
from lstmcli.page.preview import Photo, Preview
from lstmcli.quantities import UNKNOWN_CONVENTION, Convention, Quantity, quantity_of
from lstmcli.reasons import Reason

Status = Literal["ok", "unsure", "blank", "several", "error"]
STATUSES: tuple[Status, ...] = ("ok", "unsure", "blank", "several", "error")


def place_of(path: str | None, page: int | None) -> str:
    """For people: the path, and the page unless it is the first."""
    return f"{path or ''}{f', page {page}' if (page or 1) > 1 else ''}"


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What every kind of reading has. The fields that a kind adds need defaults, for an error."""

    path: str | None = None  # None for a PIL image or an array
    page: int | None = None  # from 1; None for a file that could not be opened
    status: Status
    box: list[int] | None = None  # a `Box`, as its record has it
    reasons: tuple[Reason, ...] = ()  # all that apply; the first is the one that is shown
    notes: tuple[Reason, ...] = ()  # its page's
    is_answered: bool = field(default=False, repr=False, compare=False)  # by a person

    @property
    def reason(self) -> str | None:
        return "; ".join(map(str, self.reasons[:1] + self.notes)) or None

    @property
    def cause(self) -> str:
        """The reason at its shortest."""
        return next((each.cause for each in self.reasons + self.notes), "")

    @property
    def place(self) -> str:
        return place_of(self.path, self.page)

    @property
    def passes_strict(self) -> bool:
        return self.status == "ok"

    @property
    def needs_checking(self) -> bool:
        return self.status in ("unsure", "several")

    def with_boxes_moved(self, move: Callable[[Box], Box]) -> Self:
        """A kind of reading that holds further boxes extends this."""
        return replace(self, box=list(move(Box(*self.box)))) if self.box else self


@dataclass(frozen=True, kw_only=True)
class Result(Reading):
    """One digit."""

    digit: int | None = None
    confidence: float | None = None
    scores: list[float] | None = None  # for 0 to 9
    h: Floats | None = field(default=None, repr=False, compare=False)  # of the last layer
    c: Floats | None = field(default=None, repr=False, compare=False)
    image: Floats | None = field(default=None, repr=False, compare=False)  # the model's 28×28
    preview: Preview | None = field(default=None, repr=False, compare=False)
    not_a_digit: float = field(default=0.0, repr=False, compare=False)  # the eleventh score
    # The LSTM's own, if a second opinion is in the scores.
    first_guess: int | None = field(default=None, repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class Entry(Reading):
    """What is written in a place that should hold one number."""

    text: str | None = None
    confidence: float | None = None  # that the whole of `text` is right
    # That the writing is a number at all.
    number_chance: float = field(default=0.0, repr=False, compare=False)
    name: str | None = field(default=None, repr=False, compare=False)  # of its field, in a form
    choices: tuple[str, ...] = field(default=(), repr=False, compare=False)  # as a tick's 1 and 0
    # A JPEG of writing that is not `ok`, if it was asked for.
    picture: bytes | None = field(default=None, repr=False, compare=False)
    words: str | None = None  # printed text that is not one number
    convention: Convention = field(default=UNKNOWN_CONVENTION, repr=False, compare=False)
    # Its other likely texts, with their chances; and its verdict before any check.
    rivals: tuple[tuple[str, float], ...] = field(default=(), repr=False, compare=False)
    unchecked: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)
    value: float | None = field(init=False)  # if `text` is one quantity, and can mean nothing else
    unit: str | None = field(init=False)

    def __post_init__(self) -> None:
        quantity = self.quantity
        may_be_two = self.status != "ok" and " " in (self.text or "")
        object.__setattr__(self, "value", None if may_be_two else quantity.number)
        object.__setattr__(self, "unit", quantity.unit)

    @property
    def quantity(self) -> Quantity:
        return quantity_of(self.text, self.convention)


@dataclass(frozen=True)
class Character:
    character: str
    confidence: float
    box: list[int]


@dataclass(frozen=True, kw_only=True)
class Number(Entry):
    """The one number of a page."""

    characters: list[Character] | None = None
    image: Floats | None = field(default=None, repr=False, compare=False)  # the model's input
    image_box: list[int] | None = field(default=None, repr=False, compare=False)

    def with_boxes_moved(self, move: Callable[[Box], Box]) -> Self:
        moved = super().with_boxes_moved(move)
        if self.image_box:
            moved = replace(moved, image_box=list(move(Box(*self.image_box))))
        if self.characters:
            characters = [replace(c, box=list(move(Box(*c.box)))) for c in self.characters]
            moved = replace(moved, characters=characters)
        return moved


@dataclass(frozen=True, kw_only=True)
class Cell(Entry):
    """One place in a table. `table`, `row` and `column` count from 1, and are None for a page
    that has nothing to read or cannot be read."""

    table: int | None = None
    row: int | None = None
    column: int | None = None
    rotate: int | None = None  # degrees clockwise, after EXIF; `box` is in the page so turned
    is_words: bool = False  # in a heading or a column of words, so there is nothing to check
    # In one of the rows that name the columns.
    is_heading: bool = field(default=False, repr=False, compare=False)
    # It reaches over further places.
    is_merged: bool = field(default=False, repr=False, compare=False)
    # In the picture; None for those further places.
    outline: Quad | None = field(default=None, repr=False, compare=False)

    @property
    def passes_strict(self) -> bool:
        return self.status != "error" and not self.needs_checking

    @property
    def needs_checking(self) -> bool:
        return super().needs_checking and not self.is_words


@dataclass(frozen=True)
class Table:
    """One grid of a page."""

    path: str | None
    page: int
    number: int  # from 1, which is the page's largest
    rotate: int  # degrees clockwise that the page was turned
    doubt: str | None  # why its rows or columns may be wrong
    rows: list[list[Cell]]

    @property
    def cells(self) -> list[Cell]:
        return [cell for row in self.rows for cell in row]


@dataclass(frozen=True)
class Check:
    """A rule that some of a page's numbers must keep."""

    text: str
    holds: bool | None  # None if one of them is unread
    members: tuple[int, ...] = field(repr=False)  # their indexes in the page's `readings`
    sides: tuple[str, ...] = ()  # what the two come to

    @property
    def check(self) -> str:
        """As its record has it."""
        return self.text


@dataclass(frozen=True, kw_only=True)
class Field(Entry):
    """One field of a form. A tick's text is 1 or 0, and a picture has none."""

    kind: str = "number"
    is_comb: bool = field(default=False, repr=False, compare=False)
    outline: Quad | None = field(default=None, repr=False, compare=False)  # in the picture

    @property
    def quantity(self) -> Quantity:
        """People fill a comb's unused boxes with zeros."""
        text = re.sub("^0+(?=[0-9])", "", self.text or "") if self.is_comb else self.text
        return quantity_of(text, self.convention)

    @property
    def is_words(self) -> bool:
        """Its writing is kept only as a picture."""
        return self.kind == "picture" and self.status == "ok"

    @property
    def passes_strict(self) -> bool:
        return self.status in ("ok", "blank")


@dataclass(frozen=True, kw_only=True)
class Form(Reading):
    """One page of a stack. If it is not the template's form, it has no fields or checks."""

    fields: Mapping[str, Field] = field(default_factory=dict)  # in the template's order
    checks: list[Check] = field(default_factory=list)

    @property
    def reason(self) -> str | None:
        return (
            "; ".join([*(why.cause for why in self.reasons[:-1]), *map(str, self.reasons[-1:])])
            or None
        )


R = TypeVar("R", bound=Reading)


@dataclass(frozen=True)
class PageResult(Generic[R]):
    readings: list[R]  # at least one; a table's come row by row
    _: KW_ONLY
    path: str | None = None
    page: int | None = None
    rotate: int = 0  # degrees clockwise, after EXIF, that the page was read at
    notes: tuple[Reason, ...] = ()  # about the whole page
    doubts: Mapping[int, str] = field(default_factory=dict)  # `Table.doubt`, by its number
    checks: tuple[Check, ...] = ()
    unread: Sequence[Box] = ()  # numbers outside its tables, in the picture
    photo: Photo | None = None  # if it was asked for

    @property
    def place(self) -> str:
        return place_of(self.path, self.page)

    @property
    def failed_checks(self) -> list[Check]:
        return [check for check in self.checks if check.holds is False]

    @property
    def passes_strict(self) -> bool:
        are_sure = all(each.passes_strict for each in self.readings)
        return are_sure and all(check.holds for check in self.checks)

    @property
    def tables(self) -> list[Table]:
        cells = (each for each in self.readings if isinstance(each, Cell))
        return [
            Table(
                self.path,
                self.page or 1,
                number,
                self.rotate,
                self.doubts.get(number),
                [list(row) for _, row in groupby(own, lambda cell: cell.row)],
            )
            for number, own in groupby(cells, lambda cell: cell.table)
            if number is not None
        ]
