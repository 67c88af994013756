"""A box as people type it, in `--crop` or a labels file."""

import re
from typing import NamedTuple

from lstmcli.errors import Error

_EDGE = re.compile(r"([0-9]{1,9}(?:\.[0-9]+)?)(%?)")


class TypedBox(NamedTuple):
    """Part of a page whose size may not be known yet."""

    edges: tuple[float, ...]  # left, top, right, bottom
    in_percent: bool = False  # of the page's width and height; otherwise in pixels

    @classmethod
    def parse(cls, text: str) -> "TypedBox":
        """From `L,T,R,B`, with or without the brackets of a record's box."""
        words = re.split(r"\s*[,;]\s*|\s+", re.sub(r"\s+%", "%", text).strip("[]() \t"))
        found = [match for word in words if (match := _EDGE.fullmatch(word))]
        if len(found) != 4 or len(words) != 4:
            raise Error("give left, top, right and bottom, as 40,10,300,90 or 5%,0%,50%,20%")
        left, top, right, bottom = edges = tuple(float(match[1]) for match in found)
        units = {match[2] for match in found if float(match[1])}  # 0 is 0 in either
        if len(units) > 1:
            raise Error("put % after all four numbers, or after none")
        if left >= right or top >= bottom:
            raise Error("right must be past left and bottom past top; they are edges, not sizes")
        if units == {"%"} and max(edges) > 100:
            raise Error("a share of the page is at most 100%")
        if units != {"%"} and max(edges) <= 1:
            raise Error("that is within one pixel; write shares of the page as 5%,0%,50%,20%")
        return cls(edges, units == {"%"})

    def within(self, width: int, height: int) -> tuple[int, int, int, int]:
        """The edges, in pixels, of the part of it that lies on a page of that size."""
        left, top, right, bottom = (
            min(side, round(edge * side / 100 if self.in_percent else edge))
            for edge, side in zip(self.edges, (width, height) * 2, strict=True)
        )
        if left >= right or top >= bottom:
            raise Error(f"the part to read has no pixels on this page, which is {width}×{height}")
        return left, top, right, bottom
