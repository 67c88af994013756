"""What `import`, `export` and `verify` say, as lines of plain text."""

import json
import math
import shlex
from collections.abc import Iterator
from pathlib import Path

from lstmcli.network.model import Model
from lstmcli.porting.exporters.c_export import Footprint
from lstmcli.porting.verify.compare import Comparison


def imported(model: Model, source: str, output: str) -> Iterator[str]:
    yield f"Found in {source} ({model.provenance['format']}):"
    yield f"  input    {model.inputs} a step, as (pixel/255 - {model.mean:g}) / {model.std:g}"
    for index, lstm in enumerate(model.lstms):
        activations = "gates {}, g {}, c {}".format(*lstm.activations)
        yield f"  LSTM {index}   {lstm.units} units, {activations}"
    for index, dense in enumerate(model.denses):
        yield f"  Dense {index}  {dense.units} units, {dense.activation}"
    if notes := model.provenance["notes"]:
        yield "Assumed:"
        yield from (f"  {note}" for note in notes)
    yield f"Wrote {output}: {model.parameters:,} weights"
    if not model.reads_digits:
        yield "It is not 28 inputs to 10 digits, so it is for `trace`, `export` and `verify` only."


def exported_c(folder: Path, names: list[str], size: Footprint) -> Iterator[str]:
    yield f"Wrote {folder}: {', '.join(names)}"
    yield f"  flash  {size.weights:,} bytes of weights, and the code"
    yield (
        f"  RAM    {size.state + size.stack:,} bytes: {size.state:,} of state "
        f"and {size.stack:,} of arrays on the stack"
    )
    yield f"Test it with: make -C {shlex.quote(str(folder))} test"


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


def comparison_json(comparison: Comparison) -> str:
    record = {"match": not comparison.difference, **vars(comparison)}
    if first := record.pop("difference"):
        record |= {name: value for name, value in vars(first).items() if name != "explanation"}
    record["message"] = " ".join(comparison_lines(comparison))
    # JSON has no NaN.
    invalid = [key for key, n in record.items() if isinstance(n, float) and not math.isfinite(n)]
    return json.dumps(record | dict.fromkeys(invalid))
