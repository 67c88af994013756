"""What a table's cells say about each other: which are words, and whether the grid fits them."""

import re
from collections import Counter
from dataclasses import replace

from lstmcli.imaging.tables.mesh import Grid
from lstmcli.reading.tables.cells import Cell
from lstmcli.reading.tables.entries import Entry

_LIKELY = 0.5  # writing with a lower chance of being a number counts as words
_CLEAR = 0.8  # and with a higher one, it is worth checking even among words
_MOSTLY_WORDS, _SOME_WORDS = 0.75, 0.25  # of a column's written cells
_FEWEST_WORDS = 2  # one alone may be a number that was crossed out
_LIKE_A_SYMBOL = re.compile("0|[1/]+")  # as a box, a ring or the strokes of a tally would read
_MOST_HEADING_ROWS = 3
_MISFIT = 0.3  # of the written cells; if more hold several lines or lie astride, the grid is wrong
_DOUBLE = 1.6  # times the usual height; a row that high may be two

_WORDS = "words, and no number"
_AMONG_WORDS = "it stands among words, so it may be a letter or a symbol; check it by eye"


def _is_words(entry: Entry) -> bool:
    return entry.number_chance < _LIKELY


def _may_be_symbol(entry: Entry) -> bool:
    return not _is_words(entry) and bool(_LIKE_A_SYMBOL.fullmatch(entry.cell.text or ""))


def _word_columns(written: list[Entry], share: float = _MOSTLY_WORDS) -> set[int]:
    counts = Counter(entry.span.column for entry in written)
    words = Counter(entry.span.column for entry in written if _is_words(entry))
    return {
        column
        for column, count in words.items()
        if count >= max(_FEWEST_WORDS, share * counts[column])
    }


def _heading_rows(written: list[Entry]) -> set[int]:
    """The top rows, while half of their writing is words. Words that only stand over more words,
    as the first name of a list does, make no heading."""
    rows: set[int] = set()
    for row in sorted({entry.span.row for entry in written})[:_MOST_HEADING_ROWS]:
        own = [entry for entry in written if entry.span.row == row]
        below = [entry for entry in written if entry.span.row > row]
        columns = _word_columns(below)
        over_numbers = [entry for entry in own if entry.span.column not in columns]
        words = sum(map(_is_words, over_numbers))
        if not below or 2 * sum(map(_is_words, own)) < len(own) or (over_numbers and not words):
            break
        rows.add(row)
        # Only a heading that is merged, or a title by itself, has another under it.
        if len(own) > 1 and all(entry.span[2:] == (1, 1) for entry in own):
            break
    return rows


def with_words_marked(entries: list[Entry]) -> list[Entry]:
    """Headings and columns of words need no checking. Nothing in such a column is `ok`, and in
    one that has some words or ticks, nothing that looks like a symbol is."""
    written = [entry for entry in entries if entry.is_written]
    rows = _heading_rows(written)
    body = [entry for entry in written if entry.span.row not in rows]
    mixed = _word_columns(body, _SOME_WORDS)
    columns = mixed & _word_columns([entry for entry in body if not _may_be_symbol(entry)])

    def marked(entry: Entry) -> Cell:
        cell, (row, column, *_) = entry.cell, entry.span
        if not entry.is_written or (row in rows and cell.status == "ok"):
            return cell
        if row in rows or column in columns:
            if _is_words(entry):
                cell = replace(cell, text=None, confidence=None, reason=_WORDS)
            if entry.number_chance < _CLEAR or cell.status == "several":
                return replace(cell, status="unsure", is_words=True)
        is_suspect = column in columns or (column in mixed and _may_be_symbol(entry))
        if is_suspect and cell.status == "ok":
            return replace(cell, status="unsure", reason=_AMONG_WORDS)
        return cell

    return [replace(entry, cell=marked(entry)) for entry in entries]


def is_misfit(entries: list[Entry]) -> bool:
    """Whether the writing pays no heed to the grid, as on squared paper."""
    written = [entry for entry in entries if entry.is_written]
    misfits = sum(entry.is_astride or entry.cell.status == "several" for entry in written)
    return misfits > max(1, _MISFIT * len(written))


def doubt_about(grid: Grid, entries: list[Entry]) -> str | None:
    """Why numbers may be in the wrong row or column."""
    written = [entry for entry in entries if entry.is_written]
    stacked = Counter(entry.span.row for entry in written if entry.cell.status == "several")
    astride = Counter(entry.span.row for entry in written if entry.is_astride)
    heights, _ = grid.sizes()
    usual = sorted(heights)[len(heights) // 2]
    for row, count in sorted(Counter(entry.span.row for entry in written).items()):
        if stacked[row] and (heights[row] > _DOUBLE * usual or not grid.is_ruled):
            return f"row {row + 1} may be two rows"
        if astride[row] >= max(3, 2 * _MISFIT * count):
            return f"a line runs through the writing of row {row + 1}"
    double = Counter(e.span.column for e in written if e.has_gap or e.cell.status == "several")
    for column, count in sorted(Counter(entry.span.column for entry in written).items()):
        if double[column] >= max(3, 2 * _MISFIT * count):
            return f"column {column + 1} may be two columns"
    if is_misfit(entries):
        return "the writing does not keep to the cells"
    return grid.doubt
