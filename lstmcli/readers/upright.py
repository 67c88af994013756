"""Which way up a page is, by how well a sample of its cells reads each way."""

from collections.abc import Sequence
from itertools import islice

from lstmcli.layout.cutouts import Cutout, cut_cells
from lstmcli.layout.regions import Region
from lstmcli.layout.rules.finding import layout_of_writing
from lstmcli.layout.tables import TableLayout, crop_of
from lstmcli.network.model import Model
from lstmcli.notation import is_number
from lstmcli.page.picture import Picture
from lstmcli.recognise.cells import transcribe_cells
from lstmcli.results import Cell, PageResult

_ENOUGH = 250  # written cells to choose from: several whole columns, even of a sideways class list
_SAMPLE = 48  # written cells
_STEP = 12  # of them are read at a time, until the way is plain
# How strongly a digit says that it is upright. The others look like digits upside down too, and a
# tick on its side is like a 7.
_TELLING = {"3": 1.0, "4": 1.0, "7": 0.6, "2": 0.4, "5": 0.4}
_ANY_NUMBER, _MOST_FOR_A_CELL = 0.2, 2.0
_PLAINLY_UPRIGHT = 0.4  # for each cell that was read, which no page reaches when it is turned
_PLAIN_LEAD = (2.0, 3.0)  # times the next best way's score, and this much more
_LEAST_LEAD = (1.3, 0.8)  # over the page as it is, to turn it at all


def _evidence(text: str, chance: float) -> float:
    telling = _ANY_NUMBER + sum(_TELLING.get(digit, 0) for digit in text)
    return chance**2 * min(telling, _MOST_FOR_A_CELL) if is_number(text) else 0


def is_plainly_upright(result: PageResult[Cell]) -> bool:
    written = [cell for cell in result.readings if cell.table == 1 and cell.status != "blank"]
    total = sum(_evidence(cell.text or "", cell.confidence or 0) for cell in written)
    return total >= _PLAINLY_UPRIGHT * max(len(written), _STEP)


def _legibility(model: Model, cutouts: Sequence[Cutout], region: Region, degrees: int) -> float:
    crops = [crop_of(each.turned(degrees), region) for each in cutouts]
    cells = transcribe_cells(model, crops, looks_again=False)
    return sum(_evidence(*cell.lines[0].numbers.most_common(1)[0]) for cell in cells if cell.lines)


def _leads(score: float, other: float, lead: tuple[float, float]) -> bool:
    return score > max(lead[0] * other, other + lead[1])


def _sample(picture: Picture, layout: TableLayout) -> list[Cutout]:
    """Written cells, in steps of the golden ratio so that the first few span the columns."""
    bands = (b for g in layout.grids for b in cut_cells(picture, g, layout.ink, range(g.shape[1])))
    cutouts = list(islice((cutout for band in bands for cutout in band if cutout.photo), _ENOUGH))
    return [cutouts[n] for n in sorted(range(len(cutouts)), key=lambda n: n * 0.618034 % 1)]


def turn_needed(model: Model, picture: Picture, layout: TableLayout) -> int:
    """Degrees clockwise. A page with no rules has other cells if its lines run up or down."""
    level = standing = _sample(picture, layout)
    if not layout.grids[0].is_ruled:
        across = layout_of_writing(picture, layout.ink, is_sideways=True)
        standing = _sample(picture, across) if across.grids else level
    scores = dict.fromkeys((0, 180, 90, 270), 0.0)
    for start in range(0, _SAMPLE, _STEP):
        for degrees in scores:
            cutouts = (standing if degrees % 180 else level)[start : start + _STEP]
            scores[degrees] += _legibility(model, cutouts, Region.whole(picture), degrees)
        *_, second, first = sorted(scores.values())
        if _leads(first, second, _PLAIN_LEAD):
            break
    best = max(scores, key=scores.__getitem__)
    return best if _leads(scores[best], scores[0], _LEAST_LEAD) else 0
