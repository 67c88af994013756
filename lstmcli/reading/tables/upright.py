"""Which way up a page is, by how well a sample of its cells reads each way."""

from collections.abc import Sequence

from lstmcli.imaging.tables.cutouts import Cutout
from lstmcli.network.model import Model
from lstmcli.reading.tables.cell_lines import transcribe_cells
from lstmcli.reading.tables.cells import Cell
from lstmcli.reading.transcript import is_number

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


def is_plainly_upright(written: Sequence[Cell]) -> bool:
    total = sum(_evidence(cell.text or "", cell.confidence or 0) for cell in written)
    return total >= _PLAINLY_UPRIGHT * max(len(written), _STEP)


def _legibility(model: Model, cutouts: Sequence[Cutout], degrees: int) -> float:
    cells = transcribe_cells(model, [each.turned(degrees) for each in cutouts], looks_again=False)
    return sum(_evidence(*lines[0].numbers.most_common(1)[0]) for lines in cells if lines)


def _leads(score: float, other: float, lead: tuple[float, float]) -> bool:
    return score > max(lead[0] * other, other + lead[1])


def _scattered(cutouts: Sequence[Cutout]) -> list[Cutout]:
    """In steps of the golden ratio, so that the first few do not keep to one column."""
    return [cutouts[n] for n in sorted(range(len(cutouts)), key=lambda n: n * 0.618034 % 1)]


def turn_needed(model: Model, written: Sequence[Cutout], sideways: Sequence[Cutout]) -> int:
    """Degrees clockwise. `sideways` are the cells that the page has if its lines of writing run up
    or down, which are the same ones if it has rules."""
    level, standing = _scattered(written), _scattered(sideways)
    scores = dict.fromkeys((0, 180, 90, 270), 0.0)
    for start in range(0, _SAMPLE, _STEP):
        for degrees in scores:
            cutouts = standing if degrees % 180 else level
            scores[degrees] += _legibility(model, cutouts[start : start + _STEP], degrees)
        *_, second, first = sorted(scores.values())
        if _leads(first, second, _PLAIN_LEAD):
            break
    best = max(scores, key=scores.__getitem__)
    return best if _leads(scores[best], scores[0], _LEAST_LEAD) else 0
