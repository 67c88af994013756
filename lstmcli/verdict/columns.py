"""What the rest of a column says about one of its cells.

Among marks such as 21.5 and 17.5, a doubtful 23-5 is likelier 23.5. Only the form of a number is
weighed, never its digits, and no writing becomes likelier to be a number than it was."""

import functools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace

from lstmcli import reasons
from lstmcli.notation import as_shown, is_number, same_number
from lstmcli.quantities import quantity_of
from lstmcli.recognise.ctc import added, likeliest
from lstmcli.recognise.transcript import Transcript
from lstmcli.results.tables import Cell
from lstmcli.verdict.numbers import PLAINLY_SPELT, Context
from lstmcli.verdict.status import doubted

_UNSEEN = 0.15  # the weight of a form that no other cell has, beside 1 more for one that all have
_FEW = 4  # cells; a column of fewer than this has less than half of its say
_FEWEST_FOR_A_HABIT = 2  # cells
_MANY, _BEYOND_DOUBT = 20, 0.999  # numbers in a table, and a confidence
_NEARLY_ALL = 0.8  # of a column
_POINT, _SPECK = re.compile("[.,:]"), 0.25  # and its weight, where it is likelier a speck
_WHOLE, _DECIMALS = re.compile("[^0-9.,]*([0-9]+)[^0-9]*"), re.compile("[.,][0-9]{1,2}(?![0-9])")
_UNGROUPED = re.compile("[0-9]{5}")
_MARKS = re.compile("(?<=[0-9])[.,](?=[0-9]{3}(?![0-9]))")  # which may group thousands


@functools.lru_cache(maxsize=4096)
def _form(text: str) -> str:
    return re.sub("[0-9]", "0", same_number(text))


def _chances_of_forms(transcript: Transcript) -> dict[str, float]:
    return added((_form(text), p) for text, p in transcript.texts.items() if is_number(text))


def _weights(column: Counter[str], own: Mapping[str, float]) -> dict[str, float]:
    """For each thing that a cell may have, by how much of the rest of its column has it."""
    others = column.total() - sum(own.values()) + _FEW
    return {key: _UNSEEN + (column[key] - own[key]) / others for key in own}


def _reweighed(transcript: Transcript, weight: Callable[[str], float]) -> Transcript:
    """Its numbers keep their chance between them."""
    numbers = {t: chance * weight(t) for t, chance in transcript.texts.items() if is_number(t)}
    scale = sum(transcript.texts[text] for text in numbers) / (sum(numbers.values()) or 1)
    weighed = {text: chance * scale for text, chance in numbers.items()}
    return replace(transcript, texts=transcript.texts | weighed)


def weighed_by_form(column: list[Transcript]) -> list[Transcript]:
    forms, counts = [_chances_of_forms(each) for each in column], Counter[str]()
    for own in forms:
        counts.update(own)

    def weighed(transcript: Transcript, own: dict[str, float]) -> Transcript:
        weights = _weights(counts, own)
        return _reweighed(transcript, lambda text: weights[_form(text)])

    return list(map(weighed, column, forms))


def weighed_for_specks(table: list[Transcript]) -> list[Transcript]:
    """Where none of a table's many numbers plainly has a point, a doubtful one is likelier a
    speck. That can change a best guess, but is too weak to make the new one sure."""
    if sum(each.number_chance > 0.5 for each in table) < _MANY:
        return table
    if any(each.chance_of(_has_a_point) > PLAINLY_SPELT for each in table):
        return table
    return [
        _reweighed(each, lambda text: _SPECK if _has_a_point(text) else 1)
        if _has_a_point(likeliest(each.texts)[0])
        else each
        for each in table
    ]


def _has_a_point(text: str) -> bool:
    return is_number(text) and bool(_POINT.search(text))


def weighed_by_marks(column: list[Transcript]) -> list[Transcript]:
    """In blurred print a comma looks like a point, and before three digits that matters. Each
    number keeps its chance, and its spellings share it as the other cells suggest."""
    counts = [_marks_of(each) for each in column]
    total = sum(counts, Counter[str]())
    return [
        _respelt(transcript, _weights(total, own)) if own else transcript
        for transcript, own in zip(column, counts, strict=True)
    ]


def _respelt(transcript: Transcript, weights: dict[str, float]) -> Transcript:
    texts = {
        text: chance * math.prod(weights[mark] for mark in _MARKS.findall(text))
        for text, chance in transcript.texts.items()
    }
    now, before = replace(transcript, texts=texts).numbers, transcript.numbers
    scales = {number: before[number] / (now[number] or 1) for number in now}
    texts = {text: chance * scales[same_number(text)] for text, chance in texts.items()}
    return replace(transcript, texts=texts)


def _marks_of(transcript: Transcript) -> Counter[str]:
    marks = ((mark, p) for text, p in transcript.texts.items() for mark in _MARKS.findall(text))
    return Counter(added(marks))


def with_habits(context: Context, column: list[Transcript]) -> Context:
    """Adds the unit that most of the column has, its decimal mark, and how it groups thousands."""
    best = [likeliest(each.texts) for each in column if each.texts]
    numbers = [(as_shown(text), chance) for text, chance in best if is_number(text)]
    quantities = [quantity_of(text) for text, _ in numbers]
    unit, count = max(
        Counter(each.unit for each in quantities).items(),
        key=lambda pair: pair[1],
        default=(None, 0),
    )
    marks = {
        quantity.decimal
        for quantity, (_, chance) in zip(quantities, numbers, strict=True)
        if quantity.decimal and chance > PLAINLY_SPELT
    }
    spaced = [q.is_grouped for q, (text, _) in zip(quantities, numbers, strict=True) if " " in text]
    return replace(
        context,
        unit=unit if count >= max(_FEWEST_FOR_A_HABIT, len(numbers) / 2) else None,
        decimal=marks.pop() if len(marks) == 1 else None,
        groups_by_spaces=len(spaced) >= _FEWEST_FOR_A_HABIT
        and all(spaced)
        and not any(_UNGROUPED.search(text) for text, _ in numbers),
    )


def with_odd_marks_doubted(cells: list[Cell]) -> list[Cell]:
    """A point or a colon that only one of a table's many numbers has is often a speck."""
    marks = [set(re.findall(r"(?<=\d)[.:-](?=\d)", same_number(x.text or ""))) for x in cells]
    counts = Counter(mark for own in marks for mark in own)
    if sum(bool(cell.text) for cell in cells) < _MANY:
        return cells
    return [
        doubted(cell, reasons.ODD_MARK)
        if any(counts[mark] == 1 for mark in own) and (cell.confidence or 0) < _BEYOND_DOUBT
        else cell
        for cell, own in zip(cells, marks, strict=True)
    ]


def with_lost_points_doubted(cells: list[Cell]) -> list[Cell]:
    """Under 17.2 and 21.5, a 193 has likelier lost a faint point than not had one."""
    columns: defaultdict[int | None, list[str]] = defaultdict(list)
    for cell in cells:
        columns[cell.column] += [cell.text] if cell.text else []
    lengths = {column: _lengths_with_a_point(texts) for column, texts in columns.items()}

    def has_lost_one(cell: Cell) -> bool:
        whole = _WHOLE.fullmatch(cell.text or "")
        # The first row may be a heading, such as a year.
        is_open = cell.row != 1 and (cell.confidence or 0) < _BEYOND_DOUBT
        return bool(whole and is_open and len(whole[1]) in lengths[cell.column])

    return [doubted(cell, reasons.LOST_POINT) if has_lost_one(cell) else cell for cell in cells]


def _lengths_with_a_point(texts: list[str]) -> set[int]:
    """How many digits a column's numbers have, if nearly all of them have decimals."""
    lengths = [sum(map(str.isdigit, text)) for text in texts if _DECIMALS.search(text)]
    return set(lengths) if len(lengths) >= max(_FEW, _NEARLY_ALL * len(texts)) else set()
