"""The mistakes that ports make, each as a run that our own engine can replay."""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lstmcli.activations import Floats
from lstmcli.engine import cell
from lstmcli.model import GATES, LSTM, Model
from lstmcli.porting.draft import SECOND_BIASES, reorder_gates


class Mistake(NamedTuple):
    cause: str
    description: str  # follows "the port"
    model: Model
    sequence: Floats
    start: list[cell.State] | None = None


Change = Callable[[LSTM], LSTM]
_ORDERS = {"iofg": " (ONNX's)", "igfo": " (TensorFlow 1's)"}
_SIGMOIDS = {
    "sigmoid": "the plain sigmoid",
    "hard_sigmoid_keras2": "Keras 2's hard sigmoid (slope 0.2)",
    "hard_sigmoid_keras3": "Keras 3's hard sigmoid (slope 1/6)",
}


def _by_gate(layout: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    return lambda w: np.hstack([layout(block) for block in np.hsplit(w, 4)])


_LAYOUTS: dict[str, Callable[[Floats], Floats]] = {
    "as if it were stored transposed": lambda w: w.reshape(w.shape[::-1]).T,
    "from transposed storage, reshaped and not transposed back": lambda w: w.T.reshape(w.shape),
}
_LAYOUTS |= {f"gate by gate, {name}": _by_gate(layout) for name, layout in _LAYOUTS.items()}


def in_lstms(model: Model, sequence: Floats) -> Iterator[Mistake]:
    """The mistakes that show in the steps, in every layer at once and then in each alone."""
    everywhere = range(len(model.lstms))
    for where in [everywhere, *([n] for n in everywhere if len(everywhere) > 1)]:
        place = "" if where is everywhere else f", in layer {where[0]}"
        for cause, description, change in _changes(model):
            lstms = tuple(change(x) if n in where else x for n, x in enumerate(model.lstms))
            yield Mistake(cause, description + place, replace(model, lstms=lstms), sequence)
    yield from _in_the_input(model, sequence)

    [layers] = deque(cell.run(model, sequence), maxlen=1)
    for kept, h, c in [("h and c", 1, 1), ("c", 0, 1), ("h", 1, 0)]:
        description = f"does not reset {kept}, and has run this input before"
        start = [(h * values.h, c * values.c) for values in layers]
        yield Mistake("state-not-reset", description, model, sequence, start)


def _on_arrays(change: Callable[[Floats], Floats], *names: str) -> Change:
    return lambda layer: replace(layer, **{name: change(getattr(layer, name)) for name in names})


def _set(**activations: str) -> Change:
    return lambda layer: replace(layer, **activations)  # type: ignore[arg-type]


def _in_order(order: str, forget_bias: float = 0) -> Change:
    arrays = "kernel", "recurrent_kernel", "bias"
    reorder = _on_arrays(lambda w: reorder_gates(w, order), *arrays)
    return lambda layer: _with_forget_bias(forget_bias)(reorder(layer))


def _with_forget_bias(amount: float) -> Change:
    return _on_arrays(lambda bias: bias + np.repeat([0, amount, 0, 0], len(bias) // 4), "bias")


def _changes(model: Model) -> Iterator[tuple[str, str, Change]]:
    for order in map("".join, itertools.permutations(GATES)):
        if order != GATES:
            description = f"takes the gates in the order {', '.join(order)}{_ORDERS.get(order, '')}"
            yield "gate-order", f"{description}, and not i, f, g, o", _in_order(order)
    yield "gate-order", "is TensorFlow 1's cell: i, g, f, o, forget_bias 1", _in_order("igfo", 1)
    interleave = _on_arrays(
        lambda w: np.concatenate([w[..., gate::4] for gate in range(4)], axis=-1),
        *("kernel", "recurrent_kernel", "bias"),
    )
    yield "gate-order", "takes each unit's four gates to be side by side", interleave

    for name, layout in _LAYOUTS.items():
        for what, arrays in {
            "the kernel": ["kernel"],
            "the recurrent kernel": ["recurrent_kernel"],
            "each kernel": ["kernel", "recurrent_kernel"],
        }.items():
            yield "kernel-layout", f"reads {what} {name}", _on_arrays(layout, *arrays)

    yield (
        "forget-bias",
        "adds a forget_bias of 1 that the weights do not need",
        _with_forget_bias(1),
    )
    yield "forget-bias", "leaves out a forget_bias of 1", _with_forget_bias(-1)
    yield "missing-bias", "leaves out the bias", _on_arrays(np.zeros_like, "bias")
    if halves := model.provenance.get(SECOND_BIASES):
        second = dict(zip(model.lstms, halves, strict=True))
        description = "leaves out the {} of the source's two biases (PyTorch's {})"
        yield (
            "missing-bias",
            description.format("second", "bias_hh"),
            lambda layer: replace(layer, bias=layer.bias - second[layer]),
        )
        yield (
            "missing-bias",
            description.format("first", "bias_ih"),
            lambda layer: replace(layer, bias=second[layer]),
        )

    yield "sigmoid-candidate", "uses a sigmoid for g", _set(candidate_activation="sigmoid")
    both = _set(candidate_activation="sigmoid", cell_activation="sigmoid")
    yield "sigmoid-candidate", "uses a sigmoid for g, and on c", both
    for name, words in _SIGMOIDS.items():
        yield "gate-activation", f"uses {words} for the gates", _set(gate_activation=name)


def _in_the_input(model: Model, x: Floats) -> Iterator[Mistake]:
    unscaled = replace(model, mean=0.0, std=1.0)
    for description, taker, fed in [
        ("takes pixels of 0 to 255, and not pixel/255", model, x * 255),
        ("leaves out the model's mean and std", unscaled, x),
        ("takes pixels of 0 to 255, with no mean and std", unscaled, x * 255),
        ("leaves out the model's mean", replace(model, mean=0.0), x),
        ("leaves out the model's std", replace(model, std=1.0), x),
        ("applies the mean and std twice", model, model.scale(x)),
        ("divides by 255 twice", model, x / 255),
        ("divides by 256, and not 255", model, x * (255 / 256)),
        ("scales the pixels to run from -1 to 1", unscaled, 2 * x - 1),
        ("standardises with MNIST's 0.1307 and 0.3081", unscaled, (x - 0.1307) / 0.3081),
    ]:
        yield Mistake("input-scale", description, taker, fed)
    yield Mistake("input-inverted", "takes 1 - x, dark ink for light", model, 1 - x)
    yield Mistake("input-transposed", "feeds columns for rows", model, x.T.reshape(x.shape))


def in_denses(model: Model) -> Iterator[tuple[str | None, str, Model]]:
    """The mistakes that show only in the outputs, as (cause, description, model)."""
    everywhere = range(len(model.denses))
    for where in [*([n] for n in everywhere), everywhere]:
        place = "every Dense layer" if where is everywhere else f"Dense {where[0]}"
        changes = [("missing-bias", f"leaves out the bias of {place}", "bias", np.zeros_like)] + [
            ("kernel-layout", f"reads the kernel of {place} {name}", "kernel", layout)
            for name, layout in _LAYOUTS.items()
            if "gate" not in name
        ]
        for cause, description, array, change in changes:
            denses = tuple(
                replace(layer, **{array: change(getattr(layer, array))}) if n in where else layer
                for n, layer in enumerate(model.denses)
            )
            yield cause, description, replace(model, denses=denses)
    for ending in ("linear", "sigmoid", "softmax") if model.denses else ():
        denses = (*model.denses[:-1], replace(model.denses[-1], activation=ending))
        description = f"ends in {ending}, and the model in {model.output_activation}"
        yield None, description, replace(model, denses=denses)
