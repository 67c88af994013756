"""Setting a table on a sheet: the sizes of its rows and columns, and each entry in its place."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from lstmcli.training.synthetic.chance import Rng, chance, pick
from lstmcli.training.synthetic.tables.contents import CENTRE, NUMBER, Contents, Entry, Row
from lstmcli.training.synthetic.tables.faces import Face, Faces
from lstmcli.training.synthetic.tables.sheet import Area, Sheet, Truth
from lstmcli.training.synthetic.tables.styles import Style

Lengths = NDArray[np.float64]


@dataclass
class Table:
    style: Style
    rows: list[Row]
    xs: Lengths  # of the lines between the columns, whether or not they are drawn
    ys: Lengths
    owners: NDArray[np.intp]  # (rows, columns): the same for all the places of a merged cell
    inked: Lengths  # (rows, columns, 4): the area of each place's own entry, or NaN

    @property
    def area(self) -> Area:
        return self.xs[0], self.ys[0], self.xs[-1], self.ys[-1]

    @property
    def headings(self) -> int:
        return sum(row.role == "heading" for row in self.rows)


def _entry_height(entry: Entry, leading: float) -> float:
    if entry.truth == 0 and len(entry.lines[0]) > 3 * leading / 1.5:  # a heading on its side
        return len(entry.lines[0])
    return len(entry.lines[0]) / 2 + leading * (len(entry.lines) - 1)


def _row_height(row: Row, style: Style, leading: float) -> float:
    highest = max((_entry_height(entry, leading) for entry in row.entries), default=0)
    if all(len(entry.lines) == 1 and entry.truth for entry in row.entries):
        return style.pitch
    return max(style.pitch, highest + min(style.pitch - style.height, 1.2 * style.height))


def _choose_rows(
    rng: Rng, style: Style, contents: Contents, room: float, leading: float
) -> list[Row]:
    rows = [] if style.kind == "run-on" else contents.headings()
    most = pick(rng, [1, 2, 3, 4, 6, 6, 9, 9, 12, 15] + [99] * 12)
    most = 9 if style.kind == "puzzle" else max(most, 3 * (not style.is_grid))
    has_sections = contents.has_labels and style.kind in ("report", "grid") and chance(rng, 0.4)
    gap = pick(rng, [0, 0, 0.5, 1]) * style.pitch * (not style.shows_rows)
    gap *= style.kind == "yearbook" or (style.kind != "notebook" and chance(rng, 0.3))
    room -= sum(_row_height(row, style, leading) for row in rows)
    is_indented = False
    unused_share = {"card": 0.2, "form": 0.06, "grid": 0.03}.get(style.kind, 0)
    for count in range(most):
        if has_sections and chance(rng, 0.2 if count else 0.7):
            rows.append(contents.section())
            is_indented, room = True, room - style.pitch
        rows.append(
            contents.data("total" if has_sections and chance(rng, 0.1) else "data", is_indented)
        )
        if style.is_grid and count and chance(rng, unused_share):
            rows[-1].entries = rows[-1].entries[: chance(rng, 0.3)]
        rows[-1].space_above = gap * (count > 0 and count % style.group == 0)
        room -= _row_height(rows[-1], style, leading) + rows[-1].space_above
        if room < 2 * style.pitch and (count or style.kind == "run-on"):
            break
    if style.kind == "puzzle":
        return rows
    if style.is_grid and chance(rng, 0.15 if style.is_handwritten else 0.04):
        rows.append(contents.data("extra", False))
    elif chance(rng, 0.3) and most > 1:
        rows.append(contents.data("total", False))
        rows[-1].space_above = pick(rng, [0, 0.5, 1]) * style.height * (not style.shows_rows)
    return rows


def _column_widths(rng: Rng, style: Style, rows: list[Row], count: int) -> tuple[Lengths, Lengths]:
    """With their padding, and those of the widest entries under the headings."""
    widths, bodies = np.full(count, style.height), np.full(count, style.height)
    for row in rows:
        for entry in row.entries:
            if entry.columns == 1:
                widths[entry.column] = max(widths[entry.column], entry.width)
                if row.role != "heading":
                    bodies[entry.column] = max(bodies[entry.column], entry.width)
    if style.kind == "puzzle":
        return np.full(count, style.pitch * rng.uniform(0.9, 1.15)), bodies
    padding = style.padding * (rng.uniform(0.8, 1.6, count) if chance(rng, 0.4) else 1)
    if style.is_handwritten and style.down == "all":  # the longest entries overflow
        bodies = bodies * rng.uniform(0.88, 1)
    widths = np.maximum(widths + min(style.padding, 0.9 * style.height), bodies + padding)
    if style.is_handwritten:
        widths = np.maximum(widths, min(style.pitch, 2.2 * style.height) * rng.uniform(0.8, 1.5))
    if count > 1 and chance(rng, 0.4):
        widths[1:] = np.maximum(widths[1:], np.quantile(widths[1:], 0.75))
    if chance(rng, 0.25):
        widths[0] += rng.uniform(0, pick(rng, [8, 25])) * style.height
    if style.is_grid and chance(rng, 0.1):  # for remarks
        widths[-1] += rng.uniform(4, 18) * style.height
    return widths, bodies


def _owners(rng: Rng, style: Style, rows: list[Row], xs: Lengths) -> NDArray[np.intp]:
    owners = np.arange(len(rows) * (len(xs) - 1)).reshape(len(rows), -1)
    merges_down = style.is_grid and style.kind != "puzzle" and chance(rng, 0.2)
    for index, row in enumerate(rows):
        for entry in row.entries:
            if row.role == "section" and entry.align != CENTRE and chance(rng, 0.9):
                reach = np.searchsorted(xs, xs[0] + entry.width + style.height)
                entry.columns = int(min(entry.columns, reach))
            owners[index, entry.column :][: entry.columns] = owners[index, entry.column]
    for index, (row, below) in enumerate(pairwise(rows)):
        taken = {c for e in row.entries for c in range(e.column, e.column + e.columns)}
        if row.role == below.role == "heading" and style.is_grid:
            for entry in [e for e in below.entries if e.columns == 1 and e.column not in taken]:
                if index == 0:
                    below.entries = [e for e in below.entries if e is not entry]
                    row.entries.append(entry)
                    entry.rows, owners[1, entry.column] = 2, owners[0, entry.column]
        elif merges_down and row.role == below.role == "data" and 0 in taken and chance(rng, 0.6):
            below.entries = [entry for entry in below.entries if entry.column]
            row.entries[0].rows, owners[index + 1, 0] = 2, owners[index, 0]
    return owners


class _Setter:
    """One table's habits of placing an entry in its cell."""

    def __init__(self, sheet: Sheet, table: Table, face: Face, bodies: Lengths, leading: float):
        rng, style = sheet.rng, table.style
        self._sheet, self._table, self._bodies, self._leading = sheet, table, bodies, leading
        self._level = pick(rng, [0.5, 0.5, 0.5, rng.uniform(0.15, 0.9)])  # 0 is the cell's top
        self._beside_two_lines = pick(rng, [0, 0.5, 1, 1])
        self._hugs_rules = style.down == "all" and chance(rng, 0.6)
        self._unsteadiness = rng.uniform(0.03, 0.16) * style.height
        self._ring_share = pick(rng, [0, 0.15, 0.35, 0.6]) if style.kind == "card" else 0.003
        has_leaders = style.kind in ("report", "yearbook") and chance(rng, 0.25)
        self._leader = (
            face.set(pick(rng, [".", ".", ". ", ".   ", "-"]) * 90) if has_leaders else None
        )
        self._dollar = face.set("$") if style.kind == "report" and chance(rng, 0.1) else None

    def _left(self, entry: Entry, width: float) -> float:
        xs, style = self._table.xs, self._table.style
        left, right = xs[entry.column], xs[entry.column + entry.columns]
        margin = min(style.padding / 2, 0.5 * style.height)
        is_label = not (entry.column or entry.align or style.is_grid)
        if not (self._hugs_rules or is_label) and entry.columns == 1:
            margin = max(margin, (right - left - max(self._bodies[entry.column], width)) / 2)
        return float(
            left + margin + entry.indent + (right - left - 2 * margin - width) * entry.align
        )

    def set(self, index: int, entry: Entry, is_struck: bool) -> None:
        sheet, table, rng = self._sheet, self._table, self._sheet.rng
        row, style = table.rows[index], table.style
        top = table.ys[index] + row.space_above / 2
        bottom = table.ys[index + entry.rows]
        bottom -= sum(each.space_above / 2 for each in table.rows[index + entry.rows :][:1])
        height = _entry_height(entry, self._leading)
        spare = min(style.pitch - style.height, bottom - top - height)
        level = 0.5 if entry.rows > 1 else self._beside_two_lines
        top += spare * self._level + (bottom - top - height - spare) * level
        shift = rng.normal(0, self._unsteadiness, 2) * (2, 1) if entry.is_handwritten else (0, 0)
        lefts, rights = [], []
        for number, line in enumerate(entry.lines):
            left = self._left(entry, line.shape[1]) + shift[0]
            left += style.height * (number > 0 and not entry.align and not style.is_grid)
            y = top + number * self._leading + shift[1]
            if height == len(line):
                sheet.stamp(line, left, y)
                sheet.mark((left + 2, y, left + line.shape[1] - 2, y + height), Truth.WRITING)
            else:
                area = sheet.write(
                    line, left, y, entry.truth and entry.truth | Truth.STRUCK * is_struck
                )
            lefts.append(left)
            rights.append(left + line.shape[1])
        if entry.is_handwritten and entry.truth == NUMBER and chance(rng, self._ring_share):
            self._ring(area)
        if style.kind == "card" and entry.is_handwritten and chance(rng, self._ring_share / 3):
            # A dot for a stroke of handicap, or a small count of putts.
            corner = table.xs[entry.column + 1] - 0.4 * style.size, table.ys[index] + 3
            sheet.rule([corner, (corner[0] + 1, corner[1] + pick(rng, [1, 4]))], 0.8, 2)
        if row.role in ("data", "total") and entry.truth:
            if self._leader is not None and entry.column == 0 and not entry.align:
                end = table.xs[1] - min(style.padding / 2, 0.5 * style.height)
                dots = self._leader[:, : max(0, int(end - rights[-1] - 3))]
                sheet.stamp(dots, rights[-1] + 3, y - len(dots) / 4)
                rights.append(end)
            is_first = index == table.headings or row.role == "total"
            if self._dollar is not None and entry.column and entry.align == 1 and is_first:
                left = rights[0] - self._bodies[entry.column] - self._dollar.shape[1] - 1
                if left > table.xs[entry.column] + style.height / 2:
                    sheet.stamp(self._dollar, left, y - len(self._dollar) / 4)
                    sheet.mark((left, y + 1, lefts[0], y + height - 1), NUMBER)
                    lefts.append(left)
        if entry.rows == 1:
            table.inked[index, entry.column] = min(lefts), top, max(rights), top + height

    def _ring(self, area: Area) -> None:
        rng, height = self._sheet.rng, self._table.style.height
        draw = pick(rng, [self._sheet.pen.ellipse] * 2 + [self._sheet.pen.rectangle])
        for ring in range(pick(rng, [1, 1, 1, 2])):
            reach = (rng.uniform(0.12, 0.5, 4) + 0.2 * ring) * height * (-1.3, -1, 1.3, 1)
            width = 1 + chance(rng, 0.04 * height - 0.2)
            draw((area + reach).tolist(), outline=int(rng.uniform(120, 255)), width=width)


def _strike(sheet: Sheet, table: Table, index: int) -> None:
    rng, inked = sheet.rng, table.inked[index]
    middle = np.nanmean(inked[:, 1::2])
    start, end = table.xs[[0, -1]] + rng.normal(0, 0.7, 2) * table.style.height
    xs = np.linspace(start, end, 5)
    for _ in range(pick(rng, [1, 1, 1, 2])):
        ys = middle + np.linspace(rng.normal(0, 0.15), rng.normal(0, 0.15), 5) * table.style.height
        ys += rng.normal(0, pick(rng, [0, 0.06]), 5) * table.style.height
        width = rng.uniform(0.05, 0.15) * table.style.size
        sheet.rule(list(zip(xs, ys, strict=True)), rng.uniform(0.4, 1), width)


def set_table(sheet: Sheet, style: Style, faces: Faces, face: Face, room: Area) -> Table:
    """Writes its entries, from the top of `room`. It may be larger than that."""
    rng, (left, top, right, bottom) = sheet.rng, room
    contents = Contents(rng, style, faces, face, right - left)
    leading = min(style.pitch, contents.print.height * rng.uniform(1.4, 1.75))
    rows = _choose_rows(rng, style, contents, bottom - top, leading)
    widths, bodies = _column_widths(rng, style, rows, len(contents.columns))
    heights = np.array([_row_height(row, style, leading) for row in rows])
    if style.kind == "card" or (style.is_grid and style.kind != "puzzle" and chance(rng, 0.2)):
        heights *= rng.uniform(0.92, 1.45, len(rows))
    if style.kind != "notebook" and rows[0].role == "heading":
        heights[: sum(row.role == "heading" for row in rows)] += (
            pick(rng, [0, 0.5, 1.5]) * style.height
        )
    gaps = np.array([row.space_above for row in rows] + [0])
    left += max(0, right - left - widths.sum()) * pick(rng, [0, 0.5, rng.random()])
    xs = left + np.concatenate([[0], widths.cumsum()])
    ys = top + np.concatenate([[0], (heights + gaps[:-1]).cumsum()]) + gaps / 2
    inked = np.full((len(rows), len(widths), 4), np.nan)
    table = Table(style, rows, xs, ys, _owners(rng, style, rows, xs), inked)
    setter = _Setter(sheet, table, contents.print, bodies, leading)
    struck_share = 0.15 * chance(rng, 0.35 if style.is_handwritten else 0.1)
    for index, row in enumerate(rows):
        is_struck = row.role == "data" and len(row.entries) > 1 and chance(rng, struck_share)
        for entry in row.entries:
            setter.set(index, entry, is_struck)
        if is_struck:
            _strike(sheet, table, index)
    return table
