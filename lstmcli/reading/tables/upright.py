"""Which way up a page is, by how well a sample of its cells reads each way."""

from collections.abc import Callable, Sequence

from lstmcli.imaging.tables.cutouts import Cutout
from lstmcli.network.model import Model
from lstmcli.reading.tables.cell_lines import transcribe_cells
from lstmcli.reading.transcript import is_number

SAMPLE = 48  # written cells
_STEP = 12  # of them are read at a time, until the way is plain
# How strongly a digit says that it is upright. The others look like digits upside down too, and a
# tick on its side is like a 7.
_TELLING = {"3": 1.0, "4": 1.0, "7": 0.6, "2": 0.4, "5": 0.4}
_ANY_NUMBER, _MOST_FOR_A_CELL = 0.2, 2.0
_PLAINLY_UPRIGHT = 0.4  # for each cell that was read, which no page reaches when it is turned
_PLAIN_LEAD = (2.0, 3.0)  # times the next best way's score, and this much more
_LEAST_LEAD = (1.3, 0.8)  # over the page as it is, to turn it at all


def _legibility(model: Model, cutouts: Sequence[Cutout]) -> float:
    total = 0.0
    for main, *_ in filter(None, transcribe_cells(model, cutouts, looks_again=False)):
        text, chance = max(main.numbers.items(), key=lambda pair: pair[1])
        if is_number(text):
            evidence = _ANY_NUMBER + sum(_TELLING.get(digit, 0) for digit in text)
            total += chance**2 * min(evidence, _MOST_FOR_A_CELL)
    return total


def _leads(score: float, other: float, lead: tuple[float, float]) -> bool:
    return score > max(lead[0] * other, other + lead[1])


def _scattered(cutouts: Sequence[Cutout]) -> list[Cutout]:
    """In steps of the golden ratio, so that the first few do not keep to one column."""
    return [cutouts[n] for n in sorted(range(len(cutouts)), key=lambda n: n * 0.618034 % 1)]


def turn_needed(
    model: Model, written: Sequence[Cutout], sideways: Callable[[], Sequence[Cutout]] | None = None
) -> int:
    """Degrees clockwise. Where no rules divide the cells, `sideways` gives those that the page
    has if its lines of writing run up or down."""
    level, standing = _scattered(written), None
    scores = dict.fromkeys((0, 180, 90, 270), 0.0)
    for start in range(0, SAMPLE, _STEP):
        step = slice(start, start + _STEP)
        scores[0] += _legibility(model, level[step])
        if scores[0] >= _PLAINLY_UPRIGHT * (start + _STEP):
            return 0
        if standing is None:
            standing = _scattered(sideways()) if sideways else level
        for degrees, cells in ((180, level), (90, standing), (270, standing)):
            scores[degrees] += _legibility(model, [each.turned(degrees) for each in cells[step]])
        *_, second, first = sorted(scores.values())
        if _leads(first, second, _PLAIN_LEAD):
            break
    best = max(scores, key=scores.__getitem__)
    return best if _leads(scores[best], scores[0], _LEAST_LEAD) else 0
