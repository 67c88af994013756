"""What says which image shows what: a labels file, or the names of the folders above it."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import IO, NamedTuple

from lstmcli.errors import Error, parsing
from lstmcli.inputs.boxes import TypedBox
from lstmcli.inputs.dialect import MOST_TITLE_LINES, names_in, separator_of, text_lines
from lstmcli.inputs.pages import TURNS
from lstmcli.inputs.spreadsheets import as_typed
from lstmcli.notation import is_number, tidied

LABELS_FILE = "labels.csv"
BLANK, NOT_A_NUMBER = "", "#"  # the labels that are no number
MAX_ROWS = 1_000_000
TYPED = "as_typed"  # the column that guards a label against a spreadsheet
REPLACED = (
    "the picture has changed since the label was given; if it is the same page, clear the "
    "column picture"
)
_COLUMNS = ("path", "label", "page", "rotate", "box", TYPED, "picture")
_LISTED = 5  # lines, in one message
_DIGITS = set("0123456789")


class Label(NamedTuple):
    """A row of a labels file."""

    line: int
    path: str  # relative to the file, with / between folders
    text: str  # as written: 007 and 21.50 keep their zeros
    page: int | None
    rotate: int
    box: TypedBox | None
    picture: str = ""  # the fingerprint of the file that it was given for, if that is known
    says_rotate: bool = True  # or else its cell is empty, which means 0
    rewritten: str = ""  # what its cell holds, where that was put back from `as_typed`


class Header(NamedTuple):
    line: int
    separator: str
    names: list[str]  # in lower case


def check_number(row: Label) -> None:
    """What follows a `#` is a remark, such as the word that stands there."""
    text = tidied(row.text)
    if text and not (is_number(text) or text.startswith(NOT_A_NUMBER)):
        raise Error(
            f"line {row.line}: the label '{row.text[:30]}' is not a number; write it as it "
            f"stands, such as 21.5, $40 or 8:30, or {NOT_A_NUMBER} for anything else"
        )


def listed_lines(rows: Sequence[Label]) -> str:
    more = f" and {len(rows) - _LISTED:,} more" if len(rows) > _LISTED else ""
    return f"line{'s' * (len(rows) > 1)} {', '.join(str(r.line) for r in rows[:_LISTED])}{more}"


def rewriting_notes(rows: Sequence[Label]) -> list[str]:
    """A correction may look just like a spreadsheet's doing, so that is never undone in silence."""
    if not (undone := [row for row in rows if row.rewritten]):
        return []
    return [
        f"{listed_lines(undone)}: {TYPED} is used in place of a label that a spreadsheet may have "
        f"made of it, as {undone[0].text} for {undone[0].rewritten}; if the label is your "
        f"correction, clear {TYPED}"
    ]


def _find_header(lines: Iterator[str]) -> Header | None:
    for number, line in enumerate(islice(lines, MOST_TITLE_LINES + 1), 1):
        if {"path", "label"} <= set(names := names_in(line)):
            return Header(number, separator_of(line), names)
    return None


def _whole_number(row: dict[str, str], column: str) -> int | None:
    """pandas writes 2.0 in a column that has gaps."""
    found = re.fullmatch(r"([0-9]{1,8})([.,]0+)?", text := row.get(column, ""))
    if text and not found:
        raise Error(f"the {column} is '{text[:30]}'; write a whole number")
    return int(found[1]) if found else None


def _label(line: int, names: list[str], cells: list[str]) -> Label:
    if any(cells[len(names) :]):
        raise Error("has more cells than the header; put quotes around a cell that holds commas")
    row = dict(zip(names, cells, strict=False))
    if not row.get("path"):
        raise Error("has no path; add one, or delete the line")
    page, rotate = _whole_number(row, "page"), _whole_number(row, "rotate") or 0
    if page == 0:
        raise Error("pages count from 1")
    if rotate not in TURNS:
        raise Error(f"rotate is {rotate}; write 90, 180 or 270")
    box = TypedBox.parse(row["box"]) if row.get("box") else None
    # A spreadsheet's mark for text is no part of the label.
    cell = row.get("label", BLANK).removeprefix("'")
    text, path = as_typed(cell, row.get(TYPED, "")), row["path"].replace("\\", "/")
    picture, says_rotate = row.get("picture", ""), bool(row.get("rotate"))
    picture = picture if picture.startswith("sha256:") else ""  # a column of the user's own
    return Label(line, path, text, page, rotate, box, picture, says_rotate, cell * (cell != text))


def parse_labels(file: IO[bytes], with_rows: bool = True) -> tuple[Header, list[Label]] | None:
    """None if it has no header with `path` and `label`, and so is no labels file."""
    labels = []
    with (
        io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", newline="") as text,
        parsing("labels file", "save it again as CSV"),
    ):
        if not (header := _find_header(lines := text_lines(text))):
            return None
        header_line, separator, names = header
        if repeated := [name for name in _COLUMNS if names.count(name) > 1]:
            raise Error(f"has two columns named {repeated[0]}; rename one")
        rows = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        for row in rows if with_rows else ():
            cells, line = [cell.strip() for cell in row], header_line + rows.line_num
            if not any(cells) or [cell.lower() for cell in cells] == names:  # as joined files have
                continue
            try:
                labels.append(_label(line, names, cells))
            except Error as error:
                raise Error(f"line {line}: {error.reason}") from None
            if len(labels) > MAX_ROWS:
                raise Error(f"has more than {MAX_ROWS:,} rows, which is the limit; split it")
    return header, labels


def read_labels(file: IO[bytes]) -> list[Label] | None:
    if not (found := parse_labels(file)):
        return None
    if not found[1]:
        raise Error("has no rows below its header; add a line for each image")
    return found[1]


def _level_of_digits(numbered: list[list[str]]) -> int | None:
    """Of several numbered folders above each image, such as a digit's and a writer's, the one
    that can only be the digit's."""
    levels = [set(names) for names in zip(*numbered, strict=True)]
    complete = [index for index, names in enumerate(levels) if names == _DIGITS]
    possible = [index for index, names in enumerate(levels) if names & _DIGITS]
    return next((found[0] for found in (complete, possible) if len(found) == 1), None)


def labels_from_folders(paths: Sequence[Sequence[str]]) -> tuple[list[str | None], list[str]]:
    """The label of each file, given as the parts of its path, and what had to be worked out."""
    labels: list[str | None] = [None] * len(paths)
    by_depth: dict[int, dict[int, list[str]]] = defaultdict(dict)
    for index, (*folders, _) in enumerate(paths):
        numbered = [folder for folder in folders if folder.isdecimal()]
        if any(folder.lower() == "other" for folder in folders):
            labels[index] = NOT_A_NUMBER
        elif numbered:
            by_depth[len(numbered)][index] = numbered
    notes = []
    for group in by_depth.values():
        level = _level_of_digits(list(group.values()))
        doubtful = next((i for i, names in group.items() if len(_DIGITS & set(names)) > 1), None)
        example = "/".join(paths[doubtful or min(group)])
        if level is None and doubtful is not None:
            raise Error(
                f"more than one folder of {example} could be its digit; rename the others, as "
                f"writer1, or list the images in a {LABELS_FILE}"
            )
        for index, names in group.items():
            candidates = names if level is None else [names[level]]
            labels[index] = next((name for name in candidates if name in _DIGITS), None)
        if doubtful is not None:
            notes.append(f"{example} is taken as a {labels[doubtful]}, and the others likewise")
    return labels, notes
