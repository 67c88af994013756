"""The kinds of table, each as the chances of its traits."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from lstmcli.training.synthetic.chance import Rng, chance, log_uniform, pick, pick_weighted

Ruling = Literal["all", "groups", "heading", "none"]
Shading = Literal["none", "heading", "zebra", "bands", "columns", "cells"]
_RULINGS: tuple[Ruling, ...] = "all", "groups", "heading", "none"
_SHADINGS: tuple[Shading, ...] = "none", "heading", "zebra", "bands", "columns", "cells"


class _Kind(NamedTuple):
    share: float  # of all tables
    across: tuple[float, ...]  # weights of the rulings, for the lines between rows
    down: tuple[float, ...]
    shading: tuple[float, ...]
    pitch: tuple[float, float]  # from row to row, in digit heights
    padding: tuple[float, float]  # from column to column, in digit heights
    handwritten: float  # the chance that its numbers are
    longest: int  # digits before the point


_KINDS = {
    "report": _Kind(30, (2, 2, 5, 2), (1, 1, 1, 9), (9, 2, 2, 1, 0.4, 0), (1.4, 3), (0.8, 6), 0, 7),
    "yearbook": _Kind(
        11, (0, 1, 4, 1), (6, 2, 0, 0), (1, 0, 0, 0, 0, 0), (1.15, 1.9), (0.2, 1.6), 0, 3
    ),
    "grid": _Kind(12, (1, 0, 0, 0), (1, 0, 0, 0), (5, 2, 1, 2, 1, 1), (1.45, 4), (0.4, 6), 0, 6),
    "run-on": _Kind(2, (1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 0, 0, 0, 0), (1.6, 4), (1, 8), 0.3, 4),
    "form": _Kind(17, (1, 0, 0, 0), (9, 0, 0, 1), (9, 2, 1, 1, 1, 0), (1.2, 4.5), (0.1, 4), 1, 3),
    "ledger": _Kind(8, (1, 2, 4, 1), (8, 1, 0, 0), (1, 0, 0, 0, 0, 0), (1.35, 3), (0.1, 2), 1, 3),
    "notebook": _Kind(7, (2, 0, 1, 5), (2, 0, 1, 4), (1, 0, 0, 0, 0, 0), (1.4, 3), (1.2, 5), 1, 4),
    "card": _Kind(10, (1, 0, 0, 0), (1, 0, 0, 0), (1, 0, 1, 8, 1, 1), (1.3, 2.6), (0.3, 2), 1, 2),
    "puzzle": _Kind(7, (1, 0, 0, 0), (1, 0, 0, 0), (7, 0, 0, 0, 0, 1), (1.3, 2.8), (0, 0), 0.5, 1),
}


@dataclass(frozen=True)
class Style:
    kind: str
    size: float  # pixels; see `choose_style`
    height: float  # of a digit, in pixels
    pitch: float  # pixels
    padding: float  # pixels
    across: Ruling
    down: Ruling
    shading: Shading
    is_handwritten: bool
    longest: int
    group: int  # rows or columns between heavier lines, or wider gaps
    emptiness: float  # the share of cells that are empty

    @property
    def shows_rows(self) -> bool:
        """Whether each row can be seen even if nothing is written in it."""
        return self.across == "all" or self.shading == "zebra"

    @property
    def is_grid(self) -> bool:
        return self.across == self.down == "all"


def choose_style(rng: Rng, size: float, name: str = "") -> Style:
    """`size` lies between a digit's height and a row's, so that both are in the network's reach:
    it is a digit's height where the rows are 1.6 digits high."""
    name = name or pick_weighted(rng, {name: kind.share for name, kind in _KINDS.items()})
    kind = _KINDS[name]
    across, down = (pick_weighted(rng, dict(zip(_RULINGS, w, strict=True))) for w in kind[1:3])
    pitch = log_uniform(rng, *kind.pitch)
    height = size / (pitch / 1.6) ** 0.5
    padding = log_uniform(rng, *kind.padding) if kind.padding[1] else 0
    is_handwritten = chance(rng, kind.handwritten)
    if down != "all":
        padding = max(padding, 0.8) * (2.5 if chance(rng, 0.08) else 1)
    emptiness = pick(rng, [0, 0, 0, 0.05, 0.15, 0.35])
    if across == down == "all" and chance(rng, 0.8 if name == "puzzle" else 0.3):
        emptiness = pick(rng, [0.5, 0.65, 0.7, 0.9, 1])
    return Style(
        name,
        size,
        height,
        pitch * height,
        padding * height,
        across,
        down,
        pick_weighted(rng, dict(zip(_SHADINGS, kind.shading, strict=True))),
        is_handwritten,
        kind.longest,
        3 if name == "puzzle" else pick(rng, [2, 3, 4, 5, 5, 5, 10]),
        emptiness,
    )
