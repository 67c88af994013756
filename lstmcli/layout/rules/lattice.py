"""From the rules traced in a view to one table's rows and columns."""

from typing import NamedTuple

import numpy as np

from lstmcli.layout.regions import Span
from lstmcli.layout.rules.perspective import UNIT
from lstmcli.layout.rules.rules import CLOSEST, Rules
from lstmcli.page.filters import Array, Mask, components, quantile

# An edge is the stretch of a rule between two crossings. Lengths are in pixels of the view.
_CROSSING = 4  # either side of a crossing, where the other rule hides this one
_ARM = 8  # a rule meets another if it is seen for this far from their crossing; writing stops short
_DRAWN = 0.7  # an edge is drawn if this share of it is seen
_MISSING = 0.3  # and missing, as within a merged cell, below this share
_KEPT = 0.4  # a rule counts if this share of its edges is drawn
_CERTAIN = 0.6  # below this share, its other edges must be plainly missing
_WHOLE = 0.9  # an edge is unbroken if this share of it is seen
_FADED = 0.45  # see `_end_strength`
_NEARLY = 0.75  # as whole as the two best rules
_NARROW = 0.7  # of a usual cell
_ONE_ROW = 1.25  # times the usual height, at most
_LONG_RUN = 4 * UNIT  # or if neighbouring edges this long are, as under a heading of two levels
_OVERHANG = 0.55  # of a usual cell; rules that go on so far past the last one hold another cell
_LONGEST_BREAK = UNIT // 3  # in such an overhang


class Lattice(NamedTuple):
    nodes: Array  # (rows + 1, columns + 1, 2), in the view
    merged: tuple[Span, ...]
    doubt: str | None


def _crossings(across: Rules, down: Rules) -> tuple[Array, Array]:
    """x and y, each (across, down)."""
    rows, columns = np.arange(len(across))[:, None], np.arange(len(down))
    y = np.repeat(across.y.mean(axis=1, keepdims=True), len(down), axis=1)
    for _ in range(3):
        x = down.y[columns, y.astype(int).clip(0, down.y.shape[1] - 1)]
        y = across.y[rows, x.astype(int).clip(0, across.y.shape[1] - 1)]
    return x, y


def _share(seen: Mask, start: Array, stop: Array) -> Array:
    """How much of each rule is seen from `start` to `stop`, both (rules, stretches)."""
    start = np.rint(start).astype(int).clip(0, seen.shape[1] - 1)
    stop = np.rint(stop).astype(int).clip(start + 1, seen.shape[1])
    counts, rules = np.pad(seen.cumsum(axis=1), ((0, 0), (1, 0))), np.arange(len(seen))[:, None]
    return np.asarray((counts[rules, stop] - counts[rules, start]) / (stop - start))


def _arms(rules: Rules, at: Array) -> tuple[Mask, Mask]:
    """Whether each rule is seen just before each of its crossings, and just after."""
    before = _share(rules.is_dark, at - _ARM, at - 1)
    return before > _DRAWN, _share(rules.is_dark, at + 1, at + _ARM) > _DRAWN


def _seen(rules: Rules, at: Array) -> Array:
    """(rules, edges): the share of each edge that is seen."""
    return _share(rules.is_line, at[:, :-1] + _CROSSING, at[:, 1:] - _CROSSING)


def _drawn(rules: Rules, at: Array) -> Mask:
    before, after = _arms(rules, at)
    return np.asarray((_seen(rules, at) > _DRAWN) & after[:, :-1] & before[:, 1:])


def _drawn_share(drawn: Mask, at: Array) -> Array:
    """By count or by length, whichever is more."""
    lengths = np.diff(at).clip(1)
    return np.asarray(np.maximum(drawn.mean(axis=1), (drawn * lengths).sum(1) / lengths.sum(1)))


def _counts_as_rule(drawn: Mask, at: Array) -> Mask:
    longest = run = edges = np.zeros(len(drawn))
    for is_drawn, length in zip(drawn.T, np.diff(at).T, strict=True):
        run, edges = (run + length) * is_drawn, (edges + 1) * is_drawn
        longest = np.maximum(longest, run * (edges > 1))
    is_long = longest > max(_LONG_RUN, np.ptp(at[0]) * 0.15)
    return np.asarray((_drawn_share(drawn, at) >= _KEPT) | is_long)


def _is_single(drawn: Mask, places: Array) -> Mask:
    """False for the weaker of two rules that run together. `places` is (rules, crossings)."""
    is_single, strength = np.ones(len(drawn), bool), drawn.sum(axis=1)
    for first in np.flatnonzero(np.diff(places, axis=0).mean(axis=1) < CLOSEST):
        is_single[first + (strength[first] >= strength[first + 1])] = False
    return is_single


def _end_strength(rules: Rules, at: Array) -> Array:
    """For each rule: how dark an edge is at its faintest near an end, over how dark it is at its
    faintest in the middle, for its better edges. A rule has about 1, dotted or not."""
    steps = np.arange(_ARM + 2)
    start, stop = at[:, :-1, None], at[:, 1:, None]
    zones = np.concatenate([start + steps, stop - steps], 2), (start + stop - _ARM) / 2 + steps
    own, last = np.arange(len(at))[:, None, None], rules.y.shape[1] - 1
    ends, middle = (rules.darkness[own, z.astype(int).clip(0, last)].min(axis=2) for z in zones)
    return np.asarray(np.sort((ends + 0.01) / (middle + 0.01))[:, ends.shape[1] * 3 // 4])


def _is_writing(rules: Rules, at: Array, places: Array) -> Mask:
    """True for a line that strings the strokes of a column's digits together. It fades just before
    each crossing; or it breaks in most cells, where other rules do not, and cuts them narrow."""
    seen = _seen(rules, at)
    whole = (seen > _WHOLE).sum(axis=1) / (seen > _MISSING).sum(axis=1).clip(1)
    gaps = np.diff(places, axis=0).mean(axis=1)
    is_narrow = np.pad(np.maximum(gaps[1:], gaps[:-1]) < _NARROW * quantile(gaps, 0.7), 1)
    is_broken = is_narrow & (whole < 0.5 * quantile(whole, 0.5))
    return np.asarray(is_broken | (_end_strength(rules, at) < _FADED))


def _splits_a_row(drawn: Mask, places: Array) -> Mask:
    """True for a line that crosses only part of one usual row below the headings, as a long name
    in bold print seems to."""
    gaps = np.diff(places, axis=0).mean(axis=1)
    splits = np.pad(gaps[1:] + gaps[:-1] < _ONE_ROW * quantile(gaps, 0.5), 1)
    splits[:3] = False
    return np.asarray(splits & (drawn.mean(axis=1) < _CERTAIN))


def _stretch_around(places: Array, known: Array) -> slice:
    """The rules, which lie at `places`, from just before the `known` cells to just after."""
    first, last = np.searchsorted(places, [known.min(), known.max()])
    return slice(max(0, first - 1), last + 1)


def _joined_stretch(rules: Rules, at: Array, known: Array) -> slice:
    """Of the rules that cross these at `at`, those that these join to most of the `known` cells.
    The table goes on while half of its rules do, or its two borders, as beside a title. It ends
    where both borders do, unless nearly all the others go on, as where the photo cuts it."""
    places, seen = np.median(at, axis=0), _seen(rules, at)
    band = np.searchsorted(places, known[(places[0] < known) & (known < places[-1])]) - 1
    seen = seen[(seen[:, band] > _DRAWN).sum(axis=1) >= max(1, _KEPT * len(band))]
    if len(seen) < 2:
        return slice(0)
    if len(band):  # letters that line up make lines too, but not such whole ones
        stretch = slice(band.min(), band.max() + 1)
        wholeness = (seen[:, stretch] > _WHOLE) @ np.diff(places)[stretch]
        seen = seen[wholeness >= _NEARLY * np.sort(wholeness)[-2]]
    drawn = seen > _DRAWN
    is_joined = (drawn.mean(axis=0) > 0.5) | (drawn[0] & drawn[-1])
    is_joined[band] |= drawn[:, band].sum(axis=0) > 1
    if len(seen) > 3:
        is_joined &= (seen[[0, -1]].max(axis=0) > _MISSING) | (drawn[1:-1].mean(axis=0) > _DRAWN)
    part = np.cumsum([0, *~is_joined])
    chosen = np.flatnonzero(part == np.bincount(part[band[is_joined[band]]], minlength=1).argmax())
    return slice(chosen[0], chosen[-1] + 1)


def _joined(across: Rules, down: Rules, known: Array) -> tuple[Rules, Rules]:
    """Outwards from the `known` cells, so that a patterned desk beyond the paper has no say."""
    x, y = _crossings(across, down)
    columns = _stretch_around(np.median(x, axis=0), known[:, 0])
    for _ in range(2):
        rows = _joined_stretch(down[columns], y.T[columns], known[:, 1])
        if len(across[rows]) < 2:
            break
        columns = _joined_stretch(across[rows], x[rows], known[:, 0])
        if len(down[columns]) < 2:
            break
    return across[rows], down[columns]


def _in_order(rules: Rules, at: float) -> Rules:
    return rules[np.argsort(rules.y[:, int(np.clip(at, 0, rules.y.shape[1] - 1))])]


def _meeting(across: Rules, down: Rules) -> tuple[Rules, Rules]:
    """Without the lines that meet too few others to be rules."""
    x, y = _crossings(across, down)
    meets = np.logical_or(*_arms(across, x)) & np.logical_or(*_arms(down, y.T)).T
    return across[meets.sum(axis=1) > 1], down[meets.sum(axis=0) > 1]


def _table_rules(across: Rules, down: Rules, known: Array) -> tuple[Rules, Rules] | None:
    """Dropping a line changes the edges of those that it crossed, so this goes on until every
    line that is left is a rule."""
    while len(across) > 1 and len(down) > 1:
        counts = len(across), len(down)
        across, down = _joined(across, down, known)
        if len(across) < 2 or len(down) < 2:
            break
        x, y = _crossings(across, down)
        level, upright = _drawn(across, x), _drawn(down, y.T)
        kept = level.any(1) & _is_single(level, y), upright.any(1) & _is_single(upright, x.T)
        if kept[0].all() and kept[1].all():
            kept = (
                _counts_as_rule(level, x) & ~_is_writing(across, x, y) & ~_splits_a_row(level, y),
                _counts_as_rule(upright, y.T) & ~_is_writing(down, y.T, x.T),
            )
        across, down = across[kept[0]], down[kept[1]]
        if (len(across), len(down)) == counts:
            return across, down
    return None


def _overhang(seen: Mask, start: Array) -> float:
    """How far most rules go on, from `start` to the right."""
    reaches = []
    for rule, first in zip(seen, start.astype(int).clip(0), strict=True):
        places = np.concatenate([[0], np.flatnonzero(rule[first:]), [2 * len(rule) + UNIT]])
        reach = places[(np.diff(places) > _LONGEST_BREAK).argmax()]
        reaches.append(reach if rule[first : first + reach + 1].sum() > _DRAWN * reach else 0)
    return quantile(np.array(reaches), 0.4)


def _with_open_ends(rules: Rules, others: Rules, at: Array) -> Rules:
    """`others`, which `rules` cross at `at`, and one more at each end that has no border."""
    least = _OVERHANG * min(float(np.median(np.diff(at))), 2 * UNIT)
    before = _overhang(rules.is_line[:, ::-1], rules.y.shape[1] - at[:, 0])
    after = _overhang(rules.is_line, at[:, -1])
    order = [0] * (before > least) + list(range(len(others))) + [-1] * (after > least)
    wider = others[np.array(order)]
    for end, shift in ((0, -before), (-1, after)):
        if abs(shift) > least:
            wider.y[end] += shift
            wider.is_line[end] = wider.is_dark[end] = True
    return wider


def _merged(level: Array, upright: Array) -> tuple[Span, ...]:
    """The rectangles with no edge within them and a drawn one all round. `level` (rows + 1,
    columns) and `upright` (rows, columns + 1) are the shares of the edges that are seen."""
    rows, columns = len(upright), level.shape[1]
    passable = np.zeros((2 * rows - 1, 2 * columns - 1), bool)  # places, and the edges between
    passable[::2, ::2] = True
    passable[1::2, ::2], passable[::2, 1::2] = level[1:-1] < _MISSING, upright[:, 1:-1] < _MISSING
    spans = []
    for left, top, right, bottom in ((components(passable).boxes + 1) // 2).tolist():
        if (right - left) * (bottom - top) == 1:
            continue
        within = level[top + 1 : bottom, left:right], upright[top:bottom, left + 1 : right]
        around = level[[top, bottom], left:right], upright[top:bottom, [left, right]]
        if all((each < _DRAWN).all() for each in within) and all(
            each.mean() > _DRAWN for each in around
        ):
            spans.append(Span(top, left, bottom - top, right - left))
    return tuple(spans)


def _doubt(rules: Rules, at: Array, name: str) -> str | None:
    """A rule that is neither there nor absent for much of its length may be something else."""
    seen, drawn = _seen(rules, at), _drawn(rules, at)
    is_plain = _drawn_share(drawn | (seen < _MISSING), at) >= _CERTAIN
    unclear = np.flatnonzero(~is_plain[1:-1]) + 1
    return f"the line after {name} {unclear[0]} is unclear" if len(unclear) else None


def assemble(across: Rules, down: Rules, known: Array) -> Lattice | None:
    """The table that holds most of the `known` points (n, 2), if the rules make one."""
    if len(across) < 2 or len(down) < 2:
        return None
    middle = np.median(known, axis=0)
    found = _table_rules(*_meeting(_in_order(across, middle[0]), _in_order(down, middle[1])), known)
    if found is None:
        return None
    across, down = found
    x, y = _crossings(across, down)
    across, down = _with_open_ends(down, across, y.T), _with_open_ends(across, down, x)
    x, y = _crossings(across, down)
    if np.diff(x).min() < 1 or np.diff(y, axis=0).min() < 1:
        return None  # lines that cross their neighbours are no table's
    return Lattice(
        np.stack([x, y], axis=2),
        _merged(_seen(across, x), _seen(down, y.T).T),
        _doubt(across, x, "row") or _doubt(down, y.T, "column"),
    )
