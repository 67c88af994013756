"""The steps of `table`: each cell of each grid is a region."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from lstmcli import reasons
from lstmcli.errors import Error
from lstmcli.inputs.checks import Rule
from lstmcli.inputs.pages import PageNumbers
from lstmcli.layout.regions import Crop
from lstmcli.layout.rules.finding import layout_of_writing, ruled_layout
from lstmcli.layout.tables import TableLayout, cut_tables
from lstmcli.page.picture import Picture
from lstmcli.page.preview import photo_of
from lstmcli.pipeline import Reader, read_layout
from lstmcli.readers.attempts import holds_the_writing, most_legible
from lstmcli.readers.numbers import NumberSettings
from lstmcli.readers.upright import is_plainly_upright, turn_needed
from lstmcli.recognise.cells import transcribe_cells
from lstmcli.recognise.transcript import Writing
from lstmcli.results import Cell, PageResult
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
    area = 3_000_000

    def find_layout(self, picture: Picture) -> TableLayout:
        return replace(ruled_layout(picture, self.ink), wanted=self.columns)

    def cut(self, picture: Picture, layout: TableLayout) -> Iterator[list[Crop]]:
        return cut_tables(picture, layout, self.keeps_pictures)

    def recognise(self, crops: list[Crop]) -> list[Writing]:
        return transcribe_cells(self.model, crops)

    def judge(self, layout: TableLayout, transcripts: list[Writing]) -> PageResult[Cell]:
        return judge_tables(layout, transcripts, self.context)

    def rejudge(self, result: PageResult[Cell]) -> PageResult[Cell]:
        return checked_tables(result, self.checks, self.context.threshold)

    def read_picture(self, picture: Picture) -> PageResult[Cell]:
        """Most pages are upright and ruled, so that is tried first. If its whole result is poor,
        the page is turned, or is laid out by its lines of writing."""
        results, widths = [], []
        for layout in self._layouts(picture):
            result = read_layout(self, picture, layout)
            if self.may_turn and layout.grids and not is_plainly_upright(result):  # noqa: SIM102
                if degrees := turn_needed(self.model, picture, layout):
                    picture.turn(degrees)
                    result = replace(self, may_turn=False).read_picture(picture)
                    return replace(result, notes=(reasons.TURNED(degrees), *result.notes))
            results.append(result)
            widths += [grid.shape[1] for grid in layout.grids]
            if layout.grids and holds_the_writing(layout, result):
                break
        result = self.rejudge(most_legible(results))
        if widths and not result.tables:
            count = max(widths)
            raise Error(f"its table has {count} column{'s' * (count > 1)}, and none of --columns")
        return replace(result, photo=photo_of(picture)) if self.keeps_photo else result

    def _layouts(self, picture: Picture) -> Iterator[TableLayout]:
        yield self.find_layout(picture)
        yield replace(layout_of_writing(picture, self.ink), wanted=self.columns)
