"""A table's cells as plain text, laid out as the page has them."""

from lstmcli.render.reading.records import csv_field
from lstmcli.results import Cell, Table


def cell_text(cell: Cell) -> str:
    """`12` if it is ok, `12?` if it is unsure, printed words, `?` for other writing, or nothing."""
    if cell.status in ("ok", "blank"):
        return cell.text or ""
    return cell.words or f"{'' if cell.is_words else cell.text or ''}?"


def as_csv(table: Table) -> str:
    """A row of one empty cell is quoted, since an empty line is what comes between tables."""
    rows = (",".join(csv_field(cell_text(cell)) for cell in row) for row in table.rows)
    return "\n".join(row or '""' for row in rows)
