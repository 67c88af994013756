"""What `read` gives, and what a cell and a field share with it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from lstmcli.network.activations import Floats
from lstmcli.page.geometry import Box
from lstmcli.quantities import UNKNOWN_CONVENTION, Convention, Quantity, quantity_of
from lstmcli.results.pages import Reading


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

    def moved_boxes(self, move: Callable[[Box], Box]) -> dict[str, Any]:
        characters = [replace(c, box=list(move(Box(*c.box)))) for c in self.characters or ()]
        return super().moved_boxes(move) | {
            "image_box": self.image_box and list(move(Box(*self.image_box))),
            "characters": characters or self.characters,
        }
