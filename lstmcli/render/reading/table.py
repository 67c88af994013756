"""A table as a grid: for a terminal, and as CSV."""

from collections import Counter

from rich.text import Text

from lstmcli.render import listing
from lstmcli.render.listing import STATUS_STYLES
from lstmcli.render.reading.grid_text import cell_text
from lstmcli.results.tables import Cell, Table
from lstmcli.text import printable

_WORDS = "abc"
_KEY = "12? is a best guess, ? is unread writing, and abc is unread words."


def _shown(cell: Cell) -> Text:
    """With room after a sure number for the mark that an unsure one has, so that they line up."""
    if cell.is_words:
        return Text(f"{printable(cell.words)} ") if cell.words else Text(f"{_WORDS} ", "dim")
    if cell.needs_checking:
        return Text(cell_text(cell), f"reverse {STATUS_STYLES['unsure']}")
    return Text(f"{cell.text} ") if cell.text else Text("· ", "dim")


def _title(table: Table) -> Text:
    place = printable(table.rows[0][0].place)
    rows, columns = len(table.rows), len(table.rows[0])
    size = f"{rows} row{'s' * (rows > 1)}, {columns} column{'s' * (columns > 1)}"
    return Text.assemble((f"{place}, table {table.number}", "bold"), f": {size}")


def grid(table: Table, width: int | None) -> Text:
    """Columns that do not fit in `width` follow below, with the rows numbered again."""
    numbers = ["", *(f"{row[0].row} " for row in table.rows)]
    side = max(map(len, numbers))
    blocks = [[Text.assemble((number.rjust(side) + "│", "dim")) for number in numbers]]
    start = [line.copy() for line in blocks[0]]
    for cells in zip(*table.rows, strict=True):
        column = [Text(f"{cells[0].column} ", "dim"), *map(_shown, cells)]
        needed = 1 + max(map(len, column))
        if width and side + 1 < len(blocks[-1][0]) > width - needed:
            blocks.append([line.copy() for line in start])
        for line, text in zip(blocks[-1], column, strict=True):
            line.append(" " * (needed - len(text))).append(text)
    lines = [_title(table), *(line for block in blocks for line in (*block, Text()))]
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def kind_of(cell: Cell) -> str:
    """What the tally counts it as."""
    if cell.table is None:
        return "error" if cell.status == "error" else "empty page"
    return "words" if cell.is_words else "to check" if cell.needs_checking else cell.status


def tally(kinds: Counter[str]) -> Text:
    styles = {"ok": STATUS_STYLES["ok"], "to check": STATUS_STYLES["unsure"]}
    line = listing.tally(kinds, "cell", styles | {"words": "", "blank": ""})
    if failed := kinds["error"]:
        line.append(f"; {failed} page{'s' * (failed > 1)} not read", STATUS_STYLES["error"])
    return line.append(f"\n{_KEY}", "dim") if kinds["to check"] or kinds["words"] else line
