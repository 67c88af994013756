"""What reading one image gives."""

from dataclasses import dataclass, field
from typing import Literal

from lstmcli.errors import Error
from lstmcli.network.activations import Floats

Status = Literal["ok", "unsure", "blank", "several", "error"]
STATUSES: tuple[Status, ...] = ("ok", "unsure", "blank", "several", "error")


@dataclass(frozen=True)
class Result:
    path: str | None  # None for a PIL image or an array
    status: Status
    digit: int | None = None
    confidence: float | None = None
    scores: list[float] | None = None  # for 0 to 9
    box: list[int] | None = None  # left, top, right, bottom
    reason: str | None = None
    h: Floats | None = field(default=None, repr=False, compare=False)  # of the last layer
    c: Floats | None = field(default=None, repr=False, compare=False)
    image: Floats | None = field(default=None, repr=False, compare=False)  # the model's 28×28


def failure(error: Error) -> Result:
    return Result(error.path, "error", reason=error.reason)
