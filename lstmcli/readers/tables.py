"""The steps of `table`: each cell of each grid is a region."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lstmcli import reasons
from lstmcli.errors import Error
from lstmcli.inputs.checks import Rule
from lstmcli.inputs.pages import PageNumbers
from lstmcli.layout.regions import Crop
from lstmcli.layout.table_finder.finding import find_grids, lines_outside
from lstmcli.layout.table_finder.looks import look_at_page
from lstmcli.layout.tables import TableLayout, cut_tables
from lstmcli.page.picture import Picture
from lstmcli.pipeline import Reader, read_layout
from lstmcli.readers.numbers import NumberSettings
from lstmcli.readers.strips import numbers_among
from lstmcli.readers.upright import set_upright
from lstmcli.recognise.cells import transcribe_cells
from lstmcli.recognise.transcript import Writing
from lstmcli.results.pages import PageResult
from lstmcli.results.tables import Cell, tables_of
from lstmcli.verdict.checks import checked_tables
from lstmcli.verdict.tables import judge_tables


def parse_columns(text: str) -> PageNumbers:
    """From a list such as `2-8,10`, as pages are written."""
    try:
        return PageNumbers.parse(text)
    except Error:
        raise Error("give columns from 1, as numbers and rising ranges such as 2-8,10") from None


@dataclass(frozen=True)
class TableReader(NumberSettings, Reader[TableLayout, Writing, Cell]):
    columns: PageNumbers | None = None  # None for all
    may_turn: bool = True
    checks: tuple[Rule, ...] = ()
    keeps_pictures: bool = False  # of the cells that are not `ok`
    keeps_photo: bool = False

    kind = Cell
    area = 1_000_000  # small writing has it decoded again, more finely

    def find_layout(self, picture: Picture) -> TableLayout:
        """It may turn the picture first."""
        page = look_at_page(picture)
        if self.may_turn:
            page = set_upright(self.model, picture, page)
        grids = find_grids(picture, page)
        outside = numbers_among(self.model, picture, lines_outside(page, grids))
        return TableLayout(grids, picture.size, self.ink, self.columns, outside)

    def cut(self, picture: Picture, layout: TableLayout) -> Iterator[list[Crop]]:
        return cut_tables(picture, layout, self.keeps_pictures)

    def recognise(self, crops: list[Crop]) -> list[Writing]:
        return transcribe_cells(self.model, crops)

    def judge(self, layout: TableLayout, transcripts: list[Writing]) -> PageResult[Cell]:
        return judge_tables(layout, transcripts, self.context)

    def rejudge(self, result: PageResult[Cell]) -> PageResult[Cell]:
        return checked_tables(result, self.checks, self.context.threshold)

    def read_picture(self, picture: Picture) -> PageResult[Cell]:
        before = picture.rotate
        layout = self.find_layout(picture)
        result = self.rejudge(read_layout(self, picture, layout))
        if layout.grids and not tables_of(result):
            count = max(grid.shape[1] for grid in layout.grids)
            raise Error(f"its table has {count} column{'s' * (count > 1)}, and none of --columns")
        if degrees := (picture.rotate - before) % 360:
            result = replace(result, notes=(reasons.TURNED(degrees), *result.notes))
        return result
