"""The table of `trace`: a line for each step, with its input, gates, states and guess."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from rich.text import Text

from lstmcli.network.model import SIDE, Model
from lstmcli.render import glyphs
from lstmcli.render.blocks import Block, Sections, beside, column, number, numbers, prose, width_of
from lstmcli.tracing.ranking import rank_units
from lstmcli.tracing.trace import BLANK_NAME, Trace, is_decoder, output_names

HEADING_LINES = 2
_FEW_UNITS = 4
_FEW_INPUTS = 6
_MOST_STEPS = 60
_END_STEPS = 15


class LeftSide(NamedTuple):
    """The columns of the step and its input."""

    block: Block
    is_drawn: bool  # in shades, which need a key, and not as numbers


def shown_steps(model: Model, count: int) -> set[int]:
    steps = range(1, count + 1)
    if count <= _MOST_STEPS or model.takes.kind == "line":  # whose middle matters as much
        return set(steps)
    return {*steps[:_END_STEPS], *steps[-_END_STEPS:]}


def _titled(title: str, block: Block) -> Block:
    """The table has two lines of headings; this adds the upper one."""
    return column(title, block, gap=0)


def grouped(title: str, columns: list[Block]) -> Block:
    rule = f" {title} ".center(width_of(*columns) - 1, "─")
    return column(f" {rule}", beside(*columns), gap=0)


def _drawn_input(trace: Trace, title: str, width: int) -> Block:
    inputs, (low, high) = trace.inputs, trace.input_range
    if width >= inputs.shape[1]:
        cells = inputs.repeat(width // inputs.shape[1], axis=1)
    else:
        parts = np.array_split(inputs.astype(float), width, axis=1)
        cells = np.stack([part.mean(axis=1) for part in parts], axis=1)
    edge = Text("│", "dim")
    rows = [glyphs.heat(row, high) if low else glyphs.shades(row / high) for row in cells]
    framed = [Text.assemble(edge, row, edge) for row in rows]
    return _titled("", column(f" {title}".center(cells.shape[1] + 2), framed, gap=0))


def _input_title(trace: Trace) -> str:
    return "input" if trace.inputs_are_the_models else "x"


def left_sides(trace: Trace) -> list[LeftSide]:
    """The step and its input, in each way that they can be shown, the best first."""
    features, title = trace.inputs.shape[1], _input_title(trace)
    # A character is twice as tall as it is wide, so two to a pixel make an image square.
    widths = [2 * SIDE, SIDE, SIDE // 2] if features >= SIDE else [2 * features, features]
    if trace.model.takes.kind == "line":
        widths = [max(1, features // 2)]
    sides = [LeftSide(_drawn_input(trace, title, width), True) for width in widths]
    if features <= _FEW_INPUTS:
        digits = 6 if trace.inputs_are_the_models else 3
        cells = ([f"{value:.{digits}g}" for value in x] for x in trace.inputs.T.tolist())
        columns = [column(f"[{n}]", each) for n, each in enumerate(cells)]
        sides[0] = LeftSide(grouped(title, columns), False)
    steps = _titled("", column("step", map(str, trace.steps), gap=0))
    return [side._replace(block=beside(steps, side.block)) for side in sides]


def guess_title(trace: Trace) -> tuple[str, str]:
    if trace.answers_every_step:
        return "", "emits" if trace.model.gives == "ctc" else "output"
    return "guess" if trace.model.reads_digits else "output", "so far"


def guess_cells(trace: Trace) -> list[Text]:
    """Dimmed where they are not the final answer, or are CTC's blank. Empty if there are none."""
    if trace.guesses is None:
        return []
    names, cells = output_names(trace.model), []
    for row in trace.guesses:
        best = int(row.argmax())
        name = f"{names[best]} " if len(names) > 1 else ""
        if trace.answers_every_step:
            is_dim = names[best] == BLANK_NAME
        else:
            is_dim = best != trace.scores.argmax()
        cells.append(Text(name + number(float(row[best]), 2), "dim" if is_dim else ""))
    return cells


def _guesses(trace: Trace) -> list[Block]:
    upper, lower = guess_title(trace)
    cells = guess_cells(trace)
    return [_titled(upper, column(lower, cells))] if cells else []


def _guess_note(trace: Trace) -> str:
    what = "the output" if trace.model.outputs == 1 else "the largest output and its value"
    if trace.guesses is None:
        return ""
    if trace.model.gives == "ctc":
        return f"Emits: the likeliest label at that step and its score; {BLANK_NAME} is the blank."
    if trace.answers_every_step:
        return f"Output: {what} at that step."
    if trace.model.reads_digits:
        return (
            "Guess so far: what the output layer would answer if the input ended there. "
            "It is not the model's belief, since it answers only after the last step."
        )
    return f"Output so far: {what}, had the steps ended there."


def notes(trace: Trace, left: LeftSide, width: int) -> list[Text]:
    """What a reader must know of the table's first and last columns, and of its direction."""
    lines, (low, high) = [], trace.input_range
    if left.is_drawn and (low, high) != (0, 1):
        lines.append(_key(low, high, _input_title(trace)))
    if trace.model.takes.kind == "line":
        lines += prose("The line is turned clockwise, so its left end is at the top.", width)
    elif is_decoder(trace.model, trace.layer):
        lines += prose(
            f"The layers before this one make one vector of the input, and repeat it for "
            f"{trace.step_count:,} steps, so the table shows x, which is what they feed it.",
            width,
        )
    elif not trace.inputs_are_the_models:
        lines += prose(
            f"The layers before this one make {trace.step_count:,} steps of the input's "
            f"{len(trace.item):,} rows, so the table shows x, which is what they feed it.",
            width,
        )
    if trace.is_backward:
        lines += prose("This layer reads backward, so follow its values from the bottom up.", width)
    return lines + prose(_guess_note(trace), width)


def with_gaps(trace: Trace, table: Block) -> list[Text]:
    lines, rows = table[: -len(trace.steps)], table[-len(trace.steps) :]
    for before, step, line in zip(trace.steps[:1] + trace.steps, trace.steps, rows, strict=False):
        if step > before + 1:
            gap = f"... steps {before + 1:,} to {step - 1:,} left out; --format csv has them all"
            lines.append(Text(gap))
        lines.append(line)
    return lines


def unit_columns(trace: Trace, unit: int, names: Iterable[str], decimals: int) -> list[Block]:
    return [numbers(name, trace.values[name][:, unit], decimals) for name in names]


def spread(blocks: list[Block], width: int) -> Block:
    spare = (width - width_of(*blocks)) // (len(blocks) - 1)
    return beside(*blocks, gap=min(2, spare))


def number_tables(trace: Trace, units: list[int], width: int) -> tuple[LeftSide, Sections]:
    """As few tables as fit, and then the best input and the most decimals that they allow."""
    guesses, (*lefts, smallest) = _guesses(trace), left_sides(trace)
    names = trace.recurrent.MEANINGS
    groups = [
        [grouped(f"unit {n}", unit_columns(trace, n, names, places)) for n in units]
        for places in (4, 3, 2)
    ]
    layouts = [
        (
            left,
            [[left.block, *blocks[n : n + count], *guesses] for n in range(0, len(units), count)],
        )
        for choices in (lefts, [smallest])
        for count in range(len(units), 0, -1)
        for left in choices
        for blocks in groups
    ]
    fitting = (each for each in layouts if all(width_of(*table) <= width for table in each[1]))
    left, layout = next(fitting, layouts[-1])
    return left, [with_gaps(trace, spread(blocks, width)) for blocks in layout]


def meanings(trace: Trace, names: Iterable[str], width: int) -> list[Text]:
    return prose(", ".join(f"{n} {trace.recurrent.MEANINGS[n]}" for n in names) + ".", width)


def _key(low: float, high: float, meaning: str) -> Text:
    key = Text.assemble(f"{low:2.3g} ", glyphs.heat_key(low < 0), f" {high:.3g}")
    return Text.assemble(key, " " * max(1, 14 - len(key)), meaning)


def heat_keys(shown: Iterable[tuple[Trace, list[int]]]) -> list[Text]:
    """A line for each scale on which these units' gates and states are drawn."""
    scales: dict[tuple[float, float], dict[str, str]] = {}
    for trace, units in shown:
        for name, meaning in trace.recurrent.MEANINGS.items():
            low, high = trace.colour_range(name, units)
            names = scales.setdefault((low, high), {})
            names.setdefault(name, f"{name} {meaning}")
            if np.abs(trace.values[name][:, units]).max() > high:
                names[name] = f"{name} {meaning}, clipped to this range"
    return [_key(*span, ", ".join(names.values())) for span, names in scales.items()]


def _heat_table(trace: Trace, width: int) -> tuple[LeftSide, Sections]:
    guesses, lefts, names = _guesses(trace), left_sides(trace), trace.recurrent.MEANINGS
    room = [(width - width_of(left.block, *guesses)) // len(names) - 1 for left in lefts]
    # The largest picture is a luxury, so it has to leave room for more units than the others.
    choice = next((n for n, count in enumerate(room) if count >= (4 if n else 8)), -1)
    ranking, left = rank_units(trace), lefts[choice]
    units = ranking.units[: max(1, room[choice])]
    strips = []
    for name in names:
        low, high = trace.colour_range(name, units)
        rows = [glyphs.heat(row, high, signed=low < 0) for row in trace.values[name][:, units]]
        strips.append(_titled("", column(name.center(len(units)), rows)))
    places = len(str(max(units)))
    digits = zip(*(f"{unit:>{places}}" for unit in units), strict=True)
    labels = [
        Text(title.rjust(width_of(left.block)) + f" {''.join(row)}" * len(names), "dim")
        for title, row in zip(["unit", *[""] * (places - 1)], digits, strict=True)
    ]
    upper, *lines = beside(left.block, *strips, *guesses)
    labels[-1] = Text.assemble(labels[-1], upper[len(labels[-1]) :])
    legend = heat_keys([(trace, units)]) + prose(
        f"Each strip has units {', '.join(map(str, units))}, written downwards above it: the top "
        f"{len(units)} of {trace.units}, {ranking.method}. --unit gives the numbers.",
        width,
    )
    return left, [with_gaps(trace, labels + lines), legend]


def table(trace: Trace, unit: int | None, width: int) -> Sections:
    if unit is None and trace.units > _FEW_UNITS:
        left, (*tables, legend) = _heat_table(trace, width)
    else:
        units = list(range(trace.units)) if unit is None else [unit]
        left, tables = number_tables(trace, units, width)
        legend = meanings(trace, trace.recurrent.MEANINGS, width)
    return [*tables, legend + notes(trace, left, width)]
