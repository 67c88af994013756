"""A table's cells as plain text, laid out as the page has them."""

from collections.abc import Callable

from lstmcli.render.reading.records import csv_field
from lstmcli.results.forms import Field
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell, Table, tables_of


def cell_text(cell: Cell | Field) -> str:
    """`12` if it is ok, `12?` if it is unsure, printed words, `?` for other writing, or nothing."""
    if cell.status in ("ok", "blank"):
        return cell.text or ""
    return cell.words or f"{'' if cell.is_words else cell.text or ''}?"


def as_csv(table: Table) -> str:
    """A row of one empty cell is quoted, since an empty line is what comes between tables."""
    rows = (",".join(csv_field(cell_text(cell)) for cell in row) for row in table.rows)
    return "\n".join(row or '""' for row in rows)


class GridsCsv:
    """Every table, with an empty line between them: for `write_line` at once, or for a file."""

    def __init__(self, write_line: Callable[[str], None] | None = None) -> None:
        self._lines: list[str] = []
        self.notes: dict[str, str] = {}
        self._write_line, self._between = write_line or self._lines.append, ""

    def add(self, page: PageResult[Cell]) -> None:
        for table in tables_of(page):
            self._write_line(self._between + as_csv(table))
            self._between = "\n"

    def finish(self) -> bytes:
        return "".join(f"{line}\n" for line in self._lines).encode()
