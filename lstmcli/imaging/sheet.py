"""A sheet of paper on a table, or a picture inside a margin."""

import numpy as np

from lstmcli.imaging.filters import close, quantile, rim
from lstmcli.inputs.pictures import Box, Pixels

_CONTRAST = 20  # of 255, between the sheet and what surrounds it


def find_sheet(pixels: Pixels) -> Box | None:
    """The inside of a large, solid, sharp-edged shape that differs in tone from the rim."""
    if min(pixels.shape[1:]) < 64:
        return None
    step = 1 + max(pixels.shape) // 100
    grey = pixels[:, ::step, ::step].min(axis=0)
    height, width = grey.shape
    middle = grey[height // 4 : -height // 4, width // 4 : -width // 4]
    inside, outside = quantile(middle, 0.5), quantile(rim(grey), 0.5)
    if abs(inside - outside) < _CONTRAST:
        return None
    nearness = (grey - outside) / (inside - outside)  # 0 for the surround's tone, 1 for the sheet's
    bare = nearness > 0.5
    sheet = close(bare, 3)  # with its writing filled in
    if rim(sheet).mean() > 0.3 or np.count_nonzero(abs(nearness - 0.4) < 0.15) > 0.15 * sheet.sum():
        return None
    # Rows and columns that are mostly sheet, which cuts the corners off a tilted one.
    rows, columns = (
        np.flatnonzero(counts > 0.8 * counts.max()) for counts in (sheet.sum(1), sheet.sum(0))
    )
    if len(rows) < 0.3 * height or len(columns) < 0.3 * width:
        return None
    left, top, right, bottom = columns[0] + 1, rows[0] + 1, columns[-1], rows[-1]
    window = np.s_[top:bottom, left:right]
    is_solid = sheet[window].mean() > 0.95 and bare[window].mean() > 0.7
    if not is_solid or not 0.45 < len(rows) / len(columns) < 2.2:
        return None  # a thick digit
    return int(left * step), int(top * step), int(right * step), int(bottom * step)
