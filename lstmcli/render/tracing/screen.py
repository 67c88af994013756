"""The screen of `trace --interactive`: the input beside one unit's cell, at one step."""

import itertools

import numpy as np
from rich.text import Text

from lstmcli.network.model import SIDE
from lstmcli.render import glyphs
from lstmcli.render.blocks import column, number, page, prose, width_of
from lstmcli.render.listing import framed
from lstmcli.render.tracing import cell
from lstmcli.render.tracing.heading import title
from lstmcli.render.tracing.line import around_step
from lstmcli.render.tracing.table import HEADING_LINES, guess_title, left_sides, number_tables
from lstmcli.tracing.trace import Trace, output_names

_ROOM_FOR_THE_TABLE = 78


def _picture(trace: Trace, step: int) -> list[Text]:
    """The whole digit, and under it the row that is being read."""
    lines = framed("the model's input", glyphs.picture(trace.item), SIDE)
    lines = [Text(" ") + line for line in lines]
    current = 1 + (step - 1) // 2
    lines[current] = Text.assemble((">", "bold"), lines[current][1:], ("<", "bold"))
    lines[current].stylize(f"bold {glyphs.POSITIVE}", 2, 2 + SIDE)
    row = framed(f"row {step}", [glyphs.shades(trace.item[step - 1])], SIDE)
    return lines + [Text(" ") + line for line in row]


def _steps(trace: Trace, unit: int, step: int, width: int, height: int) -> list[Text]:
    """As many lines of the printed table as fit, about the current one."""
    room = max(1, height - HEADING_LINES)
    first = max(0, min(step - 1 - room // 2, trace.step_count - room))
    near = trace.part(slice(first, first + room))
    if width >= _ROOM_FOR_THE_TABLE:
        _, [lines] = number_tables(near, [unit], width - 2)
    else:
        blocks = [side.block for side in left_sides(near)]
        lines = next((block for block in blocks if width_of(block) <= width - 2), blocks[-1])
    current = HEADING_LINES + step - 1 - first
    lines[current].stylize("bold")
    lines[current].stylize("reverse", 0, len("step"))
    return [Text(">" if n == current else " ") + line for n, line in enumerate(lines)]


def _guess(trace: Trace, step: int, height: int) -> list[Text]:
    """A bar for each output, or for the largest if there is no room for all."""
    if trace.guesses is None:
        heading, values = "The model's answer, after all the steps", trace.last_scores
    else:
        heading, values = " ".join(guess_title(trace)).strip().capitalize(), trace.guesses[step - 1]
    order = np.argsort(-values, kind="stable")[: max(1, height - 1)].tolist()
    shown = sorted(order) if len(order) == len(values) else order
    names, are_shares = output_names(trace.model), 0 <= values.min() <= values.max() <= 1
    labels = column("", (f"{names[n]} {number(float(values[n]), 3)}" for n in shown))[1:]
    lines = [Text(heading, "bold")]
    for n, label in zip(shown, labels, strict=True):
        bar = glyphs.bar(float(values[n]), cell.WIDTH - len(label) - 1) if are_shares else ""
        lines.append(Text(f"{label} {bar}", "bold green" if n == order[0] else ""))
    return lines


def screen(
    trace: Trace, name: str, unit: int, step: int, width: int, height: int, note: str = ""
) -> Text:
    """`trace` holds every step."""
    place = f"Step {step:,} of {trace.step_count:,}    Unit {unit} (0 to {trace.units - 1})"
    kind = f"{type(trace.recurrent).__name__} {trace.layer_name}"
    top = [Text(title(trace, name, with_layer=False)), Text(f"{place}    {kind}", "bold")]
    if trace.change:
        note = f"What if: {trace.change}"
    elif trace.is_backward and not note:
        note = "This layer starts from the end, so its previous step is the one after this."
    top += prose(note, width)[:1] or [Text()]
    room, left_width = height - len(top), width - cell.WIDTH - 1
    is_a_digit = trace.model.takes.kind == "digit" and trace.step_count == len(trace.item) == SIDE
    is_a_line = trace.model.gives == "ctc" and trace.item.ndim == 3
    is_a_line &= len(trace.scores) == trace.step_count
    if is_a_digit and left_width < _ROOM_FOR_THE_TABLE:
        left = _picture(trace, step)
    elif is_a_line and left_width < _ROOM_FOR_THE_TABLE:
        left = around_step(trace, step, left_width - 1)
    else:
        left = _steps(trace, unit, step, left_width, room)
    right = [*cell.diagram(trace, unit, step), Text()]
    right += _guess(trace, step, room - len(right))
    lines = []
    for input_side, cell_side in itertools.zip_longest(left, right, fillvalue=Text()):
        padded = input_side.copy()
        padded.truncate(max(1, min(left_width, max(map(len, left)) + 4)), pad=True)
        lines.append(Text.assemble(padded, " ", cell_side))
    return page(top + lines)
