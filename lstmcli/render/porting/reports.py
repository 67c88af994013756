"""What `export` and `verify` say, as lines of plain text."""

import json
import math
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from lstmcli.network.activations import SOFTMAXES
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.boards import BOARDS, Board, fits_an_avr
from lstmcli.porting.exporters.c.export import Export, Footprint
from lstmcli.porting.exporters.int8.agreement import Agreement
from lstmcli.porting.exporters.int8.calibration import Calibration
from lstmcli.porting.verify.compare import Comparison
from lstmcli.porting.verify.report import Report

_MOST_ROWS_OF_DRIFT = 32


def exported_c(folder: Path, names: list[str], size: Footprint) -> Iterator[str]:
    yield f"Wrote {folder}: {', '.join(names)}"
    yield f"  flash  {size.weights:,} bytes of weights, and the code"
    yield (
        f"  RAM    {size.state + size.stack:,} bytes: {size.state:,} of state "
        f"and {size.stack:,} of arrays on the stack"
    )


def added_error(found: Agreement, data: Calibration, model: Model) -> Iterator[str]:
    outputs = "logits" if model.output_activation in SOFTMAXES else "outputs"
    where = "at every step of" if data.every_step_counts else "on"
    yield f"The error that int8 adds, {where} {data.description}:"
    yield (
        f"  {found.largest:.2g} at most and {found.mean:.2g} on average, in {outputs} whose range "
        f"is {found.range:.3g}"
    )
    if found.differing is not None:
        same, count = found.answers - found.differing, found.answers
        yield f"  the same answer for {same:,} of {count:,} ({same / count:.2%})"


def refused_int8(
    found: Agreement, limit: float, culprit: str, alone: Agreement, has_steps: bool
) -> Iterator[str]:
    yield f"Refused: {_harm(found)}, and the limit is {100 * limit:g}%."
    yield f"Most to blame is {culprit}: with it alone in integers, {_harm(alone)}."
    yield "Export without --int8, calibrate on more typical data, or allow more with --max-error."
    if not has_steps:
        yield "If the model is meant for shorter sequences, give their length as --steps."
    yield "Wrote nothing."


def _harm(found: Agreement) -> str:
    if found.worst > found.share:
        return f"{100 * found.worst:.3g}% of the answers change"
    return f"the error is {100 * found.share:.3g}% of the range"


def how_to_use(
    export: Export, folder: Path, target: str | None, board: Board | None
) -> Iterator[str]:
    if export.quantised and not export.quantised.takes.is_shared:
        yield f"Each input has a scale of its own, so make x with {export.prefix}_quantise."
    if target == "arduino" and not fits_an_avr(export):
        yield "It is too large for an AVR, such as an Uno or a Mega, which keeps weights in RAM."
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
