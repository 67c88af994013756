"""The inputs and the expected values of an export's self-test, and of its Arduino sketch."""

import numpy as np

from lstmcli.engine import plain
from lstmcli.network.activations import Floats
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.code import Array
from lstmcli.porting.exporters.int8.quantising import Quantised

STEPS = 28  # that are checked one by one


def noise(model: Model, steps: int) -> Floats:
    """(steps, inputs). A sensor's are spread as its scaler expects."""
    x: Floats = np.random.default_rng(0).random((steps, model.inputs), np.float32)
    if model.takes.kind == "digit":
        return x * np.float32(model.white)
    x = 2 * x - 1
    if isinstance(first := model.chain[0], Scale):
        x = (x - first.offset) / np.where(first.scale, first.scale, 1) + first.mean
    return x * np.float32(model.std) + np.float32(model.mean)


def inputs(model: Model, quantised: Quantised | None, steps: int) -> Array:
    """As the C takes them. Integers are spread over the range that calibration saw."""
    if not quantised:
        return noise(model, steps)
    low, high = quantised.input_range
    if model.takes.kind == "digit":  # whose outer columns are nearly always blank
        low, high = low.min(), high.max()
    return np.random.default_rng(0).integers(low, high + 1, (steps, model.inputs), np.int16)


def results(model: Model, quantised: Quantised | None, x: Array) -> Array:
    """What the C's `run` gives."""
    if not quantised:
        return plain.outputs(model, x).ravel()
    return plain.outputs(quantised.integers, x.astype(float)).ravel().astype(np.int16)


@np.errstate(all="ignore")  # what has overflowed is refused when it is written
def arrays(
    model: Model, quantised: Quantised | None, by_step: bool, steps: int | None
) -> dict[str, Array]:
    """The self-test's data, under their names in the C."""
    x = inputs(model, quantised, max(steps or 0, STEPS if by_step else 0))
    found = {"inputs": x.ravel()}
    if by_step:
        found |= _checksums(quantised, x[:STEPS]) if quantised else _states(model, x[:STEPS])
        so_far = (results(model, quantised, x[: step + 1]) for step in range(STEPS))
        found["expected_y"] = np.array([y[-model.outputs :] for y in so_far])
    if steps:
        found["expected_results"] = results(model, quantised, x[:steps])
    return found


def _states(model: Model, x: Floats) -> dict[str, Array]:
    layers = plain.record(model, x)
    return {
        f"expected_{name}": np.hstack([values.get(name, 0 * values["h"]) for values in layers])
        for name in ("ch" if model.has_cell_state else "h")
    }


def _checksums(quantised: Quantised, x: Array) -> dict[str, Array]:
    """Integers are exact, so a checksum stands for each state, and saves the board's flash."""
    sums = np.zeros(len(x), np.uint32)
    for name, rows in _states(quantised.integers, x.astype(float)).items():
        kind = np.int32 if name == "expected_c" else np.int16
        sums += np.array([checksum(row.astype(kind)) for row in rows], np.uint32)
    return {"expected_states": sums}


def checksum(values: Array) -> int:
    """Each value's bits times an odd number for its place, so that any one change shows."""
    bits = np.ascontiguousarray(values).ravel().view(f"u{min(values.itemsize, 4)}")
    if values.itemsize == 8:  # the same, whichever half a processor keeps first
        bits = bits[::2] ^ bits[1::2]
    return int((bits * np.arange(1, 2 * len(bits), 2, dtype=np.uint32)).sum(dtype=np.uint32))
