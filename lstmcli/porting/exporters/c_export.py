"""A model as a folder of C: the forward pass, a self-test, an example program and a Makefile."""

from pathlib import PurePath
from typing import NamedTuple

import numpy as np

from lstmcli.engine import plain
from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, Model
from lstmcli.porting.exporters.c_layers import Program
from lstmcli.porting.exporters.c_text import array, brackets, comment, fill, literal

_TEST_STEPS = 28
_OUTPUTS_ARE = {"softmax": "probabilities that sum to 1", "linear": "logits, with no activation"}


class Footprint(NamedTuple):
    """In bytes. The code itself and the calls' frames depend on the compiler."""

    weights: int
    state: int
    stack: int


def footprint(model: Model) -> Footprint:
    step = model.inputs + 4 * max(layer.units for layer in model.lstms)
    output = sum(layer.units for layer in model.denses[:-1])
    units = sum(layer.units for layer in model.lstms)
    return Footprint(4 * model.parameters, 4 * 2 * units, 4 * max(step, output))


def write(model: Model, prefix: str) -> dict[str, bytes]:
    """Each file's name and contents."""
    program = Program(model, prefix)
    shared = {"p": prefix, "P": prefix.upper(), "inputs": model.inputs}
    files = {
        f"{prefix}.h": fill("lstm.h", **shared, **_header(model, program)),
        f"{prefix}.c": fill("lstm.c", **shared, **_source(model, program)),
        f"{prefix}_test.c": fill("test.c", **shared, **_self_test(model, program.weights)),
        f"{prefix}_example.c": fill("example.c", **shared),
        "Makefile": fill("Makefile", **shared),
    }
    return {name: text.encode() for name, text in files.items()}


def _header(model: Model, program: Program) -> dict[str, object]:
    weights = program.weights
    meanings = [
        f"y[{index}]: {'the digit ' * (label in DIGITS)}{comment(label)}"
        for index, label in enumerate(model.labels)
    ]
    outputs_are = _OUTPUTS_ARE.get(model.output_activation, f"each a {model.output_activation}")
    if model.temperature is not None:
        outputs_are += (
            f",\n * before the calibration of `predict` (temperature {model.temperature:g})"
        )
    return {
        "source": f'the model "{comment(PurePath(model.name).name)}"',
        "layers": "\n".join(f" *   {layer}" for layer in program.descriptions),
        "outputs": model.outputs,
        "layer_count": len(model.lstms),
        "layer_units": ", ".join(str(layer.units) for layer in model.lstms),
        "units": sum(layer.units for layer in model.lstms),
        "mean": f"{model.mean:g}",
        "std": f"{model.std:g}",
        "outputs_are": outputs_are if model.denses else "the last layer's h",
        "meanings": "\n".join(f" *   {line}" for line in meanings or ["(no labels recorded)"]),
        "declarations": "\n".join(
            f"extern const float {name}{brackets(values)};" for name, values in weights.items()
        ),
    }


def _source(model: Model, program: Program) -> dict[str, object]:
    weights = program.weights
    return {
        "activations": program.activation_functions,
        "widest_gates": 4 * max(layer.units for layer in model.lstms),
        "mean_literal": literal(float(np.float32(model.mean))),
        "std_literal": literal(float(np.float32(model.std))),
        "step": _body(program.step),
        "output": _body(program.output),
        "definitions": "\n\n".join(array(f"const float {n}", w) for n, w in weights.items()),
    }


def _body(statements: list[str]) -> str:
    return "\n".join(line and f"    {line}" for line in statements).rstrip()


def _self_test(model: Model, weights: dict[str, Floats]) -> dict[str, object]:
    inputs = np.random.default_rng(0).random((_TEST_STEPS, model.inputs), np.float32)
    with np.errstate(all="ignore"):  # `array` refuses what has overflowed
        layers = plain.record(model, inputs)
        expected = {
            "inputs": inputs,
            "expected_c": np.hstack([values["c"] for values in layers]),
            "expected_h": np.hstack([values["h"] for values in layers]),
            "expected_y": plain.read_out(model, layers[-1]["h"]),
        }
    return {
        "steps": _TEST_STEPS,
        "expected": "\n\n".join(array(f"static const float {n}", v) for n, v in expected.items()),
        "checksums": _body(
            [f"failed |= CHANGED({name}, 0x{_checksum(w):08x}u);" for name, w in weights.items()]
        ),
    }


def _checksum(weights: Floats) -> int:
    """Each float's bits times an odd number for its place, so that any one change shows."""
    bits = weights.ravel().view(np.uint32)
    return int((bits * np.arange(1, 2 * len(bits), 2, dtype=np.uint32)).sum(dtype=np.uint32))
