"""What `import`, `export` and `verify` say, as lines of plain text."""

import json
import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lstmcli.network.activations import SOFTMAXES
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.boards import BOARDS, Board
from lstmcli.porting.exporters.c.export import Footprint
from lstmcli.porting.exporters.int8.calibration import AddedError, Calibration
from lstmcli.porting.exporters.summary import summarise
from lstmcli.porting.verify.compare import Comparison
from lstmcli.porting.verify.report import Report

_MOST_ROWS_OF_DRIFT = 32


def found_in(model: Model, source: str) -> Iterator[str]:
    yield f"Found in {source} ({model.provenance['format']}):"
    is_digit, steps = model.takes.kind == "digit", model.takes.shape[0]
    fed = f"{model.inputs} a step" + f" for {steps} steps" * bool(steps and not is_digit)
    if is_digit or (model.mean, model.std) != (0, 1):
        fed += f", as ({'pixel/255' if is_digit else 'value'} - {model.mean:g}) / {model.std:g}"
    rows = [("input", fed), *summarise(model.layers)]
    if model.gives_every_step:
        rows.append(("output", "at every step"))
    width = max(7, *(len(title) for title, _ in rows))
    yield from (f"  {title:{width}}  {words}".rstrip() for title, words in rows)
    if notes := model.provenance["notes"]:
        yield "Assumed:"
        yield from (f"  {note}" for note in notes)


def wrote_model(model: Model, output: str) -> Iterator[str]:
    yield f"Wrote {output}: {model.parameters:,} weights"
    if not model.reads_digits:
        yield "It does not read digits, so it is for `run`, `trace`, `export` and `verify`."


def exported_c(folder: Path, names: list[str], size: Footprint) -> Iterator[str]:
    yield f"Wrote {folder}: {', '.join(names)}"
    yield f"  flash  {size.weights:,} bytes of weights, and the code"
    yield (
        f"  RAM    {size.state + size.stack:,} bytes: {size.state:,} of state "
        f"and {size.stack:,} of arrays on the stack"
    )


def added_error_lines(
    error: AddedError, data: Calibration, model: Model, input_scale: float
) -> Iterator[str]:
    outputs = "logits" if model.output_activation in SOFTMAXES else "outputs"
    yield f"The error that int8 adds, on {data.description}:"
    yield (
        f"  {error.largest:.2g} at most and {error.mean:.2g} on average, in {outputs} that reach "
        f"{error.largest_output:.3g}"
    )
    if error.agreeing is not None:
        same, count = error.agreeing, len(data.batch)
        yield f"  the same answer for {same:,} of {count:,} ({same / count:.2%})"
    if error.coarse_features:
        yield (
            f"  Its inputs share one step of {input_scale:g}, which is coarse for feature(s) "
            f"{', '.join(map(str, error.coarse_features))}, counted from 0. For less error, import "
            "the model without its scaler, and scale the readings before they become integers."
        )


def how_to_test(folder: Path, target: str | None, board: Board | None) -> Iterator[str]:
    if target == "arduino":
        yield "Copy the folder into your sketchbook's libraries, and open its example."
        return
    if target and board and board != (real := BOARDS[target]):
        yield (
            f"Its self-test needs more than a {board.machine}'s {real.flash // 1024} KB of flash "
            f"or {real.ram // 1024} KB of RAM, so board.ld and QEMU are given "
            f"{board.flash // 1024:,} and {board.ram // 1024:,}."
        )
    yield f"Test it with: make -C {shlex.quote(str(folder))} {'qemu' if target else 'test'}"


def comparison_lines(comparison: Comparison) -> Iterator[str]:
    if not (first := comparison.difference):
        yield (
            f"Match: {comparison.compared:,} values agree, and the largest difference is "
            f"{comparison.largest_error:.1e}."
        )
        if comparison.not_covered:
            yield f"Not covered: {'; '.join(comparison.not_covered)}."
        return
    place = f"step {first.step}, layer {first.layer}, unit {first.unit}, {first.value}"
    if first.layer is None:
        place = f"output {first.unit}"
    yield f"Mismatch, first at {place}: the port has {first.theirs:.7g}, not {first.ours:.7g}."
    yield f"Cause: {first.cause}. {first.explanation}" if first.cause else first.explanation


def report_lines(report: Report) -> Iterator[str]:
    yield from ["", "Error by gate", "  layer  value   largest       rms"]
    for gate in report.by_gate:
        yield f"  {gate.layer:5}  {gate.value:>5}  {gate.largest:8.1e}  {gate.rms:8.1e}"
    yield from ["", "Drift by step", f"  {'step':>12}   largest       rms"]
    size = -(-len(report.by_step) // _MOST_ROWS_OF_DRIFT)
    for start in range(0, len(report.by_step), size):
        steps, largest, rms = zip(*report.by_step[start : start + size], strict=True)
        span = "-".join(map(str, dict.fromkeys([steps[0], steps[-1]])))
        yield f"  {span:>12}  {np.max(largest):8.1e}  {math.hypot(*rms) / len(rms) ** 0.5:8.1e}"


def comparison_json(comparison: Comparison, with_report: bool = False) -> str:
    record = {"match": not comparison.difference, **vars(comparison)}
    if first := record.pop("difference"):
        record |= {name: value for name, value in vars(first).items() if name != "explanation"}
    record["message"] = " ".join(comparison_lines(comparison))
    tables = record.pop("report")._asdict()
    if with_report:
        record["report"] = {
            name: [_without_nan(row._asdict()) for row in rows] for name, rows in tables.items()
        }
    return json.dumps(_without_nan(record))


def _without_nan(record: dict[str, Any]) -> dict[str, Any]:
    """JSON has no NaN."""
    invalid = [key for key, n in record.items() if isinstance(n, float) and not math.isfinite(n)]
    return record | dict.fromkeys(invalid)
