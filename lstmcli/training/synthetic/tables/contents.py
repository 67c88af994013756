"""What a table holds: its headings, labels and numbers, row by row."""

from dataclasses import dataclass, field

import numpy as np

from lstmcli.training.synthetic.chance import Rng, chance, pick
from lstmcli.training.synthetic.tables import wording
from lstmcli.training.synthetic.tables.faces import Coverage, Face, Faces
from lstmcli.training.synthetic.tables.sheet import Truth
from lstmcli.training.synthetic.tables.styles import Style

NUMBER = Truth.WRITING | Truth.NUMBER
_NO_VALUE = ("—", "\N{EN DASH}", "-", "...", "..", "........", "--")
LEFT, CENTRE, RIGHT = 0.0, 0.5, 1.0


@dataclass
class Entry:
    lines: list[Coverage]
    column: int
    truth: int = Truth.WRITING  # 0 for a dash that stands for no value
    align: float = LEFT
    columns: int = 1
    rows: int = 1
    indent: float = 0  # pixels
    is_handwritten: bool = False

    @property
    def width(self) -> float:
        return self.indent + max(len(line.T) for line in self.lines)


@dataclass
class Row:
    role: str  # heading, section, data, total, or extra for one that is written under the frame
    entries: list[Entry] = field(default_factory=list)
    space_above: float = 0  # pixels


@dataclass
class _Column:
    say: wording.Wording
    truth: int
    align: float
    is_handwritten: bool
    emptiness: float
    width: float = 0  # as guessed before it is filled


class Contents:
    """Chooses columns that about fill `room` pixels, and then makes rows for them."""

    def __init__(self, rng: Rng, style: Style, faces: Faces, face: Face, room: float) -> None:
        self._rng, self._style = rng, style
        smaller = rng.uniform(0.55, 1) if style.is_handwritten and style.kind != "puzzle" else 1
        self.print = face.resized(max(style.height * smaller, 0.55 * style.size) / face.height)
        self._hands = [self.print]
        if style.is_handwritten:
            hand = faces.written(rng, style.height)
            self._hands = [
                hand,
                hand.resized(rng.uniform(0.5 if style.kind == "puzzle" else 0.8, 1)),
            ]
        if style.kind == "notebook":
            self.print = self._hands[0]
        self._no_value = pick(rng, _NO_VALUE) if chance(rng, 0.4) else ""
        self._wrap_share = pick(rng, [0, 0, 0, 0.06, 0.15]) * (style.kind != "notebook")
        if style.is_grid and chance(rng, 0.1):
            self._wrap_share = 0.6
        self._indent = pick(rng, [0, 1, 1.5]) * style.height
        self._written_point = pick(rng, [".", ".", ". ", " . "])
        self._depths = pick(rng, [[1], [1], [1, 1, 1, 2, 3]])
        self.has_labels = style.kind != "puzzle" and chance(rng, 0.8)
        self.columns = self._choose_columns(room)

    def _column(self, index: int, usual: _Column) -> _Column:
        rng, style = self._rng, self._style
        if style.kind == "puzzle":
            return usual
        is_written = style.is_handwritten and chance(rng, 0.25)
        if index == 0 and self.has_labels and chance(rng, 0.75):
            most_words = pick(
                rng, [1, 2, 3, 5, 7] if style.kind == "report" else [1, 1, 1, 2, 2, 5]
            )
            align = pick(rng, [LEFT] * 7 + [CENTRE] * (1 + 2 * style.is_grid))
            return _Column(wording.names(rng, most_words), Truth.WRITING, align, is_written, 0)
        if index == 0 and self.has_labels:
            return _Column(wording.numbers(rng, 2), NUMBER, rng.choice(3) / 2, is_written, 0)
        if chance(rng, 0.3 if index == 1 else 0.1) and chance(rng, 0.6):
            say = pick(rng, [wording.codes(rng), wording.names(rng, pick(rng, [1, 2, 2, 5]))])
            is_written = style.is_handwritten and chance(rng, 0.6)
            emptiness = pick(rng, [0, 0, 0.7]) * (style.down == "all")
            return _Column(say, Truth.WRITING, pick(rng, [LEFT, CENTRE]), is_written, emptiness)
        if style.is_handwritten and chance(rng, 0.05):  # which is not unlike a line
            return _Column(lambda: "1", NUMBER, usual.align, True, 0)
        if style.down == "all" and chance(rng, 0.06):
            return _Column(usual.say, NUMBER, usual.align, False, 1)
        if chance(rng, 0.45 if style.kind in ("report", "grid", "form", "ledger") else 0.1):
            say, emptiness = wording.numbers(rng, style.longest), pick(rng, [0, style.emptiness])
            return _Column(say, NUMBER, usual.align, style.is_handwritten, emptiness)
        return usual

    def _choose_columns(self, room: float) -> list[_Column]:
        rng, style = self._rng, self._style
        aligns = (
            [CENTRE, CENTRE, LEFT, RIGHT] if style.is_handwritten else [RIGHT] * 4 + [0.5, 0.5, 0]
        )
        align = CENTRE if style.kind in ("puzzle", "card") else pick(rng, aligns)
        say = wording.numbers(rng, style.longest)
        usual = _Column(say, NUMBER, align, style.is_handwritten, style.emptiness)
        most = pick(
            rng, [1, 2, 3, 4] if style.kind == "notebook" else [2, 3, 4, 5, 6, 9] + [40] * 12
        )
        most = 9 if style.kind == "puzzle" else most
        columns: list[_Column] = []
        while len(columns) < most:
            column = self._column(len(columns), usual)
            column.width = max(self.print.set(column.say()).shape[1] for _ in range(3))
            room -= max(column.width + style.padding, style.pitch)
            if room < 0 and len(columns) > 1:
                break
            columns.append(column)
        self.has_labels &= len(columns) > 1
        return columns if len(columns) > 1 else [usual]  # a list of words is no table

    def _heading(self, index: int, say: wording.Wording, most_lines: int, is_bold: bool) -> Entry:
        rng, column = self._rng, self.columns[index]
        fitting = int(
            (column.width + self._style.padding) / self.print.height * rng.uniform(1, 1.7)
        )
        texts = [say()[: max(3, fitting)] for _ in range(1 + int(rng.random() * most_lines))]
        truth = NUMBER if texts[0].isdigit() else Truth.WRITING
        lines = [self.print.set(text, is_bold) for text in texts]
        return Entry(lines, index, truth, column.align)

    def _spanning_headings(self, is_bold: bool) -> Row:
        rng, row, first = self._rng, Row("heading"), int(self.has_labels)
        say, usual = wording.names(rng, 3), pick(rng, [2, 2, 3, 4, 6, 40])
        while first < len(self.columns):
            count = min(
                usual if chance(rng, 0.7) else pick(rng, [1, 2, 3]), len(self.columns) - first
            )
            room = sum(c.width + self._style.padding for c in self.columns[first : first + count])
            if count > 1:
                text = say()[: max(3, int(room / self.print.height))]
                line = self.print.set(text, is_bold)
                row.entries.append(Entry([line], first, Truth.WRITING, CENTRE, count))
            first += count
        return row

    def headings(self) -> list[Row]:
        rng, style = self._rng, self._style
        if style.kind == "puzzle" or chance(rng, 0.5 if style.kind == "notebook" else 0.15):
            return []
        is_bold, is_centred = chance(rng, 0.5), chance(rng, 0.5)
        say, most_lines = wording.names(rng, 2), pick(rng, [1, 1, 1, 2, 3])
        if chance(rng, 0.7 if style.kind == "card" else 0.25):
            count = pick(rng, [1, 2] if style.kind == "card" else [2, 4, 4])
            say, most_lines = lambda: wording.digits(rng, count), 1
        is_sideways = style.down == "all" and style.kind != "notebook" and chance(rng, 0.1)
        row = Row("heading")
        for index in range(self.has_labels and chance(rng, 0.3), len(self.columns)):
            entry = self._heading(index, say, most_lines, is_bold)
            entry.align = CENTRE if is_centred and (index or style.down == "all") else entry.align
            if is_sideways and index and chance(rng, 0.7):
                line = np.rot90(self.print.set(say()[:9]))
                entry.lines, entry.truth = [line], 0
            row.entries.append(entry)
        upper = [self._spanning_headings(is_bold) for _ in range(pick(rng, [0, 0, 0, 0, 1, 1, 2]))]
        return [each for each in (*upper, row) if each.entries]

    def section(self) -> Row:
        """A row with only a label, which heads the rows under it."""
        rng = self._rng
        is_bold = not self._indent or chance(rng, 0.5)
        text = wording.names(rng, 4)() + pick(rng, ["", ":"])
        entry = Entry([self.print.set(text, is_bold)], 0, columns=len(self.columns))
        entry.align = pick(rng, [LEFT] * 5 + [CENTRE])
        return Row("section", [entry], pick(rng, [0, 0, 0.4, 0.8]) * self._style.height)

    def data(self, role: str, is_indented: bool) -> Row:
        rng, style, row = self._rng, self._style, Row(role)
        is_printed = style.kind == "card" and role != "extra" and chance(rng, 0.5)
        is_unused = (
            style.shows_rows and style.is_handwritten and role == "data" and chance(rng, 0.1)
        )
        for index, column in enumerate(self.columns):
            is_written = column.is_handwritten and not is_printed
            if style.kind == "puzzle":
                is_written &= chance(rng, 0.5)
            face = pick(rng, self._hands) if is_written else self.print
            is_empty = chance(rng, column.emptiness) and not is_printed and role != "extra"
            if (is_empty and (index or style.shows_rows)) or (is_unused and is_written):
                if self._no_value and column.emptiness < 0.5:
                    dash = face.set("-" if is_written else self._no_value)
                    row.entries.append(Entry([dash], index, 0, column.align))
                continue
            text = column.say().replace(".", self._written_point if is_written else ".")
            lines = [face.set(text, role == "total" and not is_written)]
            entry = Entry(lines, index, column.truth, column.align, is_handwritten=is_written)
            if column.truth != NUMBER and column.width > 5 * style.height:
                if chance(rng, self._wrap_share):
                    more = pick(rng, [1, 1, 2, 3]) if style.across == "all" else 1
                    lines += [face.set(column.say().lower()) for _ in range(more)]
                entry.indent = self._indent * (index == 0 and is_indented) * pick(rng, self._depths)
            row.entries.append(entry)
        return row
