"""What reading a page gives: a `PageResult`, with a `Reading` for each of its regions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Generic, Literal, TypeVar

from lstmcli.page.geometry import Box
from lstmcli.page.preview import Photo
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

    def moved_boxes(self, move: Callable[[Box], Box]) -> dict[str, Any]:
        """By field. A kind of reading that holds further boxes extends this."""
        return {"box": self.box and list(move(Box(*self.box)))}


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
