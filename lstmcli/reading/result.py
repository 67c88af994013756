"""What reading a page gives."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, Self

from lstmcli.errors import Error
from lstmcli.imaging.preview import Preview
from lstmcli.inputs.boxes import Box
from lstmcli.network.activations import Floats

Status = Literal["ok", "unsure", "blank", "several", "error"]
STATUSES: tuple[Status, ...] = ("ok", "unsure", "blank", "several", "error")


@dataclass(frozen=True)
class Reading:
    """What every kind of result has. The fields that a kind adds need defaults, for an error."""

    path: str | None  # None for a PIL image or an array
    status: Status
    _: KW_ONLY
    page: int | None = None  # from 1; None for a file that could not be opened
    box: list[int] | None = None  # left, top, right, bottom
    reason: str | None = None

    def with_boxes_moved(self, move: Callable[[Box], Box]) -> Self:
        """A kind of result that holds further boxes extends this."""
        if self.box is None:
            return self
        return replace(self, box=list(move(Box(*self.box))))

    @property
    def place(self) -> str:
        """For people: the path, and the page unless it is the first."""
        return f"{self.path or ''}{f', page {self.page}' if (self.page or 1) > 1 else ''}"

    @property
    def passes_strict(self) -> bool:
        return self.status == "ok"


@dataclass(frozen=True)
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
    # The LSTM's own digit, where the number reader's opinion went into the scores.
    first_guess: int | None = field(default=None, repr=False, compare=False)


def check_settings(ink: str, min_confidence: float | None) -> None:
    if ink not in ("auto", "dark", "light"):
        raise Error(f"ink must be 'auto', 'dark' or 'light', not {ink!r}")
    if min_confidence is not None and not 0 <= min_confidence <= 1:
        raise Error(f"min_confidence must be from 0 to 1, not {min_confidence}")


def changed_answer(result: Reading | None) -> str:
    """One short line, for the views that give no verdict."""
    if not isinstance(result, Result) or result.first_guess in (None, result.digit):
        return ""
    return (
        f"This model's likeliest digit is {result.first_guess}, but predict's second opinion "
        f"makes it {result.digit}."
    )
