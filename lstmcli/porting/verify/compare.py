"""Comparing a port's values with ours, and explaining the first difference."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from lstmcli.engine import plain, tuned
from lstmcli.engine.streaming import can_run_by_step
from lstmcli.network.activations import Floats
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.verify import mistakes
from lstmcli.porting.verify.dump import Array, Dump, columns_of, steps_by_layer
from lstmcli.porting.verify.replay import replay
from lstmcli.porting.verify.report import Report, report

_SHARE_FROM_ROUNDING = 0.03  # of the values' mean size; 8-bit weights stay well within it


@dataclass(frozen=True)
class Difference:
    step: int
    layer: int | None  # None for an output
    unit: int
    value: str  # a gate or a state, or "output"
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
    report: Report


def compare(
    model: Model, sequence: Floats, dump: Dump, outputs: Array | None, tolerance: float
) -> Comparison:
    with np.errstate(all="ignore"):  # a replayed mistake may overflow, and then does not match
        ours = np.vstack([values for _, values in replay(dump, model, sequence)])
        errors = np.abs(dump.values - ours)
        sizes, errors = report(dump, errors), errors[dump.applies]
        difference = None
        if not (errors <= tolerance).all():  # which NaN is not
            difference = _first_difference(model, sequence, dump, ours, tolerance)
        elif outputs is not None:
            ours = plain.outputs(model, sequence).ravel()[-len(outputs) :]
            errors = np.append(errors, np.abs(outputs - ours))
            if not (agree := _outputs_agree(model, outputs, ours, tolerance)).all():
                unit = int(agree.argmin())
                numbers = float(outputs[unit]), float(ours[unit])
                why = _explain_outputs(model, sequence, outputs, ours, tolerance)
                difference = Difference(len(sequence), None, unit, "output", *numbers, *why)
    left_out = list(_not_covered(model, sequence, dump, outputs is not None))
    return Comparison(errors.size, float(errors.max()), left_out, difference, sizes)


def _outputs_agree(model: Model, theirs: Array, ours: Array, tolerance: float) -> Array:
    """Where the outputs are unscaled, the tolerance is too."""
    if isinstance(model.layers[-1], Scale):
        return np.asarray(np.abs(theirs - ours) <= tolerance * model.output_size + 3e-7 * abs(ours))
    return np.asarray(np.abs(theirs - ours) <= tolerance)


def _first_difference(
    model: Model, sequence: Floats, dump: Dump, ours: Array, tolerance: float
) -> Difference:
    """The first in the order of working, in which a backward layer starts from the last step."""
    is_wrong = ~(np.abs(dump.values - ours) <= tolerance)
    rows = np.flatnonzero(is_wrong.any(axis=1))
    if not can_run_by_step(model):
        steps, layers, units = dump.places[rows].T
        steps = np.where(np.array(model.reads_backward)[layers], -steps, steps)
        rows = rows[np.lexsort([units, steps, layers])]
    row, column = rows[0], int(is_wrong[rows[0]].argmax())
    step, index, unit = dump.places[row].tolist()
    layer, value = model.recurrent_layers[index], dump.columns[column]
    formula = ""
    if value in layer.STATES and set(layer.GATES) <= set(dump.columns):
        names = "c or h" if "c" in layer.STATES and "c" not in dump.columns else value
        formula = f"The gates agree there, so the formula for {names} is wrong"
    why = _explain_steps(model, sequence, dump, ours, tolerance, formula)
    numbers = float(dump.values[row, column]), float(ours[row, column])
    return Difference(step, index, unit, value, *numbers, *why)


def _reproduces(mistake: mistakes.Mistake, dump: Dump, tolerance: float, most: float) -> bool:
    """A mistake such as unscaled input can magnify rounding past the tolerance. So allow for as
    much as float32 and float64 differ in the same run, up to `most`."""
    single, double = (
        replay(dump, mistake.model, mistake.sequence.astype(precision), mistake.start)
        for precision in (np.float32, np.float64)
    )
    rounding = 0.0
    for (theirs, rough), (_, exact) in zip(single, double, strict=True):
        rounding = max(rounding, np.abs(rough - exact).max())
        if not (np.abs(theirs - exact) <= tolerance + min(20 * rounding, most)).all():
            return False
    return True


def _explain_steps(
    model: Model, sequence: Floats, dump: Dump, ours: Array, tolerance: float, formula: str
) -> tuple[str | None, str]:
    if evident := _evident_cause(dump.values, ours, tolerance):
        return None, evident
    largest = np.abs(dump.values - ours).max()
    found: dict[str, str] = {}
    for mistake in mistakes.in_steps(model, sequence):
        if mistake.cause not in found and _reproduces(mistake, dump, tolerance, largest / 100):
            found[mistake.cause] = mistake.description
    if not found:
        return None, _unexplained(dump, ours, formula)
    (cause, description), *others = found.items()
    also = "".join(f" So does {name}: it {words}." for name, words in others)
    also += f" {formula}." * bool(formula and cause in mistakes.IN_THE_FORMULA)
    return cause, f"The port {description}: that reproduces the whole dump.{also}"


def _unexplained(dump: Dump, ours: Array, formula: str) -> str:
    advice = "No known mistake reproduces the dump; check the weights that feed that value."
    if formula:
        advice = f"{formula}, or the state that it starts from, and not the weights."
    if np.abs(dump.values - ours).mean() < _SHARE_FROM_ROUNDING * np.abs(ours).mean():
        small = "The errors are small: if the port is quantised, use --report and --tolerance."
        return f"{small} If not, {advice[0].lower()}{advice[1:]}"
    return advice


def _explain_outputs(
    model: Model, sequence: Floats, theirs: Array, ours: Array, tolerance: float
) -> tuple[str | None, str]:
    if evident := _evident_cause(theirs, ours, tolerance):
        return None, evident
    for cause, description, mistaken in mistakes.in_outputs(model):
        replayed = tuned.run(mistaken, sequence).ravel()[-len(theirs) :]
        if _outputs_agree(mistaken, theirs, replayed, tolerance).all():
            return cause, f"The port {description}: that reproduces its outputs."
    return None, "The dump matches, so look at the Dense layers, and at which h they are given."


def _evident_cause(theirs: Array, ours: Array, tolerance: float) -> str | None:
    """What the port's numbers show with no replay."""
    if not np.isfinite(theirs).all():
        return "The port gives NaN or infinity; look for memory not cleared, or exp overflowing."
    for decimals in range(2, 8):
        allowed = 0.5 * 10.0**-decimals + tolerance
        if (theirs.round(decimals) == theirs).all() and (np.abs(theirs - ours) <= allowed).all():
            return (
                f"Rounding to {decimals} decimals explains it; print more, or use "
                f"--tolerance {10.0**-decimals:g}."
            )
    return None


def _not_covered(model: Model, sequence: Floats, dump: Dump, has_outputs: bool) -> Iterator[str]:
    if missing := [name for name in columns_of(model) if name not in dump.columns]:
        yield f"the columns {', '.join(missing)}"
    if dump.ignored:
        yield f"the dump's other columns ({', '.join(dump.ignored)})"
    steps, lengths = len(np.unique(dump.places[:, 0])), steps_by_layer(model, len(sequence))
    if steps < max(lengths):
        yield f"{max(lengths) - steps} of the {max(lengths)} steps"
    rows = np.bincount(dump.places[:, 1], minlength=len(model.recurrent_layers))
    for index, (layer, count) in enumerate(zip(model.recurrent_layers, rows, strict=True)):
        if count < min(steps, lengths[index]) * layer.units:
            yield f"layer {index}" if not count else f"some units or steps of layer {index}"
    if not has_outputs:
        yield "the outputs (add --outputs)"
    if unused := int((~model.scale(sequence).any(axis=0)).sum()):
        yield f"the weights of the {unused} inputs that are always 0 here (try dense noise)"
