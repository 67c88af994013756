"""The table of `trace`: a line for each step, with its input, gates, states and guess."""

import numpy as np
from rich.text import Text

from lstmcli.activations import Floats
from lstmcli.model import OTHER, SIDE
from lstmcli.render import glyphs
from lstmcli.render.blocks import Block, beside, column, number, numbers, prose, width_of
from lstmcli.tracing import MEANINGS, Trace, span_of

_FEW_UNITS = 4
_FEW_INPUTS = 6
_MOST_STEPS = 60
_END_STEPS = 15


def shown_steps(count: int) -> set[int]:
    steps = range(1, count + 1)
    return set(steps) if count <= _MOST_STEPS else {*steps[:_END_STEPS], *steps[-_END_STEPS:]}


def _titled(title: str, block: Block, rule: str = " ") -> Block:
    width = width_of(block) - 1
    return column(f" {title} ".center(width, rule) if rule != " " else title, block, gap=0)


def _drawn_input(inputs: Floats, width: int, ascii_only: bool) -> Block:
    low, high = span_of(inputs)
    if width >= inputs.shape[1]:
        cells = inputs.repeat(width // inputs.shape[1], axis=1)
    else:
        parts = np.array_split(inputs.astype(float), width, axis=1)
        cells = np.stack([part.mean(axis=1) for part in parts], axis=1)
    edge = Text("|" if ascii_only else "│", "dim")
    rows = [
        glyphs.heat(row, high, ascii_only) if low else glyphs.shades(row / high, ascii_only)
        for row in cells
    ]
    framed = [Text.assemble(edge, row, edge) for row in rows]
    return column("input".center(framed[0].cell_len), framed, gap=0)


def _left_sides(trace: Trace, ascii_only: bool) -> list[Block]:
    """The step and its input, in each way that they can be shown, the best first."""
    features = trace.inputs.shape[1]
    # Twice as wide makes an image square, since a character is twice as tall as it is wide.
    widths = [2 * SIDE, SIDE, SIDE // 2] if features >= SIDE else [2 * features, features]
    sides = [_drawn_input(trace.inputs, width, ascii_only) for width in widths]
    if features <= _FEW_INPUTS:
        columns = (column("", (f"{value:.6g}" for value in x)) for x in trace.inputs.T.tolist())
        rows = beside(*columns)[1:]
        sides = [column("input", rows), sides[-1]]
    return [_titled("", beside(column("step", map(str, trace.steps), 0), side)) for side in sides]


def _guesses(trace: Trace) -> Block:
    best = trace.guesses.argmax(axis=1)
    values = [number(value, 2) for value in trace.guesses.max(axis=1).tolist()]
    if trace.model.outputs == 1:
        return _titled("output", column("so far", values))
    cells = [
        Text(f"{'-' if trace.model.reads_digits and n >= OTHER else n} {value}", style)
        for n, value, style in zip(
            best, values, np.where(best == best[-1], "bold", "dim").tolist(), strict=True
        )
    ]
    return _titled("guess" if trace.model.reads_digits else "output", column("so far", cells))


def _guess_note(trace: Trace) -> str:
    model = trace.model
    if model.reads_digits:
        other = " (- is not a digit)" if model.outputs > OTHER else ""
        return (
            f"Guess so far: what the output layer would answer if the input ended there{other}. "
            "It is not the model's belief: only the last step is ever read out."
        )
    what = "the output" if model.outputs == 1 else "the index and value of the largest output"
    return f"Output so far: {what}, if the input ended there. Only the last step is read out."


def _with_gap(trace: Trace, table: Block) -> list[Text]:
    """Say where steps were left out."""
    lines = table[:2]
    for before, step, line in zip([0, *trace.steps], trace.steps, table[2:], strict=False):
        if step > before + 1:
            gap = f"... steps {before + 1:,} to {step - 1:,} left out; --format csv has them all"
            lines.append(Text(gap, "dim"))
        lines.append(line)
    return lines


def _unit_numbers(trace: Trace, unit: int, decimals: int, ascii_only: bool) -> Block:
    columns = (numbers(name, getattr(trace.values, name)[:, unit], decimals) for name in MEANINGS)
    return _titled(f"unit {unit}", beside(*columns), "-" if ascii_only else "─")


def _number_tables(trace: Trace, units: list[int], width: int, ascii_only: bool) -> list[Text]:
    """As few tables as fit, and then the best input and the most decimals that they allow."""
    guesses = _guesses(trace)
    groups = [[_unit_numbers(trace, n, places, ascii_only) for n in units] for places in (4, 3, 2)]
    *lefts, smallest = _left_sides(trace, ascii_only)
    layouts = [
        [beside(left, *blocks[n : n + count], guesses) for n in range(0, len(units), count)]
        for choices in (lefts, [smallest])
        for count in range(len(units), 0, -1)
        for left in choices
        for blocks in groups
    ]
    fitting = (tables for tables in layouts if max(map(width_of, tables)) <= width)
    lines = [
        line for table in next(fitting, layouts[-1]) for line in (*_with_gap(trace, table), Text())
    ]
    return lines + prose(", ".join(map(" ".join, MEANINGS.items())), width)


def _heat_table(trace: Trace, width: int, ascii_only: bool) -> list[Text]:
    guesses, lefts = _guesses(trace), _left_sides(trace, ascii_only)
    room = [(width - width_of(left, guesses)) // len(MEANINGS) - 1 for left in lefts]
    # The large picture has to leave room for more units than the others do.
    choice = next((n for n, count in enumerate(room) if count >= (4 if n else 8)), -1)
    units = trace.ranked_units()[: max(1, room[choice])]
    strips, scales = [], dict[tuple[float, float], list[str]]()
    for name, meaning in MEANINGS.items():
        low, high = trace.span(name, units)
        values = getattr(trace.values, name)[:, units]
        rows = [glyphs.heat(row, high, ascii_only, signed=low < 0) for row in values]
        strips.append(_titled("", column(name.center(len(units)), rows)))
        scales.setdefault((low, high), []).append(f"{name} {meaning}")
    lines = [*_with_gap(trace, beside(lefts[choice], *strips, guesses)), Text()]
    for (low, high), names in scales.items():
        key = glyphs.heat_key(ascii_only, signed=low < 0)
        lines.append(Text.assemble(f"{low:3.3g} ", key, f" {high:<3.3g} ", ", ".join(names)))
    return lines + prose(
        f"Each strip has units {', '.join(map(str, units))}: the top {len(units)} of "
        f"{trace.values.h.shape[1]} {trace.ranking}. For one unit's numbers, add --unit {units[0]}.",
        width,
    )


def table(trace: Trace, unit: int | None, width: int, ascii_only: bool) -> list[Text]:
    count = trace.model.lstms[trace.layer].units
    if unit is None and count > _FEW_UNITS:
        lines = _heat_table(trace, width, ascii_only)
    else:
        units = list(range(count)) if unit is None else [unit]
        lines = _number_tables(trace, units, width, ascii_only)
    return lines + prose(_guess_note(trace), width)
