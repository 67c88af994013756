"""What the layout step hands on for a form's field."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from lstmcli.layout.regions import Crop
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture


class Marking(NamedTuple):
    """How much ink a field has, as shares of its area."""

    new: float = 0  # that the form lacks
    middle: float = 0  # of the middle half
    is_middle_small: bool = False  # as a letter is that is printed in a ring


@dataclass(frozen=True)
class FieldCrop(Crop):
    """`picture` is without the form's lines."""

    as_printed: Picture | None = None  # and this is with them
    boxes: Sequence[Line | None] = ()  # what is in each box of a comb
    may_be_print: Sequence[bool] = ()  # for each of `lines`: the form has the same, and it is small
    marking: Marking = field(default_factory=Marking)
