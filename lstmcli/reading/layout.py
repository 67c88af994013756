"""What a table's cells say about each other: which are words, and whether the grid fits them."""

from collections import Counter
from dataclasses import replace

from lstmcli.imaging.mesh import Grid
from lstmcli.reading.cells import Cell
from lstmcli.reading.entries import Entry

_LIKELY = 0.5  # writing with a lower chance of being a number counts as words
_MOSTLY_WORDS = 0.75  # of a column's written cells
_FEWEST_WORDS = 2  # one alone may be a number that was crossed out
_MOST_HEADING_ROWS = 3
_MISFIT = 0.3  # of the written cells; if more hold several lines or lie astride, the grid is wrong

_WORDS = "words, and no number"
_AMONG_WORDS = "it stands among words, so it may be a letter or a symbol; check it by eye"


def _is_words(entry: Entry) -> bool:
    return entry.number_chance < _LIKELY


def _heading_rows(written: list[Entry]) -> set[int]:
    """The top rows, while they have words and no more numbers than that, above numbers or in
    the very first row."""
    rows: set[int] = set()
    for row in sorted({entry.span.row for entry in written})[:_MOST_HEADING_ROWS]:
        own = [entry for entry in written if entry.span.row == row]
        below = [entry for entry in written if entry.span.row > row]
        columns = _word_columns(below)
        over_numbers = [entry for entry in own if entry.span.column not in columns]
        words = sum(map(_is_words, over_numbers))
        # Only a heading that is merged, or a title by itself, has another under it.
        is_upper = any(entry.span[2:] != (1, 1) for entry in own) or len(own) == 1
        if not below or 2 * sum(map(_is_words, own)) < len(own) or (over_numbers and not words):
            break
        rows.add(row)
        if not is_upper:
            break
    return rows


def _word_columns(written: list[Entry]) -> set[int]:
    counts = Counter(entry.span.column for entry in written)
    words = Counter(entry.span.column for entry in written if _is_words(entry))
    return {
        column
        for column, count in words.items()
        if count >= max(_FEWEST_WORDS, _MOSTLY_WORDS * counts[column])
    }


def with_words_marked(entries: list[Entry]) -> list[Entry]:
    """Headings and columns of words need no checking, and nothing in such a column is `ok`."""
    written = [entry for entry in entries if entry.is_written]
    rows = _heading_rows(written)
    columns = _word_columns([entry for entry in written if entry.span.row not in rows])

    def marked(entry: Entry) -> Cell:
        cell, is_heading = entry.cell, entry.span.row in rows
        if not entry.is_written or not (is_heading or entry.span.column in columns):
            return cell
        if cell.status == "ok":
            return cell if is_heading else replace(cell, status="unsure", reason=_AMONG_WORDS)
        if _is_words(entry):
            cell = replace(cell, text=None, confidence=None, reason=_WORDS)
        return replace(cell, status="unsure", is_words=True)

    return [replace(entry, cell=marked(entry)) for entry in entries]


def is_misfit(entries: list[Entry]) -> bool:
    """Whether the writing pays no heed to the grid, as on squared paper."""
    written = [entry for entry in entries if entry.is_written]
    misfits = sum(entry.is_astride or entry.cell.status == "several" for entry in written)
    return misfits > max(1, _MISFIT * len(written))


def doubt_about(grid: Grid, entries: list[Entry]) -> str | None:
    """Why numbers may be in the wrong row or column."""
    written = Counter(entry.span.row for entry in entries if entry.cell.status != "blank")
    several = Counter(entry.span.row for entry in entries if entry.cell.status == "several")
    astride = Counter(entry.span.row for entry in entries if entry.is_astride)
    heights, _ = grid.sizes()
    usual = sorted(heights)[len(heights) // 2]
    for row, count in sorted(written.items()):
        if several[row] >= max(1, _MISFIT * count) and heights[row] > 1.6 * usual:
            return f"row {row + 1} may be two rows"
        if astride[row] >= max(3, 2 * _MISFIT * count):
            return f"a line runs through the writing of row {row + 1}"
    if is_misfit(entries):
        return "the writing does not keep to the cells"
    return grid.doubt
