"""Which of a table's cells are headings or columns of words, and so need no checking."""

import re
from collections import Counter
from dataclasses import replace

from lstmcli import reasons
from lstmcli.results.tables import Cell
from lstmcli.verdict.status import doubted

_LIKELY = 0.5  # writing with a lower chance of being a number counts as words
_CLEAR = 0.8  # and with a higher one, it is worth checking even among words
_MOSTLY_WORDS, _SOME_WORDS = 0.75, 0.25  # of a column's written cells
_FEWEST_WORDS = 2  # one alone may be a number that was crossed out
_LIKE_A_SYMBOL = re.compile("0|[1/]+")  # as a box, a ring or the strokes of a tally would read
_NO_NUMBER_IN_IT = 0.02  # a caption is passed unasked, so it must be far from a number
_MOST_HEADING_ROWS = 3


def _is_words(cell: Cell) -> bool:
    return cell.number_chance < _LIKELY


def _may_be_symbol(cell: Cell) -> bool:
    return not _is_words(cell) and bool(_LIKE_A_SYMBOL.fullmatch(cell.text or ""))


def _word_columns(written: list[Cell], share: float = _MOSTLY_WORDS) -> set[int | None]:
    counts = Counter(cell.column for cell in written)
    words = Counter(cell.column for cell in written if _is_words(cell))
    return {
        column
        for column, count in words.items()
        if count >= max(_FEWEST_WORDS, share * counts[column])
    }


def _heading_rows(written: list[Cell]) -> set[int]:
    """The top rows, while half of their writing is words. Words that only stand over more words,
    as the first name of a list does, make no heading."""
    rows: set[int] = set()
    for row in sorted({cell.row or 0 for cell in written})[:_MOST_HEADING_ROWS]:
        own = [cell for cell in written if cell.row == row]
        below = [cell for cell in written if (cell.row or 0) > row]
        columns = _word_columns(below)
        over_numbers = [cell for cell in own if cell.column not in columns]
        words = sum(map(_is_words, over_numbers))
        if not below or 2 * sum(map(_is_words, own)) < len(own) or (over_numbers and not words):
            break
        rows.add(row)
        # Only a heading that is merged, or a title by itself, has another under it.
        if len(own) > 1 and not any(cell.is_merged for cell in own):
            break
    return rows


def _is_caption(cell: Cell, written_in_row: Counter[int | None], columns: int) -> bool:
    """Plain words across several cells, or at the start of a row that is otherwise empty."""
    is_alone = cell.column == 1 and written_in_row[cell.row] == 1 and columns > 2
    is_plain = reasons.NO_NUMBER in cell.reasons or reasons.WORDS in cell.reasons
    return (cell.is_merged or is_alone) and is_plain and cell.number_chance < _NO_NUMBER_IN_IT


def with_words_marked(cells: list[Cell]) -> list[Cell]:
    """Nothing in a column of words is `ok`, and in one that has some words or ticks, nothing that
    looks like a symbol is."""
    written = [cell for cell in cells if cell.status != "blank"]
    rows = _heading_rows(written)
    body = [cell for cell in written if cell.row not in rows]
    mixed = _word_columns(body, _SOME_WORDS)
    columns = mixed & _word_columns([cell for cell in body if not _may_be_symbol(cell)])
    in_row, width = Counter(cell.row for cell in written), len({cell.column for cell in cells})

    def marked(cell: Cell) -> Cell:
        cell = replace(cell, is_heading=True) if cell.row in rows else cell
        if cell.status == "blank" or (cell.is_heading and cell.status == "ok"):
            return cell
        is_text = _is_caption(cell, in_row, width)
        if cell.is_heading or cell.column in columns or is_text:
            if _is_words(cell):
                why = reasons.WORDS, *cell.reasons
                cell = replace(cell, text=None, confidence=None, reasons=why)
            if cell.number_chance < _CLEAR or cell.status == "several":
                return replace(doubted(cell, reasons.AMONG_WORDS), status="unsure", is_words=True)
        is_suspect = cell.column in columns or (cell.column in mixed and _may_be_symbol(cell))
        return doubted(cell, reasons.AMONG_WORDS) if is_suspect else cell

    return [marked(cell) for cell in cells]
