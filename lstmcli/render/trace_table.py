"""The table of `trace`: a line for each step, with its input, gates, states and guess."""

from typing import NamedTuple

import numpy as np
from rich.text import Text

from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE
from lstmcli.render import glyphs
from lstmcli.render.blocks import Block, Sections, beside, column, number, numbers, prose, width_of
from lstmcli.tracing.recording import Trace, colour_range

_FEW_UNITS = 4
_FEW_INPUTS = 6
_MOST_STEPS = 60
_END_STEPS = 15


class _LeftSide(NamedTuple):
    """The columns of the step and its input."""

    block: Block
    is_drawn: bool  # in shades, which need a key, and not as numbers


def shown_steps(count: int) -> set[int]:
    steps = range(1, count + 1)
    return set(steps) if count <= _MOST_STEPS else {*steps[:_END_STEPS], *steps[-_END_STEPS:]}


def _titled(title: str, block: Block) -> Block:
    """The table has two lines of headings; this adds the upper one."""
    return column(title, block, gap=0)


def _grouped(title: str, columns: list[Block]) -> Block:
    rule = f" {title} ".center(width_of(*columns) - 1, "─")
    return column(f" {rule}", beside(*columns), gap=0)


def _drawn_input(inputs: Floats, width: int) -> Block:
    low, high = colour_range(inputs)
    if width >= inputs.shape[1]:
        cells = inputs.repeat(width // inputs.shape[1], axis=1)
    else:
        parts = np.array_split(inputs.astype(float), width, axis=1)
        cells = np.stack([part.mean(axis=1) for part in parts], axis=1)
    edge = Text("│", "dim")
    rows = [glyphs.heat(row, high) if low else glyphs.shades(row / high) for row in cells]
    framed = [Text.assemble(edge, row, edge) for row in rows]
    return _titled("", column(" input".center(width + 2), framed, gap=0))


def _left_sides(trace: Trace) -> list[_LeftSide]:
    """The step and its input, in each way that they can be shown, the best first."""
    features = trace.model.inputs
    # A character is twice as tall as it is wide, so two to a pixel make an image square.
    widths = [2 * SIDE, SIDE, SIDE // 2] if features >= SIDE else [2 * features, features]
    sides = [_LeftSide(_drawn_input(trace.inputs, width), True) for width in widths]
    if features <= _FEW_INPUTS:
        cells = ([f"{value:.6g}" for value in x] for x in trace.inputs.T.tolist())
        columns = [column(f"[{n}]", each) for n, each in enumerate(cells)]
        sides[0] = _LeftSide(_grouped("input", columns), False)
    steps = _titled("", column("step", map(str, trace.steps), gap=0))
    return [side._replace(block=beside(steps, side.block)) for side in sides]


def _guesses(trace: Trace) -> Block:
    best, names = trace.guesses.argmax(axis=1).tolist(), trace.output_names
    cells = []
    for n, value in zip(best, trace.guesses.max(axis=1).tolist(), strict=True):
        name = f"{names[n]} " if len(names) > 1 else ""
        cells.append(Text(name + number(value, 2), "" if n == best[-1] else "dim"))
    return _titled("guess" if trace.model.reads_digits else "output", column("so far", cells))


def _guess_note(trace: Trace) -> str:
    if trace.model.reads_digits:
        return (
            "Guess so far: what the output layer would answer if the input ended there. "
            "It is not the model's belief, since only the last step is ever read out."
        )
    what = "the output" if trace.model.outputs == 1 else "the largest output's index and value"
    return f"Output so far: {what}, had the input ended there."


def _with_gaps(trace: Trace, table: Block) -> list[Text]:
    lines = table[:2]
    for before, step, line in zip([0, *trace.steps], trace.steps, table[2:], strict=False):
        if step > before + 1:
            gap = f"... steps {before + 1:,} to {step - 1:,} left out; --format csv has them all"
            lines.append(Text(gap))
        lines.append(line)
    return lines


def _unit_numbers(trace: Trace, unit: int, decimals: int) -> Block:
    columns = [
        numbers(name, trace.values[name][:, unit], decimals) for name in trace.recurrent.MEANINGS
    ]
    return _grouped(f"unit {unit}", columns)


def _number_tables(trace: Trace, units: list[int], width: int) -> tuple[_LeftSide, Sections]:
    """As few tables as fit, and then the best input and the most decimals that they allow."""
    guesses, (*lefts, smallest) = _guesses(trace), _left_sides(trace)
    groups = [[_unit_numbers(trace, n, places) for n in units] for places in (4, 3, 2)]
    layouts = [
        (left, [(left.block, *blocks[n : n + count], guesses) for n in range(0, len(units), count)])
        for choices in (lefts, [smallest])
        for count in range(len(units), 0, -1)
        for left in choices
        for blocks in groups
    ]
    fitting = (each for each in layouts if all(width_of(*table) <= width for table in each[1]))
    left, layout = next(fitting, layouts[-1])
    tables = []
    for blocks in layout:
        spare = (width - width_of(*blocks)) // (len(blocks) - 1)
        tables.append(_with_gaps(trace, beside(*blocks, gap=min(2, spare))))
    return left, [
        *tables,
        prose("Gates: i input, f forget, o output. g candidate. States: c cell, h hidden.", width),
    ]


def _key(low: float, high: float, meaning: str) -> Text:
    key = Text.assemble(f"{low:2.3g} ", glyphs.heat_key(low < 0), f" {high:.3g}")
    return Text.assemble(key, " " * max(1, 14 - len(key)), meaning)


def _heat_table(trace: Trace, width: int) -> tuple[_LeftSide, Sections]:
    guesses, lefts = _guesses(trace), _left_sides(trace)
    room = [
        (width - width_of(left.block, guesses)) // len(trace.recurrent.MEANINGS) - 1
        for left in lefts
    ]
    # The largest picture is a luxury, so it has to leave room for more units than the others.
    choice = next((n for n, count in enumerate(room) if count >= (4 if n else 8)), -1)
    units = trace.ranked_units()[: max(1, room[choice])]
    strips = []
    scales: dict[tuple[float, float], list[str]] = {}
    for name, meaning in trace.recurrent.MEANINGS.items():
        low, high = trace.colour_range(name, units)
        values = trace.values[name][:, units]
        rows = [glyphs.heat(row, high, signed=low < 0) for row in values]
        strips.append(_titled("", column(name.center(len(units)), rows)))
        beyond = ", clipped to this range" if np.abs(values).max() > high else ""
        scales.setdefault((low, high), []).append(f"{name} {meaning}{beyond}")
    legend = [_key(*span, ", ".join(names)) for span, names in scales.items()]
    legend += prose(
        f"Each strip has units {', '.join(map(str, units))}: the top {len(units)} of "
        f"{trace.units}, {trace.ranking}. --unit gives the numbers.",
        width,
    )
    left = lefts[choice]
    return left, [_with_gaps(trace, beside(left.block, *strips, guesses)), legend]


def table(trace: Trace, unit: int | None, width: int) -> Sections:
    if unit is None and trace.units > _FEW_UNITS:
        left, (*tables, legend) = _heat_table(trace, width)
    else:
        units = list(range(trace.units)) if unit is None else [unit]
        left, (*tables, legend) = _number_tables(trace, units, width)
    low, high = colour_range(trace.inputs)
    if left.is_drawn and (low, high) != (0, 1):
        legend.insert(0, _key(low, high, "input"))
    return [*tables, legend + prose(_guess_note(trace), width)]
