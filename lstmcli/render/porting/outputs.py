"""The outputs of `run`, a line for each step."""

import json
from collections.abc import Iterable, Iterator

from lstmcli.network.activations import Floats

_SEPARATORS = {"csv": ",", "tsv": "\t"}


def _line(cells: list[str], output_format: str) -> str:
    if output_format in _SEPARATORS:
        return _SEPARATORS[output_format].join(cells)
    return f"{cells[0]:>7}" + "".join(f" {cell:>12}" for cell in cells[1:])


def header(outputs: int, output_format: str) -> Iterator[str]:
    if output_format != "jsonl":
        yield _line(["step", *(f"y{index}" for index in range(outputs))], output_format)


def records(steps: Iterable[int], rows: Floats, output_format: str) -> Iterator[str]:
    for step, row in zip(steps, rows, strict=True):
        # A float32's own text is the shortest that reads back as it.
        cells = [f"{y:.6g}" if output_format == "rich" else str(y) for y in row]
        if output_format == "jsonl":
            yield json.dumps({"step": step, "y": list(map(float, cells))})
        else:
            yield _line([str(step), *cells], output_format)
