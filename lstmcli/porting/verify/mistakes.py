"""The mistakes that ports make, each as a run that our own engine can replay."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from lstmcli.engine import plain
from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers import Layer
from lstmcli.network.layers.lstm import GATES, reorder_gates
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.model import Model
from lstmcli.porting.importers.draft import SECOND_BIASES


class Mistake(NamedTuple):
    cause: str
    description: str  # follows "the port"
    model: Model
    sequence: Floats
    start: list[Values] | None = None


Change = Callable[[Any], Any]  # from a layer to the layer that the port computes
_ARRAYS = "kernel", "recurrent_kernel", "bias"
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
_GATE_LAYOUTS = {f"gate by gate, {name}": _by_gate(layout) for name, layout in _LAYOUTS.items()}


def _scopes(layers: Sequence[Layer], kind: str) -> Iterator[tuple[Sequence[Layer], str]]:
    """Every layer at once, and then each alone, with the words for where that is."""
    yield layers, ""
    for index, layer in enumerate(layers if len(layers) > 1 else ()):
        yield [layer], f", in {kind} {index}"


def _changed(model: Model, where: Sequence[Layer], change: Change) -> Model:
    return replace(model, layers=tuple(change(x) if x in where else x for x in model.layers))


def in_lstms(model: Model, sequence: Floats) -> Iterator[Mistake]:
    """The mistakes that show in the steps."""
    for where, place in _scopes(model.lstms, "layer"):
        for cause, description, change in _changes(model):
            yield Mistake(cause, description + place, _changed(model, where, change), sequence)
    yield from _in_the_input(model, sequence)

    states = plain.final_values(model, sequence)
    for kept, h, c in [("h and c", 1, 1), ("c", 0, 1), ("h", 1, 0)]:
        description = f"does not reset {kept}, and has run this input before"
        start = [{"h": h * last["h"], "c": c * last["c"]} for last in states]
        yield Mistake("state-not-reset", description, model, sequence, start)


def _on_arrays(change: Callable[[Floats], Floats], *names: str) -> Change:
    return lambda layer: replace(layer, **{name: change(getattr(layer, name)) for name in names})


def _set(**activations: str) -> Change:
    return lambda layer: replace(layer, **activations)


def _both(first: Change, second: Change) -> Change:
    return lambda layer: second(first(layer))


def _in_order(order: str) -> Change:
    return _on_arrays(lambda w: reorder_gates(w, order), *_ARRAYS)


def _with_forget_bias(amount: float) -> Change:
    return _on_arrays(lambda bias: bias + np.repeat([0, amount, 0, 0], len(bias) // 4), "bias")


def _second_biases(model: Model) -> dict[Layer, Floats]:
    """Each LSTM layer's second bias, if its source had two. `import` keeps them for this."""
    if not (kept := model.provenance.get(SECOND_BIASES)):
        return {}
    try:
        # Put in the place of the layer's own, each is checked as any bias is.
        return {x: replace(x, bias=bias).bias for x, bias in zip(model.lstms, kept, strict=True)}
    except (Error, TypeError, ValueError) as error:
        raise Error(
            f"the {SECOND_BIASES} of its provenance do not fit its LSTM layers; import it again",
            model.name,
        ) from error


def _changes(model: Model) -> Iterator[tuple[str, str, Change]]:
    for order in map("".join, itertools.permutations(GATES)):
        if order != GATES:
            description = f"takes the gates in the order {', '.join(order)}{_ORDERS.get(order, '')}"
            yield "gate-order", f"{description}, and not i, f, g, o", _in_order(order)
    tf1 = _both(_in_order("igfo"), _with_forget_bias(1))
    yield "gate-order", "is TensorFlow 1's cell: i, g, f, o, with a forget_bias of 1", tf1
    interleave = _on_arrays(lambda w: np.hstack([w[..., gate::4] for gate in range(4)]), *_ARRAYS)
    yield "gate-order", "takes each unit's four gates to be side by side", interleave

    for name, layout in (_LAYOUTS | _GATE_LAYOUTS).items():
        kernel, recurrent = (_on_arrays(layout, array) for array in _ARRAYS[:2])
        yield "kernel-layout", f"reads the kernel {name}", kernel
        yield "kernel-layout", f"reads the recurrent kernel {name}", recurrent
        yield "kernel-layout", f"reads each kernel {name}", _both(kernel, recurrent)
    for one, other in itertools.permutations(_LAYOUTS.values()):
        change = _both(_on_arrays(one, "kernel"), _on_arrays(other, "recurrent_kernel"))
        yield "kernel-layout", "reads one kernel transposed and the other reshaped", change

    yield "forget-bias", "adds a forget_bias of 1 where none belongs", _with_forget_bias(1)
    yield "forget-bias", "leaves out a forget_bias of 1", _with_forget_bias(-1)
    yield "missing-bias", "leaves out the bias", _on_arrays(np.zeros_like, "bias")
    if second := _second_biases(model):
        words = "leaves out one of the source's two biases, PyTorch's"
        yield "missing-bias", f"{words} bias_hh", lambda x: replace(x, bias=x.bias - second[x])
        yield "missing-bias", f"{words} bias_ih", lambda x: replace(x, bias=second[x])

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
    for where, place in _scopes(model.denses, "Dense"):
        changes = [("missing-bias", "leaves out the Dense bias", _on_arrays(np.zeros_like, "bias"))]
        for name, layout in _LAYOUTS.items():
            change = _on_arrays(layout, "kernel")
            changes.append(("kernel-layout", f"reads the Dense kernel {name}", change))
        for cause, description, change in changes:
            yield cause, description + place, _changed(model, where, change)
    for ending in ("linear", "sigmoid", "softmax") if model.denses else ():
        description = f"ends in {ending}, and the model in {model.output_activation}"
        yield None, description, _changed(model, model.denses[-1:], _set(activation=ending))
