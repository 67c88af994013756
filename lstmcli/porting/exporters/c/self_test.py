"""The inputs and the expected values of an export's self-test, and of its Arduino sketch."""

import numpy as np

from lstmcli.engine import plain
from lstmcli.network.activations import Floats
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c.code import Array
from lstmcli.porting.exporters.int8 import integers
from lstmcli.porting.exporters.int8.quantising import Quantised

STEPS = 28  # that are checked one by one


def noise(model: Model, quantised: Quantised | None, steps: int) -> Array:
    """(steps, inputs), as the C takes them. A sensor's are spread as its scaler expects."""
    x: Array = np.random.default_rng(0).random((steps, model.inputs), np.float32)
    if model.takes.kind != "digit":
        x = 2 * x - 1
        if isinstance(first := model.layers[0], Scale):
            x = (x - first.offset) / np.where(first.scale, first.scale, 1) + first.mean
        x = x * np.float32(model.std) + np.float32(model.mean)
    return quantised.to_integers(x).astype(np.int16) if quantised else x


def results(model: Model, quantised: Quantised | None, x: Array) -> Array:
    """What the C's `run` gives."""
    if not quantised:
        return plain.outputs(model, x).ravel()
    each = np.array([states[-1]["h"] for states in quantised.stream(x.astype(np.int64))], np.int16)
    return each.ravel() if model.gives_every_step else each[-1]


@np.errstate(all="ignore")  # what has overflowed is refused when it is written
def arrays(
    model: Model, quantised: Quantised | None, by_step: bool, steps: int | None
) -> dict[str, Array]:
    """The self-test's data, under their names in the C."""
    inputs = noise(model, quantised, max(steps or 0, STEPS if by_step else 0))
    found = {"inputs": inputs.ravel()}
    if by_step:
        x, states = inputs[:STEPS], "ch" if model.lstms else "h"
        found |= _integer_steps(quantised, x, states) if quantised else _steps(model, x, states)
    if steps:
        found["expected_results"] = results(model, quantised, inputs[:steps])
    return found


def _steps(model: Model, x: Floats, states: str) -> dict[str, Array]:
    layers = plain.record(model, x)
    expected = {
        f"expected_{name}": np.hstack([values.get(name, 0 * values["h"]) for values in layers])
        for name in states
    }
    so_far = (plain.outputs(model, x[: step + 1]) for step in range(len(x)))
    return expected | {"expected_y": np.array([y.ravel()[-model.outputs :] for y in so_far])}


def _integer_steps(quantised: Quantised, x: Array, states: str) -> dict[str, Array]:
    """Integers are exact, so a checksum stands for each state, and saves the board's flash."""
    is_recurrent = [isinstance(each, integers.LSTM | integers.GRU) for each in quantised.layers]
    sums, outputs = [], []
    for now in quantised.stream(x.astype(np.int64)):
        layers = [values for values, is_kept in zip(now, is_recurrent, strict=True) if is_kept]
        state = [values.get(name, 0 * values["h"]) for name in states[::-1] for values in layers]
        sums.append(checksum(np.hstack(state).astype(np.int16)))
        outputs.append(now[-1]["h"])
    return {"expected_states": np.array(sums, np.uint32), "expected_y": np.array(outputs, np.int16)}


def checksum(values: Array) -> int:
    """Each value's bits times an odd number for its place, so that any one change shows."""
    bits = np.ascontiguousarray(values).ravel().view(f"u{min(values.itemsize, 4)}")
    if values.itemsize == 8:  # the same, whichever half a processor keeps first
        bits = bits[::2] ^ bits[1::2]
    return int((bits * np.arange(1, 2 * len(bits), 2, dtype=np.uint32)).sum(dtype=np.uint32))
