"""What the layout step hands on: regions, and then a crop of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lstmcli.page.geometry import Box, Quad
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture
from lstmcli.reasons import Reason


class Span(NamedTuple):
    """The places in a grid that one cell takes up, counted from 0."""

    row: int
    column: int
    rows: int = 1
    columns: int = 1

    def places(self) -> list[tuple[int, int]]:
        return [
            (row, column)
            for row in range(self.row, self.row + self.rows)
            for column in range(self.column, self.column + self.columns)
        ]


class Region(NamedTuple):
    """A part of the picture that gets one reading."""

    box: Box
    quad: Quad | None = None  # where it is no upright box
    table: int = 0  # which of the layout's tables it is in, from 0
    span: Span | None = None  # its place there
    doubts: tuple[Reason, ...] = ()  # why its writing, however plain, may not be what it seems

    @classmethod
    def whole(cls, picture: Picture) -> "Region":
        return cls(Box(0, 0, *picture.size))


@dataclass(frozen=True)
class Crop:
    """A region's writing."""

    region: Region
    picture: Picture | None = None  # what `lines` lie in; None if the region is empty
    lines: Sequence[Line] = ()  # the likeliest first
    thumbnail: bytes | None = None  # a JPEG for people, if it was asked for
