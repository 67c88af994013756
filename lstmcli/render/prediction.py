"""The views of `predict`."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from rich.text import Text

from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.reading.result import STATUSES, Result
from lstmcli.render import glyphs
from lstmcli.text import printable

STATUS_STYLES = {
    "ok": "bold green",
    "unsure": "bold dark_orange3",
    "blank": "bold",
    "several": "bold magenta",
    "error": "bold red",
}
# Five rows of three cells, each row an octal digit.
_LARGE = ("75557", "26227", "71747", "71717", "55711", "74717", "74757", "71111", "75757", "75717")
_FEW_UNITS = 8
_STRIP_UNITS = 64


def _large_digit(digit: int | None) -> list[str]:
    rows = "71202" if digit is None else _LARGE[digit]
    return [
        "".join("███" if cell == "1" else "   " for cell in f"{int(row):03b}")
        for row, repeat in zip(rows, (1, 2, 1, 2, 1), strict=True)
        for _ in range(repeat)
    ]


def _bars(result: Result, model: Model, width: int) -> list[Text]:
    if result.scores is None:
        return []
    rows = list(zip("0123456789", result.scores, strict=True))
    if model.outputs > len(rows):
        rows.append(("none", max(0.0, 1 - sum(result.scores))))
    if model.temperature is not None:
        title = "probability"
    else:
        title = "sigmoid outputs" if "sigmoid" in model.output_activation else "uncalibrated score"
    lines = [Text(f"      {title}", "dim"), Text()]
    for label, score in rows:
        style = STATUS_STYLES[result.status] if label == str(result.digit) else ""
        lines.append(Text(f"{label:>5} {score:.3f} {glyphs.bar(score, width)}", style))
    return lines


def _numbers(name: str, values: Floats, width: int) -> Iterator[Text]:
    cells = [f"{value:.4f}" for value in values.tolist()]
    cell = max(7, *map(len, cells)) + 1
    per_line = max(1, min(8, (width - 8) // cell))
    for start in range(0, len(cells), per_line):
        label = f"{name}[{start}]" if len(cells) > per_line else f"final {name}"
        yield Text(label.ljust(7) + "".join(c.rjust(cell) for c in cells[start : start + per_line]))


def _states(h: Floats, c: Floats, every: bool, width: int) -> Iterator[Text]:
    if every or len(h) <= _FEW_UNITS:
        yield from _numbers("h", h, width)
        yield from _numbers("c", c, width)
        return
    shown = min(len(h), 2 * _STRIP_UNITS)
    per_line = max(8, min(_STRIP_UNITS, width - 10))
    for name, values, limit in ("h", h, 1), ("c", c, 3):
        for start in range(0, shown, per_line):
            strip = glyphs.signed_strip(values[start : min(shown, start + per_line)], limit)
            yield Text.assemble(f"{name}[{start}]".ljust(7), strip)
    legend = glyphs.signed_strip(np.linspace(-1, 1, 8), 1)
    units = f"{len(h)} units" if shown == len(h) else f"{shown} of {len(h)} units"
    yield Text.assemble(
        "       ", legend, (f" h -1 to 1, c -3 to 3; {units}; numbers: --states", "dim")
    )


def _headline(result: Result) -> Text:
    reading = "" if result.digit is None else f"{result.digit} at {result.confidence:.3f}"
    return Text.assemble((f"{result.status:8}", STATUS_STYLES[result.status]), f"{reading:12}")


def one_image(result: Result, model: Model, states: bool, width: int) -> Text:
    """Within 80×24, unless `states` asks for every number."""
    lines = [Text.assemble(_headline(result), printable(result.place))]
    if result.reason:
        lines.append(Text(printable(result.reason)))
    if result.image is not None:
        corners, across, down = "┌┐└┘", "─", "│"
        frame = [
            Text(corners[0] + " the model's input ".center(28, across) + corners[1], "dim"),
            *(
                Text.assemble((down, "dim"), row, (down, "dim"))
                for row in glyphs.picture(result.image)
            ),
            Text(corners[2] + across * 28 + corners[3], "dim"),
        ]
        digit = [""] * 4 + _large_digit(result.digit)
        beside = width >= 64
        bars = _bars(result, model, max(4, min(20, width - (57 if beside else 13))))
        for index, row in enumerate(frame):
            large = digit[index] if index < len(digit) else ""
            line = Text.assemble((f"  {large:12}", STATUS_STYLES[result.status]), row)
            lines.append(line + bars[index] if beside and index < len(bars) else line)
        lines += [] if beside else bars
    if result.h is not None and result.c is not None:
        lines += _states(result.h, result.c, states, width)
    for line in lines:
        line.rstrip()
    return Text("\n").join(lines)


def one_line(result: Result, states: bool, width: int) -> Text:
    line = Text.assemble(_headline(result), printable(result.place))
    if result.reason:
        line.append(f"  ({printable(result.reason)})", "dim")
    if states and result.h is not None and result.c is not None:
        return Text("\n").join([line, *_states(result.h, result.c, True, width)])
    return line


def tally(counts: Counter[str]) -> Text:
    parts = [
        Text(f"{counts[name]} {name}", STATUS_STYLES[name]) for name in STATUSES if counts[name]
    ]
    total = f"{counts.total()} image{'' if counts.total() == 1 else 's'}"
    return Text.assemble(total, ": " if parts else "", Text(", ").join(parts))
