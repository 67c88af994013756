"""Whether a page's writing was too small a part of it to be laid out."""

import math
from collections.abc import Sequence

from lstmcli import reasons
from lstmcli.page.geometry import Box
from lstmcli.reasons import Reason
from lstmcli.results.tables import Cell

_SMALL_SHARE = 0.03  # of the page's area; an A4 sheet covers twice that of an A0 one


def notes_on_scale(cells: Sequence[Cell], size: tuple[int, int]) -> tuple[Reason, ...]:
    """From afar, a whole table can pass for a few doubtful marks."""
    boxes = [Box(*cell.box) for cell in cells if cell.box]
    is_small = sum(box.width * box.height for box in boxes) < _SMALL_SHARE * math.prod(size)
    is_unread = bool(boxes) and not any(cell.status == "ok" for cell in cells)
    return (reasons.TOO_SMALL,) if is_small and is_unread else ()
