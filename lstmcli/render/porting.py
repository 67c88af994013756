"""What `import`, `export` and `verify` say, as lines of plain text."""

import json
import math
import shlex
from collections.abc import Iterator
from pathlib import Path

from lstmcli.network.model import Model
from lstmcli.porting.exporters.c_export import Footprint
from lstmcli.porting.exporters.summary import summarise
from lstmcli.porting.verify.compare import Comparison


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
