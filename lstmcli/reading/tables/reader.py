"""Reading a page of tables: find the grids, turn the page upright, and read every cell."""

import itertools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from PIL import Image

from lstmcli.errors import Error
from lstmcli.imaging.tables.cutouts import Cutout, cut_cells
from lstmcli.imaging.tables.grids import find_grids
from lstmcli.imaging.tables.mesh import Grid, Span, bounds, view_around
from lstmcli.imaging.tables.unruled import grid_of_writing
from lstmcli.inputs.boxes import Box
from lstmcli.inputs.pages import PageNumbers
from lstmcli.inputs.pictures import Picture
from lstmcli.network.model import Model
from lstmcli.reading.result import check_settings
from lstmcli.reading.tables import layout
from lstmcli.reading.tables.cells import Cell
from lstmcli.reading.tables.entries import Entry, read_entries
from lstmcli.reading.tables.upright import is_plainly_upright, turn_needed

_PHOTO_AREA = 2_500_000  # pixels of the page that are kept for an overlay
_ENOUGH_TO_TURN = 250  # written cells: several whole columns, even of a sideways class list
_SMALL_TABLE, _FEW_DIGITS = 20, 3  # cells, and sure digits in them
_DARK_PAGE = 110  # of 255; on a darker page the lines may be light
_BLANK = "no table and no writing found; if there is some, crop closer to it"


class _Read(NamedTuple):
    grid: Grid
    entries: list[Entry]

    @property
    def sure_digits(self) -> int:
        return sum(len(each.cell.text or "") for each in self.entries if each.cell.status == "ok")

    @property
    def is_slight(self) -> bool:
        """As a logo would be, or a few letters that touch the lines of their paper."""
        return len(self.grid.quads) < _SMALL_TABLE and self.sure_digits < _FEW_DIGITS

    @property
    def is_written(self) -> bool:
        return any(entry.is_written for entry in self.entries)


class _NotUpright(Exception):
    def __init__(self, degrees: int) -> None:
        self.degrees = degrees  # clockwise, that would set it right


def parse_columns(text: str) -> PageNumbers:
    """From a list such as `2-8,10`, as pages are written."""
    try:
        return PageNumbers.parse(text)
    except Error:
        raise Error("give columns from 1, as numbers and rising ranges such as 2-8,10") from None


def turn_note(degrees: int) -> str:
    return f"the page was turned {degrees} degrees clockwise to be read"


def doubt_note(doubt: str) -> str:
    return f"the grid is in doubt, since {doubt}; check its rows and columns with --overlay"


@dataclass(frozen=True)
class TableReader:
    model: Model
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own
    pattern: re.Pattern[str] | None = None
    columns: PageNumbers | None = None  # None for all
    may_turn: bool = True
    keeps_pictures: bool = False  # of the cells that are not `ok`
    keeps_photo: bool = False

    result_type = Cell
    area = 3_000_000

    def __post_init__(self) -> None:
        check_settings(self.ink, self.min_confidence)
        self.model.check_reads_numbers()

    def _grids(self, picture: Picture) -> tuple[list[Grid], str]:
        """The ruled grids, and the ink that they are drawn in."""
        grids = find_grids(picture, self.ink == "light")
        if grids or self.ink != "auto":
            return grids, self.ink
        is_dark = picture.view(Box(0, 0, *picture.size), 1000).mean() < _DARK_PAGE
        return find_grids(picture, is_light=True) if is_dark else [], "light"

    def _columns(self, grid: Grid) -> list[int]:
        count = grid.shape[1]
        return [n - 1 for n in self.columns.among(count)] if self.columns else list(range(count))

    def _read(self, picture: Picture, grid: Grid, ink: str) -> _Read:
        columns, least = self._columns(grid), self.min_confidence
        bands = cut_cells(picture, grid, ink, columns) if columns else []
        least = self.model.min_confidence if least is None else least
        entries = read_entries(self.model, bands, least, self.pattern, self.keeps_pictures)
        return _Read(grid, entries)

    def _read_grids(
        self, picture: Picture, grids: list[Grid], ink: str, may_turn: bool
    ) -> list[_Read]:
        """Most pages are upright, so the first table is read before any other way is tried."""
        if not grids:
            return []
        first = self._read(picture, grids[0], ink)
        if may_turn and not is_plainly_upright([e.cell for e in first.entries if e.is_written]):
            written = _sample(picture, grids, ink)
            across = None if grids[0].is_ruled else grid_of_writing(picture, ink, is_sideways=True)
            sideways = _sample(picture, [across], ink) if across else written
            if degrees := turn_needed(self.model, written, sideways):
                raise _NotUpright(degrees)
        return [first, *(self._read(picture, grid, ink) for grid in grids[1:])]

    def _read_page(self, picture: Picture, may_turn: bool) -> list[_Read]:
        """The ruled tables or, if the writing is not in any, its lines."""
        grids, ink = self._grids(picture)
        ruled = self._read_grids(picture, grids, ink, may_turn)
        if any(each.is_written for each in ruled):
            if not self.columns:  # tiles, or a frame, are no table beside one that is filled in
                ruled = [each for each in ruled if each.is_written]
            if not (layout.is_misfit(ruled[0].entries) or all(each.is_slight for each in ruled)):
                return ruled
        elif ruled and self.columns:
            return ruled
        grid = grid_of_writing(picture, self.ink)
        lines = self._read_grids(picture, [grid] if grid else [], self.ink, may_turn)
        if not ruled:
            return lines
        return max(ruled, lines, key=lambda tables: sum(each.sure_digits for each in tables))

    def read_picture(self, picture: Picture) -> list[Cell]:
        try:
            tables, note = self._read_page(picture, self.may_turn), None
        except _NotUpright as turn:
            picture.turn(turn.degrees)
            tables, note = self._read_page(picture, False), turn_note(turn.degrees)
        if tables and not any(each.entries for each in tables):
            count = max(each.grid.shape[1] for each in tables)
            raise Error(f"its table has {count} column{'s' * (count > 1)}, and none of --columns")
        photo = _photo(picture) if self.keeps_photo else None
        cells = [
            cell
            for number, table in enumerate(tables, 1)
            for cell in self._cells(picture, table, number, photo)
        ]
        return [
            replace(
                cell,
                rotate=picture.rotate,
                photo=photo,
                reason="; ".join(filter(None, [cell.reason, note])) or None,
            )
            for cell in cells or [Cell(None, "blank", reason=_BLANK)]
        ]

    def _cells(
        self, picture: Picture, table: _Read, number: int, photo: Image.Image | None
    ) -> Iterator[Cell]:
        """One for every place in the wanted columns, row by row."""
        grid, doubt = table.grid, layout.doubt_about(*table)
        entries = layout.with_words_marked(table.entries)
        entry_at = {place: entry for entry in entries for place in entry.span.places()}
        for place in itertools.product(range(grid.shape[0]), self._columns(grid)):
            entry = entry_at.get(place)
            if entry and entry.span[:2] == place:
                cell, corners = entry.cell, grid.corners(entry.span)
            else:
                cell = Cell(None, "blank", reason="part of a merged cell, read at its first place")
                corners = grid.corners(Span(*place))
            if doubt and cell.status == "ok":
                cell = replace(cell, status="unsure", reason=doubt_note(doubt))
            if photo and entry and entry.span[:2] == place:
                outline = corners * photo.size / picture.size
                cell = replace(cell, outline=[(x, y) for x, y in outline.tolist()])
            yield replace(
                cell,
                table=number,
                row=place[0] + 1,
                column=place[1] + 1,
                box=list(bounds(corners, picture)),
                doubt=doubt,
                picture=None if cell.status == "ok" else cell.picture,
            )


def _sample(picture: Picture, grids: list[Grid], ink: str) -> list[Cutout]:
    """The first written cells, from every column."""
    bands = (band for grid in grids for band in cut_cells(picture, grid, ink, range(grid.shape[1])))
    written = (cutout for band in bands for cutout in band if cutout.photo)
    return list(itertools.islice(written, _ENOUGH_TO_TURN))


def _photo(picture: Picture) -> Image.Image:
    scale = math.sqrt(_PHOTO_AREA / math.prod(picture.size))
    return view_around(picture, np.array([(0, 0), picture.size]), scale)[0]
