"""The slips of a port that is written by hand, loop by loop, and the report on a quantised one."""

import json
import math

import numpy as np
import pytest

from lstmcli.network.layers import Bidirectional, LastStep
from lstmcli.network.model import Input, Model
from tests.helpers import random_model
from tests.networks import RandomLayers
from tests.porting.support import invoke, saved

X = np.random.default_rng(0).normal(size=(6, 3)).round(3)
LSTMS = random_model(inputs=3, units=(4, 3), dense=(2,))
GRU = Model([RandomLayers().gru(3, 4), LastStep()], Input.sequence(3))


def sigmoid(z):
    return 1 / (1 + math.exp(-z))


def dot(values, kernel, column, short=False):
    return sum(values[k] * float(kernel[k, column]) for k in range(len(values) - short))


def lstm_step(layer, x, h, c, slip):
    """Changes h and c in place, and yields each unit's values."""
    seen = h if slip == "overwrites" else list(h)
    for j in range(layer.units):
        i, f, g, o = (
            float(layer.bias[column])
            + dot(x, layer.kernel, column, short=slip == "short-x")
            + dot(seen, layer.recurrent_kernel, column, short=slip == "short-h")
            for column in range(j, 4 * layer.units, layer.units)
        )
        i, f, g, o, old = sigmoid(i), sigmoid(f), math.tanh(g), sigmoid(o), c[j]
        c[j] = f * old + (1 if slip == "no-input-gate" else i) * g
        shown = {"no-tanh": c[j], "old-c": math.tanh(old), "odd": math.atan(c[j])}
        h[j] = o * shown.get(slip, math.tanh(c[j]))
        yield {"i": i, "f": f, "g": g, "o": o, "c": c[j], "h": h[j]}


def gru_step(layer, x, h, _, slip):
    seen, units, u = h if slip == "overwrites" else list(h), layer.units, layer.recurrent_kernel

    def from_x(column):
        return float(layer.bias[column]) + dot(x, layer.kernel, column)

    for j in range(units):
        z = sigmoid(from_x(j) + dot(seen, u, j))
        resets = [sigmoid(from_x(units + k) + dot(seen, u, units + k)) for k in range(units)]
        from_h = resets[j] * (dot(seen, u, 2 * units + j) + float(layer.recurrent_bias[j]))
        if slip == "reset-first":
            from_h = dot(np.multiply(resets, seen), u, 2 * units + j) + layer.recurrent_bias[j]
        n, kept = math.tanh(from_x(2 * units + j) + from_h), 1 - z if slip == "swaps" else z
        h[j] = (1 - kept) * n + kept * h[j]
        yield {"z": z, "r": resets[j], "n": n, "h": h[j]}


def port(layers, slip=None, rows=X):
    """A record for each step, layer and unit."""
    states = [([0.0] * layer.units, [0.0] * layer.units) for layer in layers]
    for step, x in enumerate(rows, 1):
        for index, (layer, (h, c)) in enumerate(zip(layers, states, strict=True)):
            take_step = lstm_step if layer.TYPE == "lstm" else gru_step
            for unit, values in enumerate(take_step(layer, x, h, c, slip)):
                yield {"step": step, "layer": index, "unit": unit} | values
            x = h


@pytest.fixture
def verify(tmp_path):
    def verify(model, records, columns, *options, code=3):
        names = ["step", "layer", "unit", *columns]
        lines = [names, *([f"{record[name]:.7g}" for name in names] for record in records)]
        (tmp_path / "dump.csv").write_text("\n".join(map(",".join, lines)))
        np.save(tmp_path / "x.npy", X)
        files = tmp_path / "dump.csv", tmp_path / "x.npy", "-m", tmp_path / "model.npz"
        if not files[-1].exists():
            saved(model, tmp_path)
        return invoke("verify", *files, *options, code=code)

    return verify


@pytest.mark.parametrize("has_gates", [False, True])
@pytest.mark.parametrize(
    ("model", "slip", "cause"),
    [
        (LSTMS, "overwrites", "state-overwritten"),
        (LSTMS, "no-tanh", "missing-cell-activation"),
        (LSTMS, "old-c", "stale-cell"),
        (LSTMS, "short-x", "short-loop"),
        (LSTMS, "short-h", "short-loop"),
        (GRU, "overwrites", "state-overwritten"),
        (GRU, "reset-first", "reset-placement"),
        (GRU, "swaps", "update-reversed"),
    ],
)
def test_each_slip_is_named(verify, model, slip, cause, has_gates):
    layers = model.recurrent_layers
    columns = layers[0].MEANINGS if has_gates else "h"
    assert verify(model, port(layers), columns, code=0).startswith("Match")
    assert json.loads(verify(model, port(layers, slip), columns, "-f", "json"))["cause"] == cause


@pytest.mark.parametrize(
    ("slip", "columns", "blamed"),
    [("no-input-gate", "ifgoch", "c"), ("odd", "ifgoch", "h"), ("odd", "ifgoh", "c or h")],
)
def test_right_gates_and_a_wrong_state_blame_the_formula(verify, slip, columns, blamed):
    said = verify(LSTMS, port(LSTMS.lstms, slip), columns)
    assert f"the formula for {blamed} is wrong" in said
    assert "check the weights" not in said


def test_a_backward_layer_first_goes_wrong_at_the_end(verify):
    make = RandomLayers()
    forward, backward = make.lstm(3, 2), make.lstm(3, 2)
    model = Model([Bidirectional(forward, backward)], Input.sequence(3))

    def records(slip):
        turned = port([backward], slip, X[::-1])
        return [*port([forward]), *(x | {"step": 7 - x["step"], "layer": 1} for x in turned)]

    verify(model, records(None), "ch", code=0)
    said = verify(model, records("no-tanh"), "ch")
    assert "first at step 6, layer 1," in said
    assert "missing-cell-activation" in said


def test_the_report_has_the_error_by_gate_and_by_step(verify):
    records = list(port(LSTMS.lstms))
    for record in records:
        record["f"] += 0.001 * record["step"] * (record["layer"] == 1)
    options = LSTMS, records, "fh", "--report", "--tolerance", 0.01
    report = json.loads(verify(*options, "-f", "json", code=0))["report"]
    by_gate = {(row["layer"], row["value"]): row["largest"] for row in report["by_gate"]}
    expected = {(0, "f"): 0, (0, "h"): 0, (1, "f"): 0.006, (1, "h"): 0}
    assert by_gate == pytest.approx(expected, abs=1e-6)
    # 3 of a step's 14 values are off.
    drift = [(row["largest"], row["rms"]) for row in report["by_step"]]
    np.testing.assert_allclose(drift, np.outer(range(1, 7), [1, (3 / 14) ** 0.5]) / 1e3, atol=1e-6)
    assert "1      f   6.0e-03" in verify(*options, code=0)
