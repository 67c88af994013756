"""The layout of a page of tables, and a crop for each of its cells."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from PIL import ImageOps

from lstmcli import reasons
from lstmcli.inputs.pages import PageNumbers
from lstmcli.layout.cutouts import Cutout, cut_cells
from lstmcli.layout.grid import Grid
from lstmcli.layout.regions import Crop, Region, Span
from lstmcli.page.geometry import Box
from lstmcli.page.lines import LONGEST_LINE
from lstmcli.page.marks import find_lines
from lstmcli.page.picture import Picture, picture_of

_RIVAL = 0.5  # of the main line's height; a lower line is a note, or a stray stroke
_MOST_LINES = 3  # that are read in one cell
_FLAT = 6  # pixels of the ink map; a line that is lower is a dash, and holds no digit
_LEGIBLE_ROW = 44  # pixels; a PDF with a smaller `Grid.unit` is drawn more finely
_THUMBNAIL_SIZE = (640, 80)  # pixels, at most


@dataclass(frozen=True)
class TableLayout:
    grids: list[Grid]  # the largest first
    size: tuple[int, int]  # of the picture
    ink: str = "auto"  # what the tables are written in
    wanted: PageNumbers | None = None  # the columns to read; None for all
    outside: Sequence[Box] = ()  # numbers that are in no table

    def columns(self, table: int) -> list[int]:
        """Those to read, from 0."""
        count = self.grids[table].shape[1]
        return [n - 1 for n in self.wanted.among(count)] if self.wanted else list(range(count))

    def region(self, table: int, span: Span) -> Region:
        grid = self.grids[table]
        quad = grid.corners(span)
        doubts = tuple(grid.cell_doubts[each] for each in span.places() if each in grid.cell_doubts)
        return Region(Box.around(quad, self.size), quad, table, span, doubts)


def cut_tables(picture: Picture, layout: TableLayout, thumbnails: bool) -> Iterator[list[Crop]]:
    """A band of rows at a time."""
    if layout.grids:
        picture.draw_finer(_LEGIBLE_ROW / min(grid.unit for grid in layout.grids))
    for table, grid in enumerate(layout.grids):
        columns = layout.columns(table)
        for band in cut_cells(picture, grid, layout.ink, columns) if columns else []:
            yield [crop_of(each, layout.region(table, each.span), thumbnails) for each in band]


def crop_of(cutout: Cutout, region: Region, with_thumbnail: bool = False) -> Crop:
    if cutout.ink is None or cutout.photo is None:
        return Crop(region)
    lines = [
        line
        for line in find_lines(cutout.ink)
        if len(line.ink) >= _FLAT and line.box.width < LONGEST_LINE * line.box.height
    ]
    lines = [line for line in lines if line.height >= _RIVAL * lines[0].height][:_MOST_LINES]
    lines[:1] = map(cutout.with_its_signs, lines[:1])
    doubts = (reasons.ASTRIDE,) * cutout.is_astride + (reasons.STRAY_LINE,) * cutout.is_unmarked
    region = region._replace(doubts=doubts + region.doubts)
    return Crop(region, picture_of(cutout.photo), lines, _jpeg(cutout) if with_thumbnail else None)


def _jpeg(cutout: Cutout) -> bytes:
    assert cutout.photo
    small, saved = cutout.photo.crop(cutout.framed()), io.BytesIO()
    small.thumbnail(_THUMBNAIL_SIZE)
    # A photo's grey paper would be hard to read on a white sheet.
    ImageOps.autocontrast(small, (0, 5), preserve_tone=True).save(saved, "JPEG", quality=85)
    return saved.getvalue()
