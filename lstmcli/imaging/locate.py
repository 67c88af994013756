"""From a picture to its lines of writing, looking again where once was not enough."""

from lstmcli.imaging.ink import AREA, completed, find_ink
from lstmcli.imaging.marks import Line, find_lines
from lstmcli.inputs.boxes import Box
from lstmcli.inputs.pictures import Picture

_FINER = 16  # times the usual area, for a large picture that seems blank


def locate(picture: Picture, ink: str, least_height: int) -> list[Line]:
    """The likeliest line comes first. If it is under `least_height` pixels in the network's view
    of the whole picture, it is found again from closer."""
    whole = Box(0, 0, *picture.size)
    for area in [AREA, _FINER * AREA][: 1 + (whole.width * whole.height > 4 * AREA)]:
        lines = find_lines(completed(find_ink(picture, whole, ink, area)))
        if lines and len(lines[0].body) < least_height:
            lines = _from_closer(picture, lines, ink)
        if lines := [line for line in lines if not line.is_dust]:
            break
    return lines


def _from_closer(picture: Picture, lines: list[Line], ink: str) -> list[Line]:
    main, whole = lines[0], Box(0, 0, *picture.size)
    # A blob of a few pixels may be only part of its digit.
    size = max(main.height, min(main.box.width, 2 * main.height)) * max(1, 10 / len(main.body))
    near = main.box.grown(1.5 * size, size).within(whole)
    if near.width * near.height > 0.5 * whole.width * whole.height:
        return lines
    closer = find_lines(completed(find_ink(picture, near, ink, AREA // 2)))
    outside = [line for line in lines[1:] if line.box.within(near) != line.box]
    return closer[:1] + [line for line in closer[1:] if not line.is_cut] + outside
