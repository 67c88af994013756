"""From a picture of a glyph to pen strokes, so that any pen can write it again."""

import numpy as np
from numpy.typing import NDArray

from lstmcli.training.synthetic.pen_paths import Stroke

# Clockwise from north, as (down, across).
_RING = ((-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1))
_SHORTEST_BRANCH = 4  # pixels; a shorter one comes from a bump in the outline


def _removable(phase: int) -> NDArray[np.bool_]:
    """Guo and Hall's thinning rule, for each of the 256 neighbourhoods."""
    n, ne, e, se, s, sw, w, nw = (np.arange(256) >> bit & 1 for bit in range(8))
    crossings = (~n & (ne | e)) + (~e & (se | s)) + (~s & (sw | w)) + (~w & (nw | n))
    pairs = np.minimum(
        (nw | n) + (ne | e) + (se | s) + (sw | w), (n | ne) + (e | se) + (s | sw) + (w | nw)
    )
    kept = (n | ne | ~se) & e if phase else (s | sw | ~nw) & w
    table: NDArray[np.bool_] = (crossings == 1) & (pairs >= 2) & (pairs <= 3) & (kept == 0)
    return table


def thin(masks: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """(count, height, width) to lines one pixel wide, with a pixel of margin added all round."""
    padded = np.pad(masks, ((0, 0), (1, 1), (1, 1)))
    flat, tables = padded.ravel().view(np.uint8), [_removable(0), _removable(1)]
    steps = [down * padded.shape[2] + across for down, across in _RING]
    inked, before = np.flatnonzero(flat), -1
    while len(inked) != before:
        before = len(inked)
        for table in tables:
            gone = table[sum(flat[inked + step] << bit for bit, step in enumerate(steps))]
            flat[inked[gone]] = 0
            inked = inked[~gone]
    return padded


def trace_strokes(skeleton: NDArray[np.bool_]) -> list[Stroke]:
    """Walk the skeleton from its ends. A branch starts and ends on the stroke that it meets."""
    width = skeleton.shape[1]
    steps = [down * width + across for down, across in (*_RING[::2], *_RING[1::2])]
    pixels = set(np.flatnonzero(skeleton).tolist())
    around = {p: [p + step for step in steps if p + step in pixels] for p in pixels}
    left, strokes = set(pixels), []
    while left:
        start = min(left, key=lambda p: (sum(q in left for q in around[p]), p))
        path = [*[p for p in around[start] if p not in left][:1], start]
        left.remove(start)
        while onward := [p for p in around[path[-1]] if p in left]:
            path.append(onward[0])
            left.remove(onward[0])
        path += [p for p in around[path[-1]] if p not in path[-4:]][:1]
        if len(path) >= _SHORTEST_BRANCH or not around[start]:
            points = np.stack(np.divmod(path * (1 + (len(path) == 1)), width)[::-1], 1) * 1.0
            for _ in range(3):
                points[1:-1] = (points[:-2] + points[1:-1] + points[2:]) / 3
            strokes.append(np.vstack([points[:-1:2], points[-1]]))
    return strokes
