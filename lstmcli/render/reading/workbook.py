"""An Excel workbook, with the pictures of what was not read for sure."""

import hashlib
import io
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import xlsxwriter
from PIL import Image

from lstmcli.render.reading.grid_text import cell_text
from lstmcli.render.reading.number_format import notes_on_text, stored_number
from lstmcli.results.forms import Field
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell, Table, tables_of
from lstmcli.text import printable

_LONGEST_NAME = 31  # characters that Excel allows a sheet
# In pixels.
PLAIN_ROW, PICTURE_ROW, _COLUMN, DIGIT, _PADDING = 20, 44, 56, 8, 2
_SHADE, _LINES = "#FFE699", "#D0D0D0"


class Book:
    """Pictures wait in `folder` until the end, so that a long run does not hold them."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._file = folder, io.BytesIO()
        self._book = xlsxwriter.Workbook(self._file, {"in_memory": True})
        self._formats: dict[tuple[str, bool, str], Any] = {}
        self.notes: dict[str, str] = {}  # on numbers that are stored as text, one of each kind

    def _format(self, shown_as: str, is_shaded: bool, align: str = "right") -> Any:
        if (shown_as, is_shaded, align) not in self._formats:
            style: dict[str, object] = {
                "num_format": shown_as,
                "align": align,
                "valign": "vcenter",
            }
            style |= {"border": 1, "border_color": _LINES}
            style |= {"bg_color": _SHADE} if is_shaded else {}
            self._formats[shown_as, is_shaded, align] = self._book.add_format(style)
        return self._formats[shown_as, is_shaded, align]

    def _write(self, sheet: Any, row: int, column: int, cell: Cell | Field) -> None:
        if cell.words:
            style = self._format("@", cell.needs_checking, "left")
            sheet.write_string(row, column, cell.words, style)
        elif cell.status == "blank" or cell.is_words:
            sheet.write_blank(row, column, None, self._format("General", False))
        elif number := stored_number(cell):
            sheet.write_number(row, column, number[0], self._format(number[1], cell.needs_checking))
        else:
            style = self._format("@" if cell.text else "General", cell.needs_checking)
            sheet.write_string(row, column, cell.text or cell_text(cell), style)

    def _insert(self, sheet: Any, row: int, column: int, cell: Cell | Field) -> int:
        """Puts its picture at the left of the cell, and gives the width that this takes."""
        assert cell.picture
        path = self._path_of(cell.picture)
        width, height = Image.open(io.BytesIO(cell.picture)).size
        scale = (PICTURE_ROW - 2 * _PADDING) / height
        options = {"x_scale": scale, "y_scale": scale, "x_offset": _PADDING, "y_offset": _PADDING}
        sheet.insert_image(
            row, column, str(path), options | {"object_position": 1, "description": cell.reason}
        )
        return round(width * scale) + 2 * _PADDING

    def _path_of(self, picture: bytes) -> Path:
        return self._folder / f"{hashlib.sha256(picture).hexdigest()[:24]}.jpg"

    def _keep_pictures(self, cells: Iterable[Cell | Field]) -> None:
        """Before a page's cells are written, so that a full disk leaves no half of it."""
        for cell in cells:
            if cell.picture and not (path := self._path_of(cell.picture)).exists():
                path.write_bytes(cell.picture)

    def _put(self, sheet: Any, row: int, column: int, cell: Cell | Field) -> int:
        """Its value and its picture. Gives the width that they take."""
        self._write(sheet, row, column, cell)
        shown = cell.words or ("" if cell.is_words else cell.text or "?")
        width = DIGIT * (len(shown) + 1)
        return width + (self._insert(sheet, row, column, cell) if cell.picture else 0)

    def finish(self) -> bytes:
        if not self._book.worksheets():
            return b""
        self._book.close()
        return self._file.getvalue()


class Workbook(Book):
    """A sheet for each table."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._names = {"history"}  # Excel keeps that one for itself

    def _name(self, table: Table) -> str:
        stem = "stdin" if table.path in (None, "-") else Path(table.path or "").stem
        stem = re.sub(r"[\[\]:*?/\\'\ufffe-\U0010ffff]", "_", printable(stem)).strip() or "table"
        place = f" p{table.page}" * (table.page > 1) + f" t{table.number}" * (table.number > 1)
        name, copy = stem[: _LONGEST_NAME - len(place)] + place, 1
        while name.lower() in self._names:
            copy += 1
            end = f"{place} ({copy})"
            name = stem[: _LONGEST_NAME - len(end)] + end
        self._names.add(name.lower())
        return name

    def add(self, page: PageResult[Cell]) -> None:
        self._keep_pictures(page.readings)
        for table in tables_of(page):
            self._add_sheet(table)

    def _add_sheet(self, table: Table) -> None:
        sheet = self._book.add_worksheet(self._name(table))
        sheet.ignore_errors({"number_stored_as_text": "A1:XFD1048576"})
        sheet.fit_to_pages(1, 0)
        widths = [_COLUMN] * len(table.rows[0])
        for row, cells in enumerate(table.rows):
            for column, cell in enumerate(cells):
                widths[column] = max(widths[column], self._put(sheet, row, column, cell))
            has_pictures = any(cell.picture for cell in cells)
            sheet.set_row_pixels(row, PICTURE_ROW if has_pictures else PLAIN_ROW)
        for column, width in enumerate(widths):
            sheet.set_column_pixels(column, column, width)
        notes = [f"Check the rows and columns against the page: {table.doubt}."] * bool(table.doubt)
        on_text = notes_on_text(table.cells)
        self.notes = on_text | self.notes
        for row, note in enumerate([*notes, *on_text.values()], len(table.rows) + 1):
            sheet.write_string(row, 0, note)
