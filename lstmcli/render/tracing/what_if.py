"""A changed run beside the plain one."""

import numpy as np
from rich.text import Text

from lstmcli.render.blocks import Block, beside, column, number, numbers, page, prose, width_of
from lstmcli.render.tracing.dense import largest_outputs, output_column
from lstmcli.render.tracing.heading import heading
from lstmcli.render.tracing.line import text_chances
from lstmcli.render.tracing.table import (
    grouped,
    guess_cells,
    guess_title,
    left_sides,
    meanings,
    notes,
    spread,
    unit_columns,
    with_gaps,
)
from lstmcli.tracing.trace import Trace, output_names


def _side(title: str, trace: Trace, unit: int, names: list[str], decimals: int) -> Block:
    columns = unit_columns(trace, unit, names, decimals)
    if trace.guesses is not None:
        columns.append(column(next(filter(None, guess_title(trace))), guess_cells(trace)))
    return grouped(title, columns)


def _outputs(plain: Trace, changed: Trace, width: int) -> list[Text]:
    if plain.model.gives == "ctc":
        before, after = text_chances(plain), text_chances(changed)
        return prose(f"Plain, it reads {before}.", width) + prose(f"Changed, {after}.", width)
    old, new = plain.last_scores, changed.last_scores
    rows = beside(
        output_column(plain),
        *(numbers(head, each, 4, 2) for head, each in [("plain", old), ("changed", new)]),
        numbers("difference", new - old, 4, 2),
    )
    what = "Scores" if plain.model.reads_digits else "Outputs"
    lines = [Text(what + " at the last step" * plain.answers_every_step, "bold")]
    lines += largest_outputs(rows, np.maximum(old, new))
    if plain.model.gives == "classes":
        was, now = (output_names(plain.model)[each.argmax()] for each in (old, new))
        answer = f"stays {was}" if was == now else f"changes from {was} to {now}"
        lines.append(Text(f"The answer {answer}.", "bold"))
    return lines


def side_by_side(plain: Trace, changed: Trace, name: str, unit: int | None, width: int) -> Text:
    layer, note = plain.recurrent, ""
    if unit is None:
        unit = int(np.abs(changed.values["h"] - plain.values["h"]).max(axis=0).argmax())
        note = ", whose h changes most; --unit picks another" * (layer.units > 1)
    names = [n for n in layer.MEANINGS if n in changed.change.held_gates or n in layer.STATES]
    runs = ("plain", plain), ("changed", changed)
    sides = [[_side(*run, unit, names, decimals) for run in runs] for decimals in (4, 3, 2)]
    layouts = [(left, [left.block, *both]) for left in left_sides(changed) for both in sides]
    left, blocks = next((each for each in layouts if width_of(*each[1]) <= width), layouts[-1])
    moved = number(float(np.abs(changed.final_h - plain.final_h).max()), 4)
    return page(
        heading(changed, name, width),
        prose(f"Unit {unit}{note}", width) + with_gaps(changed, spread(blocks, width)),
        meanings(changed, names, width) + notes(changed, left, width),
        _outputs(plain, changed, width) + prose(f"The final h moves by at most {moved}.", width),
    )
