"""Cutting a grid into its cells, each with the writing that is its own.

The table is flattened a band of rows at a time. Each connected piece of ink goes to the cell that
holds most of it, so a digit that crosses a rule stays whole."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image, ImageOps

from lstmcli.layout.grid import Grid, flatten
from lstmcli.layout.regions import Span
from lstmcli.page.filters import Array, Mask, close, components, dilate, quantile, rim
from lstmcli.page.geometry import Box
from lstmcli.page.ink import InkMap, find_ink
from lstmcli.page.marks import Line
from lstmcli.page.picture import Picture, picture_of

# Lengths are in pixels of the ink map, where a cell's shorter side has _UNIT of them.
_UNIT = 32
_MARGIN = 12  # around a cell, for writing that runs over its rules
_BAND_AREA = 600_000  # pixels that the ink finder takes at once, which bounds its memory
_LARGEST_BAND, _LARGEST_TABLE = 2_000_000, 20_000_000  # past these, it is seen less closely
_INK, _SURE_INK = 0.3, 0.6  # chances that a pixel is writing
_SPECK = 5  # less ink than this, both across and down, is dirt
_ON_RULE = 3  # ink that keeps this near a rule is a scrap of it
_DEEP = 0.42  # of a cell: a piece that goes this far into two of them is two that touch
_MOSTLY = 0.65  # of a piece; with less in any one cell, it is not clear whose it is
_WORD_GAP = 12  # writing this close on both sides of a missing rule runs on across it
# Marks that the ink finder passed over: a blot, or a stroke that it took for a rule.
_INSET = 6  # from a cell's rules
_MARK_DARKNESS = (0.2, 0.55)  # at least, as shares of the paper and of the band's other writing
_MARK_PIXELS = 10
_SIGN_DARKNESS = 0.45  # of its number's
_SIGN_REACH, _STROKE_REACH, _HIGHEST_SIGN = 1.4, 0.5, 0.45  # of its number's height
_RULED = 0.85  # of a row of pixels; if more is dark, it is a rule
_DARK_LEVEL = 16  # of 255; keeps the noise of a dark page from passing for marks
_DARK_BAND = 0.75  # of the paper's brightness
_FILLED = 0.3  # of its row's brightness and its column's; a darker cell has been inked over
_SPILT = 0.2  # of the edge of a cell's margin, some of which its neighbours' rules and writing take


@dataclass(frozen=True)
class Cutout:
    span: Span
    photo: Image.Image | None = None  # flattened, with a margin; None if the cell is empty
    ink: InkMap | None = None  # of `photo`, with no other cell's writing
    is_astride: bool = False  # its writing may belong to the next cell
    is_unmarked: bool = False  # it is not empty, though the ink finder saw no writing

    def framed(self) -> Box:
        """The part of `photo` that shows the cell and all of its own writing, and little else."""
        assert self.ink is not None
        height, width = self.ink.writing.shape
        y, x = np.nonzero(self.ink.writing > _INK)
        first = np.minimum([x.min(), y.min()], _MARGIN) - 2
        last = np.maximum([x.max() + 1, y.max() + 1], [width - _MARGIN, height - _MARGIN]) + 2
        zoom = self.ink.shown.width // width
        return Box(*(np.concatenate([first, last]) * zoom).tolist()).within(self.ink.shown)

    def with_its_signs(self, line: Line) -> Line:
        """Widened over a minus, a point, a bracket or a 1 beside it, which the ink finder may take
        for a scrap of a rule. The reader knows better."""
        assert self.ink is not None
        zoom = self.ink.shown.width // self.ink.writing.shape[1]
        left, top, right, bottom = (edge // zoom for edge in line.box)
        height = bottom - top
        above = max(0, top - 1 - height // 3)
        grey = line.as_grey(self.ink.colours[above : bottom + height // 3 + 1])
        own = slice(top - above, bottom - above)
        paper = quantile(grey[own][::2, _MARGIN:-_MARGIN:2], 0.7)
        ink = quantile(grey[own, left:right], 0.03)
        is_dark = grey < paper - _SIGN_DARKNESS * (paper - ink)
        runs_on = is_dark[0] | is_dark[-1]  # as a rule does
        is_dark = is_dark[own][is_dark[own].sum(axis=1) < _RULED * grey.shape[1]]
        share = is_dark[height // 5 :].sum(axis=0) / height
        xs = np.arange(len(share))
        reach = _STROKE_REACH * height
        is_next = (xs > left - reach) & (xs < right + reach)
        xs = xs[(share > 0) & ((share < _HIGHEST_SIGN) | (is_next & ~runs_on))]
        near, far = _MARGIN + _ON_RULE, grey.shape[1] - _MARGIN - _ON_RULE
        before = xs[(xs >= max(near, left - _SIGN_REACH * height)) & (xs < left)]
        after = xs[(xs < min(far, right + _SIGN_REACH * height / 2)) & (xs >= right)]
        first, last = before.min(initial=left), after.max(initial=right - 1) + 1
        return line._replace(box=line.box._replace(left=int(first) * zoom, right=int(last) * zoom))


def _edges(sizes: Array, unit: float) -> Array:
    """Where the rules lie in the ink map, with a margin before the first."""
    widths = np.rint(sizes * _UNIT / unit).clip(1).astype(int)
    return np.asarray(_MARGIN + np.concatenate([[0], widths.cumsum()]))


def _with_margin(nodes: Array, edges: Array, size: int) -> Array:
    """`nodes`, carried on along their first axis to 0 and to `size`."""
    before = nodes[0] - (nodes[1] - nodes[0]) * edges[0] / (edges[1] - edges[0])
    after = nodes[-1] + (nodes[-1] - nodes[-2]) * (size - edges[-1]) / (edges[-1] - edges[-2])
    return np.concatenate([before[None], nodes, after[None]])


class _Band:
    """Some rows of a grid, flattened. Its places are numbered as in a grid with one more row and
    column at each side, which are the margins."""

    def __init__(self, picture: Picture, grid: Grid, part: Span, ink: str) -> None:
        heights, widths = grid.sizes()
        rows = slice(part.row, part.row + part.rows)
        columns = slice(part.column, part.column + part.columns)
        ys, xs = _edges(heights[rows], grid.unit), _edges(widths[columns], grid.unit)
        height, width = (-(-(int(edges[-1]) + _MARGIN) // 16) * 16 for edges in (ys, xs))
        nodes = grid.nodes[rows.start : rows.stop + 1, columns.start : columns.stop + 1]
        nodes = _with_margin(_with_margin(nodes, ys, height).swapaxes(0, 1), xs, width)
        self.part = part
        self.ys, self.xs = np.array([0, *ys, height]), np.array([0, *xs, width])
        # The number reader gets the finer photo, where the page has the pixels for one.
        self.zoom = 2 if grid.unit * picture.fineness > 1.2 * _UNIT else 1
        scale, zoom = self.zoom * _UNIT / grid.unit, self.zoom
        self.photo = flatten(picture, nodes.swapaxes(0, 1), self.xs * zoom, self.ys * zoom, scale)
        self.grey = _grey_of(coarse := self.photo.reduce(zoom), ink)  # as it is on the page
        for box in self._light_on_dark() if ink == "auto" else []:
            for image, edges in (coarse, box), (self.photo, Box(*(zoom * x for x in box))):
                image.paste(ImageOps.invert(image.crop(edges)), edges)
        self.map = _ink_of(coarse, ink)
        grey = _grey_of(coarse, ink)
        paper = close(grey, _INSET).astype(np.float32)
        self.dark = (paper - grey) / (paper + _DARK_LEVEL)  # as a share, so shadows cancel
        written = self.dark[self.map.writing > _SURE_INK]
        usual = quantile(written, 0.7) if written.size else 0
        self.mark_darkness = max(_MARK_DARKNESS[0], _MARK_DARKNESS[1] * usual)
        self.pieces = components(self.map.writing > _INK)
        self.row_of = np.searchsorted(self.ys, self.pieces.rows, side="right") - 1
        self.column_of = np.searchsorted(self.xs, self.pieces.columns, side="right") - 1
        self.is_writing = self._is_writing()[self.pieces.labels]

    def box(self, span: Span) -> Box:
        row, column = span.row - self.part.row + 1, span.column - self.part.column + 1
        xs, ys = self.xs[[column, column + span.columns]], self.ys[[row, row + span.rows]]
        return Box(int(xs[0]), int(ys[0]), int(xs[1]), int(ys[1]))

    def _light_on_dark(self) -> Iterator[Box]:
        """The cells of a dark band. In one so narrow, the ink finder can take paper for ink."""
        darkest = _DARK_BAND * quantile(self.grey[::4, ::4], 0.9)
        for place in self.part.places():
            inside = self.grey[_window((box := self.box(Span(*place))).grown(-_ON_RULE, -_ON_RULE))]
            if min(box.width, box.height) > 2 * _ON_RULE and inside.mean() < darkest:
                low, usual, high = (quantile(inside, share) for share in (0.05, 0.4, 0.98))
                if high - usual > max(_DARK_LEVEL * 2, 2.5 * (usual - low)):
                    yield box

    def _is_writing(self) -> Mask:
        """For each piece: whether it is more than a scrap of a rule."""
        y, x, labels, _ = self.pieces
        down = np.minimum(y - self.ys[self.row_of], self.ys[self.row_of + 1] - 1 - y)
        across = np.minimum(x - self.xs[self.column_of], self.xs[self.column_of + 1] - 1 - x)
        is_clear = np.minimum(down, across) >= _ON_RULE - 1
        return np.asarray(np.bincount(labels, is_clear) > 0.2 * np.bincount(labels))

    def holds_separate_entries(self, span: Span) -> bool:
        """Whether the places of `span` are written in one by one, as where a rule has faded."""
        left, top, right, bottom = self.box(span)
        ink = self.map.writing[top:bottom, left:right] > _SURE_INK
        boxes = [self.box(Span(*place)) for place in span.places()]
        written = [b for b in boxes if (self.map.writing[_window(b)] > _SURE_INK).sum() > _SPECK**2]
        for seen, edges in (
            (ink.any(axis=0), {box.left - left for box in boxes}),
            (ink.any(axis=1), {box.top - top for box in boxes}),
        ):
            at = np.flatnonzero(seen)
            for edge in edges:
                after = np.searchsorted(at, edge)
                if 0 < after < len(at) and at[after] - at[after - 1] < _WORD_GAP:
                    return False
        return len(written) > 1

    def share_out(self, spans: list[Span]) -> tuple[Array, set[int]]:
        """For each pixel, the index of the span that its ink belongs to, or -1. Also the spans
        with writing that lies astride a rule."""
        owners = np.full((len(self.ys) - 1, len(self.xs) - 1), -1)
        for index, span in enumerate(spans):
            row, column = span.row - self.part.row + 1, span.column - self.part.column + 1
            owners[row : row + span.rows, column : column + span.columns] = index
        y, x, labels, _ = self.pieces
        owner, astride = owners[self.row_of, self.column_of], set()
        order = np.argsort(labels, kind="stable")
        for piece in np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(y) else []:
            if (owner[piece] == owner[piece[0]]).all():
                continue
            holders, counts = np.unique(owner[piece], return_counts=True)
            deep = [
                each
                for each in holders.tolist()
                if each >= 0 and self._goes_deep(piece, owner[piece] == each, spans[each])
            ]
            is_long = (
                self.is_writing[piece[0]] and np.ptp([y[piece], x[piece]], 1).max() > 2 * _UNIT
            )
            if is_long and (counts > _SPECK**2).sum() > 2:
                astride.update(holders.tolist())  # a stroke through a row, or writing on squares
            if len(deep) > 1:
                owner[piece[~np.isin(owner[piece], deep)]] = -1
                continue
            main = deep[0] if deep else holders[counts.argmax()]
            is_large = np.ptp(y[piece]) > _UNIT / 4 and self.is_writing[piece[0]]
            if is_large and counts[holders == main][0] < _MOSTLY * len(piece):
                astride.update(holders[counts > (1 - _MOSTLY) * len(piece)].tolist())
            owner[piece] = main
        by_pixel = np.full(self.grey.shape, -1, np.int32)
        by_pixel[y, x] = np.where(self.is_writing, owner, -1)
        return by_pixel, astride

    def _goes_deep(self, piece: Array, own: Mask, span: Span) -> bool:
        """Whether the part of a piece that is in `span` is large enough to be a digit there."""
        y, x, box = self.pieces.rows[piece], self.pieces.columns[piece], self.box(span)
        is_high = np.ptp(y[own]) >= _DEEP * min(box.height, _UNIT)
        if y.min() < box.top - _ON_RULE or y.max() > box.bottom + _ON_RULE:
            return bool(is_high and own.mean() > 0.15 and np.ptp(y) > _UNIT) or own.mean() > 0.5
        is_wide = np.ptp(x[own]) >= _DEEP * min(box.width, _UNIT) and np.ptp(x) > _UNIT
        return bool(is_high and is_wide) or own.mean() > 0.5

    def _dark_marks(self, box: Box, own: Mask) -> Mask:
        """What is dark in a cell, and neither its rules nor a neighbour's writing. This and `own`
        are of the cell with its margin."""
        window = _window(box.grown(_MARGIN, _MARGIN))
        is_dark = self.dark[window] > self.mark_darkness
        near, far = _MARGIN + _ON_RULE - 1, _MARGIN + _INSET
        marks, inside = np.zeros_like(own), is_dark[near:-near, near:-near]
        if inside.sum() < _MARK_PIXELS:
            return marks
        marks[far:-far, far:-far] = is_dark[far:-far, far:-far]
        # Nearer to the rules, only a piece that keeps clear of them counts.
        y, x, labels, boxes = components(inside)
        is_clear = (boxes[:, :2] > 0) & (boxes[:, 2:] < inside.shape[::-1])
        marks[y + near, x + near] |= is_clear[labels].all(axis=1)
        others = (self.map.writing[window] > _SURE_INK) & ~own
        return np.asarray((marks & ~dilate(others, 3)) | (own & is_dark))

    def _blot(self, box: Box) -> Mask:
        """The same for what is too wide to count as dark. Unlike a shadow, it stays in its cell."""
        rows, columns = _window(box)
        paper = min(quantile(self.grey[rows], 0.7), quantile(self.grey[:, columns], 0.7))
        is_inked = self.grey[_window(box.grown(_MARGIN, _MARGIN))] < _FILLED * paper
        far, blot = _MARGIN + _INSET, np.zeros_like(is_inked)
        if rim(is_inked).mean() < _SPILT:
            blot[far:-far, far:-far] = is_inked[far:-far, far:-far]
        return blot

    def cut_out(self, span: Span, index: int, owners: Array, is_astride: bool) -> Cutout:
        box = self.box(span)
        seen = box.grown(_MARGIN, _MARGIN)
        window, own = _window(seen), owners[_window(seen)] == index
        writing = self.map.writing[window] * dilate(own, 1) if own.any() else own.astype(np.float32)
        if is_unmarked := _is_a_speck(writing > _SURE_INK):
            if (marks := self._dark_marks(box, own)).sum() < _MARK_PIXELS:
                marks = self._blot(box)
            if marks.sum() < _MARK_PIXELS:
                return Cutout(span)
            writing = marks.astype(np.float32)
        photo = self.photo.crop(Box(*(edge * self.zoom for edge in seen)))
        ink = InkMap(writing, self.map.colours[window], Box(0, 0, *photo.size))
        return Cutout(span, photo, ink, is_astride, is_unmarked)


def _is_a_speck(is_ink: Mask) -> bool:
    """Or nothing at all."""
    if not _SPECK <= (count := np.count_nonzero(is_ink)) < _SPECK**2:
        return bool(count < _SPECK)
    return bool(np.ptp(is_ink.nonzero(), axis=1).max() + 1 < _SPECK)


def _grey_of(image: Image.Image, ink: str) -> Array:
    grey = image.convert("L")
    return np.asarray(ImageOps.invert(grey) if ink == "light" else grey)


def _window(box: Box) -> tuple[slice, slice]:
    return np.s_[box.top : box.bottom, box.left : box.right]


def _ink_of(image: Image.Image, ink: str) -> InkMap:
    """At the image's own size, whose sides are multiples of 16; any smaller, and blurred print is
    lost. A very wide one goes in parts."""
    width, height = image.size
    step = min(2048, max(16, 2 * _BAND_AREA // height // 16 * 16))
    writing = np.empty((height, width), np.float32)
    for left in range(0, width, step):
        for top in range(0, height, 2048):
            part = Box(left, top, left + step, top + 2048).within(Box(0, 0, width, height))
            seen = part.grown(16, 16).within(Box(0, 0, width, height))
            found = find_ink(picture_of(image), seen, ink, seen.width * seen.height).writing
            found = np.asarray(Image.fromarray(found).resize((seen.width, seen.height)))
            writing[_window(part)] = found[top - seen.top :, left - seen.left :][
                : part.height, : part.width
            ]
    return InkMap(writing, np.asarray(image, np.float32), Box(0, 0, width, height))


def _bands(grid: Grid, width: float) -> Iterator[range]:
    """Runs of rows that divide no merged cell."""
    within_a_cell = {row for s in grid.merged for row in range(s.row + 1, s.row + s.rows)}
    areas, first = grid.sizes()[0] * width * (_UNIT / grid.unit) ** 2, 0
    for row in range(1, len(areas)):
        if areas[first : row + 1].sum() > _BAND_AREA and row not in within_a_cell:
            yield range(first, row)
            first = row
    yield range(first, len(areas))


def cut_cells(
    picture: Picture, grid: Grid, ink: str, columns: Collection[int]
) -> Iterator[list[Cutout]]:
    """The cells that begin in `columns`, counted from 0, in a list for each band of rows."""
    row_count, column_count = grid.shape
    # The neighbours come too, to claim what is theirs of the writing that crosses a rule.
    reached = [s.column + s.columns - 1 for s in grid.merged if s.column in columns]
    left, right = max(0, min(columns) - 1), min(column_count, max([*columns, *reached]) + 2)
    heights, widths = grid.sizes()
    bands = list(_bands(grid, width := widths[left:right].sum()))
    tallest = max(heights[max(0, rows.start - 1) : rows.stop + 1].sum() for rows in bands)
    excess = max(tallest * width / _LARGEST_BAND, heights.sum() * width / _LARGEST_TABLE)
    grid = replace(grid, unit=max(grid.unit, _UNIT * excess**0.5))
    for rows in bands:
        top, bottom = max(0, rows.start - 1), min(row_count, rows.stop + 1)
        part = Span(top, left, bottom - top, right - left)
        band, places = _Band(picture, grid, part, ink), set(part.places())
        spans = [
            span
            for span in grid.merged
            if places.issuperset(span.places()) and not band.holds_separate_entries(span)
        ]
        places.difference_update(place for span in spans for place in span.places())
        spans = sorted([*spans, *(Span(*place) for place in places)])
        owners, astride = band.share_out(spans)
        yield [
            band.cut_out(span, index, owners, index in astride)
            for index, span in enumerate(spans)
            if span.row in rows and span.column in columns
        ]
