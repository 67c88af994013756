"""The trace of a line of writing: its columns from left to right, and how CTC makes them text."""

import itertools
from collections.abc import Sequence

import numpy as np
from rich.text import Text

from lstmcli.recognise.ctc import collapse, likeliest_texts
from lstmcli.render import glyphs
from lstmcli.render.blocks import page, prose
from lstmcli.render.listing import framed
from lstmcli.render.tracing.heading import heading
from lstmcli.render.tracing.table import heat_keys
from lstmcli.text import printable
from lstmcli.tracing.ranking import rank_units
from lstmcli.tracing.trace import BLANK_NAME, Trace, output_names

_CELLS = 2  # characters for a step, whose 4 pixels then look as wide as they are
_MARGIN = 11
_LISTED_TEXTS = 3


def _labelled(label: str, cells: Text, style: str = "") -> Text:
    return Text.assemble((label.rjust(_MARGIN - 1), style), " ", cells)


def _picture(trace: Trace) -> list[str]:
    """Each half of a character covers 2×2 pixels."""
    image = trace.item.mean(axis=2).clip(0, 1)
    for axis, parts in (0, 16), (1, _CELLS * trace.step_count):
        pieces = np.array_split(image.repeat(2, axis), parts, axis)
        image = np.stack([piece.mean(axis) for piece in pieces], axis)
    return glyphs.picture(image)


def _strips(trace: Trace, unit: int) -> list[tuple[str, Text]]:
    strips = []
    for name in trace.recurrent.MEANINGS:
        low, high = trace.colour_range(name, [unit])
        values = trace.values[name][:, unit].repeat(_CELLS)
        strips.append((name, glyphs.heat(values, high, signed=low < 0)))
    return strips


def _emissions(trace: Trace) -> list[tuple[str, Text]]:
    names, labels = output_names(trace.model), Text()
    for best in trace.scores.argmax(axis=1).tolist():
        labels.append(names[best][:_CELLS].ljust(_CELLS), "bold green" if best else "dim")
    scores = trace.scores.max(axis=1).repeat(_CELLS)
    return [("emits", labels), ("its score", glyphs.heat(scores, 1, signed=False))]


def _panels(shown: list[tuple[Trace, list[int]]], width: int) -> list[list[Text]]:
    """The rows that have a place for each step, cut into as many panels as `width` needs."""
    first = shown[0][0]
    count = first.step_count
    panels = -(-count // max(1, (width - _MARGIN) // _CELLS))
    picture, emissions = _picture(first), _emissions(first)
    strips = [_strips(trace, unit) for trace, [unit] in shown]
    sections = []
    for steps in np.array_split(np.arange(count), panels):
        part = slice(_CELLS * int(steps[0]), _CELLS * (int(steps[-1]) + 1))
        ticks = "".join(str(n + 1).ljust(5 * _CELLS) for n in steps[: max(1, len(steps) - 1) : 5])
        lines = [_labelled("step", Text(ticks, "dim"), "dim")]
        lines += [_labelled("", Text(row[part])) for row in picture]
        for (trace, [unit]), rows in zip(shown, strips, strict=True):
            rule = f" {trace.layer_name}, unit {unit} ".center(_CELLS * len(steps) - 1, "─")
            lines.append(
                _labelled("", Text(f"<{rule}" if trace.is_backward else f"{rule}>", "dim"))
            )
            lines += [_labelled(name, cells[part]) for name, cells in rows]
        sections.append(lines + [_labelled(name, cells[part], "bold") for name, cells in emissions])
    return sections


def around_step(trace: Trace, step: int, width: int) -> list[Text]:
    """As much of the line as fits, upright, with the step marked and what each step emits."""
    count = min(trace.step_count, (width - 2) // _CELLS)
    first = max(0, min(step - 1 - count // 2, trace.step_count - count))
    part, at = slice(_CELLS * first, _CELLS * (first + count)), _CELLS * (step - 1 - first)
    rows = [Text(row[part]) for row in _picture(trace)]
    for row in rows:
        row.stylize(f"bold {glyphs.POSITIVE}", at, at + _CELLS)
    marker = Text(" " * (1 + at) + "^" * _CELLS, f"bold {glyphs.POSITIVE}")
    (_, labels), _ = _emissions(trace)
    picture = framed("the model's input", rows, _CELLS * count)
    emitted = framed("each step emits", [labels[part]], _CELLS * count)
    return [*picture, marker, *emitted, Text(f" {BLANK_NAME} is the blank", "dim")]


def text_chances(trace: Trace) -> str:
    texts = likeliest_texts(trace.scores, trace.model.labels).items()
    best, *others = sorted(texts, key=lambda each: -each[1])[:_LISTED_TEXTS]
    listed = [best, *(each for each in others if round(each[1], 3))]
    return "; ".join(f"{printable(text) or 'nothing'} at {chance:.3f}" for text, chance in listed)


def collapsing(trace: Trace, width: int) -> list[Text]:
    names, path = output_names(trace.model), trace.scores.argmax(axis=1).tolist()
    stages = {
        "each step's likeliest": "".join(names[label] for label in path),
        "merge the repeats": "".join(names[label] for label, _ in itertools.groupby(path)),
        "drop the blanks": printable(collapse(path, trace.model.labels)),
    }
    lines = [Text("CTC: from a label at each step to the text", "bold")]
    margin = max(map(len, stages)) + 2
    room = max(10, width - margin)
    for label, text in stages.items():
        for start in range(0, max(1, len(text)), room):
            lines.append(Text((label * (not start)).ljust(margin) + text[start : start + room]))
    chance = float(np.prod(trace.scores.max(axis=1), dtype=float))
    return lines + prose(
        f"The product of these labels' scores is {chance:.3f}. Other choices of label collapse to "
        f"the same text, and each text's chance is the sum over them all: {text_chances(trace)}.",
        width,
    )


def whole_line(traces: Sequence[Trace], name: str, width: int) -> Text:
    """`traces` are the directions of the last layer, each with all of its steps."""
    rankings = [rank_units(trace) for trace in traces]
    shown = [(trace, ranking.units[:1]) for trace, ranking in zip(traces, rankings, strict=True)]
    legend = heat_keys(shown) + prose(
        f"The units are ranked {rankings[0].method}, and each direction shows its top one. "
        "--layer shows more, and --unit gives the numbers. Each step emits its likeliest label; "
        f"{BLANK_NAME} is the blank.",
        width,
    )
    opening = heading(traces[0], name, width, with_layer=False)
    return page(opening, *_panels(shown, width), legend, collapsing(traces[0], width))
