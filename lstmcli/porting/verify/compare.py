"""Comparing a port's values with ours, and explaining the first difference."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lstmcli.engine import plain
from lstmcli.network.activations import Floats
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model
from lstmcli.porting.verify import mistakes
from lstmcli.porting.verify.dump import COLUMNS, Array, Dump


@dataclass(frozen=True)
class Difference:
    step: int
    layer: int | None  # None for an output
    unit: int
    value: str  # one of COLUMNS, or "output"
    theirs: float
    ours: float
    cause: str | None
    explanation: str


@dataclass(frozen=True)
class Comparison:
    compared: int
    largest_error: float
    not_covered: list[str]
    difference: Difference | None


def compare(
    model: Model, sequence: Floats, dump: Dump, outputs: Array | None, tolerance: float
) -> Comparison:
    with np.errstate(all="ignore"):  # a replayed mistake may overflow, and then does not match
        ours = np.vstack([values for _, values in _replay(dump, model, sequence)])
        errors = np.abs(dump.values - ours)
        difference = None
        if not (errors <= tolerance).all():  # which NaN is not
            row, column = np.argwhere(~(errors <= tolerance))[0]
            step, layer, unit = dump.places[row].tolist()
            numbers = float(dump.values[row, column]), float(ours[row, column])
            why = _explain_steps(model, sequence, dump, ours, tolerance)
            difference = Difference(step, layer, unit, dump.columns[column], *numbers, *why)
        elif outputs is not None:
            h = plain.final_values(model, sequence)[-1]["h"]
            ours = plain.read_out(model, h)
            output_errors = np.abs(outputs - ours)
            errors = np.append(errors, output_errors)
            if not (output_errors <= tolerance).all():
                unit = int((output_errors <= tolerance).argmin())
                numbers = float(outputs[unit]), float(ours[unit])
                why = _explain_outputs(model, h, outputs, ours, tolerance)
                difference = Difference(len(sequence), None, unit, "output", *numbers, *why)
    left_out = list(_not_covered(model, sequence, dump, outputs is not None))
    return Comparison(errors.size, float(errors.max()), left_out, difference)


def _replay(
    dump: Dump, model: Model, sequence: Floats, start: list[Values] | None = None
) -> Iterator[tuple[Array, Array]]:
    """For each step that the dump has, its values and a run's, both (rows, columns)."""
    steps, layers, units = dump.places.T
    offsets = np.cumsum([0, *(layer.units for layer in model.recurrent_layers)])
    first = 0
    for step, now in enumerate(plain.stream(model, sequence[: steps[-1]], start), 1):
        rows = slice(first, first := int(steps.searchsorted(step, "right")))
        if rows.start < rows.stop:
            run = np.hstack([[values[name] for name in dump.columns] for values in now])
            yield dump.values[rows], run.T[offsets[layers[rows]] + units[rows]]


def _reproduces(mistake: mistakes.Mistake, dump: Dump, tolerance: float, most: float) -> bool:
    """A mistake such as unscaled input can magnify rounding past the tolerance. So allow for as
    much as float32 and float64 differ in the same run, up to `most`."""
    single, double = (
        _replay(dump, mistake.model, mistake.sequence.astype(precision), mistake.start)
        for precision in (np.float32, np.float64)
    )
    rounding = 0.0
    for (theirs, rough), (_, exact) in zip(single, double, strict=True):
        rounding = max(rounding, np.abs(rough - exact).max())
        if not (np.abs(theirs - exact) <= tolerance + min(20 * rounding, most)).all():
            return False
    return True


def _explain_steps(
    model: Model, sequence: Floats, dump: Dump, ours: Array, tolerance: float
) -> tuple[str | None, str]:
    if not np.isfinite(dump.values).all():
        return None, _NOT_FINITE
    if rounded := _rounding_advice(dump.values, ours, tolerance):
        return None, rounded
    most = np.abs(dump.values - ours).max() / 100
    found: dict[str, str] = {}
    for mistake in mistakes.in_lstms(model, sequence):
        if mistake.cause not in found and _reproduces(mistake, dump, tolerance, most):
            found[mistake.cause] = mistake.description
    if not found:
        return None, "No known mistake reproduces the dump; check the weights that feed that value."
    (cause, description), *others = found.items()
    also = "".join(f" So does {name}: it {words}." for name, words in others)
    return cause, f"The port {description}: that reproduces the whole dump.{also}"


def _explain_outputs(
    model: Model, h: Floats, theirs: Array, ours: Array, tolerance: float
) -> tuple[str | None, str]:
    if not np.isfinite(theirs).all():
        return None, _NOT_FINITE
    if rounded := _rounding_advice(theirs, ours, tolerance):
        return None, rounded
    for cause, description, mistaken in mistakes.in_denses(model):
        if (np.abs(theirs - plain.read_out(mistaken, h)) <= tolerance).all():
            return cause, f"The port {description}: that reproduces its outputs."
    return None, "The dump matches, so look at the Dense layers, and at which h they are given."


_NOT_FINITE = "The port gives NaN or infinity; look for memory not cleared, or exp overflowing."


def _rounding_advice(theirs: Array, ours: Array, tolerance: float) -> str | None:
    for decimals in range(2, 8):
        allowed = 0.5 * 10.0**-decimals + tolerance
        if (theirs.round(decimals) == theirs).all() and (np.abs(theirs - ours) <= allowed).all():
            return (
                f"Rounding to {decimals} decimals explains it; print more, or use "
                f"--tolerance {10.0**-decimals:g}."
            )
    return None


def _not_covered(model: Model, sequence: Floats, dump: Dump, has_outputs: bool) -> Iterator[str]:
    if missing := [name for name in COLUMNS if name not in dump.columns]:
        yield f"the columns {', '.join(missing)}"
    if dump.ignored:
        yield f"the dump's other columns ({', '.join(dump.ignored)})"
    steps = len(np.unique(dump.places[:, 0]))
    if steps < len(sequence):
        yield f"{len(sequence) - steps} of the {len(sequence)} steps"
    rows = np.bincount(dump.places[:, 1], minlength=len(model.recurrent_layers))
    for index, (layer, count) in enumerate(zip(model.recurrent_layers, rows, strict=True)):
        if count < steps * layer.units:
            yield f"layer {index}" if not count else f"some units or steps of layer {index}"
    if not has_outputs:
        yield "the outputs (add --outputs)"
    if unused := int((~model.scale(sequence).any(axis=0)).sum()):
        yield f"the weights of the {unused} inputs that are always 0 here (try dense noise)"
