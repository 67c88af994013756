"""The mistakes that ports make, each as a run that our own engine can replay."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from lstmcli.engine import plain
from lstmcli.engine.streaming import can_run_by_step
from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM, Dense, Layer, Recurrent
from lstmcli.network.layers.base import substitute
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.lstm import reorder_gates
from lstmcli.network.layers.recurrent import Values
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Model
from lstmcli.porting.importers.draft import SECOND_BIASES
from lstmcli.porting.verify import slips


class Mistake(NamedTuple):
    cause: str
    description: str  # follows "the port"
    model: Model
    sequence: Floats
    start: list[Values] | None = None


Change = Callable[[Any], Any]  # from a layer to the layer that the port computes
_ARRAYS = "kernel", "recurrent_kernel", "bias"
_ORDERS = {"iofg": " (ONNX's)", "igfo": " (TensorFlow 1's)", "rzn": " (PyTorch's)"}
_SIGMOIDS = {
    "sigmoid": "the plain sigmoid",
    "hard_sigmoid_keras2": "Keras 2's hard sigmoid (slope 0.2)",
    "hard_sigmoid_keras3": "Keras 3's hard sigmoid (slope 1/6)",
}


_LAYOUTS: dict[str, Callable[[Floats], Floats]] = {
    "as if it were stored transposed": lambda w: w.reshape(w.shape[::-1]).T,
    "from transposed storage, reshaped and not transposed back": lambda w: w.T.reshape(w.shape),
}
IN_THE_FORMULA = "missing-cell-activation", "stale-cell", "update-reversed"
Changes = Iterator[tuple[str, str, Change]]  # each with its cause and its description


def _scopes(layers: Sequence[Layer], kind: type, word: str) -> Iterator[tuple[list[Layer], str]]:
    """Every layer of a kind at once, and then each alone, with the words for where that is."""
    places = [index for index, layer in enumerate(layers) if isinstance(layer, kind)]
    if places:
        yield [layers[index] for index in places], ""
    for index in places if len(places) > 1 else ():
        yield [layers[index]], f", in {word} {index}"


def _changed(model: Model, where: Sequence[Layer], change: Change) -> Model:
    return replace(model, layers=substitute(model.layers, {x: change(x) for x in where}))


def in_steps(model: Model, sequence: Floats) -> Iterator[Mistake]:
    """The mistakes that show in the steps."""
    for kind, changes in _CHANGES.items():
        for where, place in _scopes(model.recurrent_layers, kind, "layer"):
            for cause, description, change in changes(model):
                yield Mistake(cause, description + place, _changed(model, where, change), sequence)
    if model.lstms and model.lstms != model.recurrent_layers:
        for cause, description, change in _in_any_cell():
            yield Mistake(
                cause, description, _changed(model, model.recurrent_layers, change), sequence
            )
    yield from _in_the_input(model, sequence)

    if not can_run_by_step(model):
        return
    states = plain.final_values(model, sequence)
    for kept in [("h", "c"), ("c",), ("h",)] if model.lstms else [("h",)]:
        description = f"does not reset {' and '.join(kept)}, and has run this input before"
        start = [{name: x * (name in kept) for name, x in last.items()} for last in states]
        yield Mistake("state-not-reset", description, model, sequence, start)


def _on_arrays(change: Callable[[Floats], Floats], *names: str) -> Change:
    return lambda layer: replace(layer, **{name: change(getattr(layer, name)) for name in names})


def _set(**fields: Any) -> Change:
    return lambda layer: replace(layer, **fields)


def _both(first: Change, second: Change) -> Change:
    return lambda layer: second(first(layer))


def _in_order(order: str, gates: str) -> Change:
    return _on_arrays(lambda w: reorder_gates(w, order, gates), *_ARRAYS)


def _by_gate(layout: Callable[[Floats], Floats], name: str) -> Change:
    def change(layer: Recurrent) -> Any:
        blocks = np.hsplit(getattr(layer, name), len(layer.GATES))
        return _set(**{name: np.hstack([layout(block) for block in blocks])})(layer)

    return change


def _without_last_row(weights: Floats) -> Floats:
    return np.vstack([weights[:-1], 0 * weights[-1]])


def _overwriting(layer: Recurrent) -> Recurrent:
    kind = slips.OverwritingGRU if isinstance(layer, GRU) else slips.OverwritingLSTM
    return slips.with_slip(kind, layer)


def _with_forget_bias(amount: float) -> Change:
    return _on_arrays(lambda bias: bias + np.repeat([0, amount, 0, 0], len(bias) // 4), "bias")


def _second_biases(model: Model) -> dict[Layer, Floats]:
    """Each recurrent layer's second bias, if its source had two. `import` keeps them for this."""
    if not (kept := model.provenance.get(SECOND_BIASES)):
        return {}
    try:
        # Put in the place of the layer's own, each is checked as any bias is.
        pairs = zip(model.recurrent_layers, kept, strict=True)
        return {layer: _set(bias=bias)(layer).bias for layer, bias in pairs}
    except (Error, TypeError, ValueError) as error:
        raise Error(
            f"the {SECOND_BIASES} of its provenance do not fit its layers; import it again",
            model.name,
        ) from error


def _in_gate_order(gates: str) -> Changes:
    for order in map("".join, itertools.permutations(gates)):
        if order != gates:
            description = f"takes the gates in the order {', '.join(order)}{_ORDERS.get(order, '')}"
            yield (
                "gate-order",
                f"{description}, and not {', '.join(gates)}",
                _in_order(order, gates),
            )
    count = len(gates)
    interleave = _on_arrays(lambda w: np.hstack([w[..., n::count] for n in range(count)]), *_ARRAYS)
    yield "gate-order", "takes each unit's gates to be side by side", interleave


def _in_any_cell() -> Changes:
    for how, on_array in ("", _on_arrays), ("gate by gate, ", _by_gate):
        for name, layout in _LAYOUTS.items():
            kernel, recurrent = (on_array(layout, array) for array in _ARRAYS[:2])
            yield "kernel-layout", f"reads the kernel {how}{name}", kernel
            yield "kernel-layout", f"reads the recurrent kernel {how}{name}", recurrent
            yield "kernel-layout", f"reads each kernel {how}{name}", _both(kernel, recurrent)
    for one, other in itertools.permutations(_LAYOUTS.values()):
        change = _both(_on_arrays(one, "kernel"), _on_arrays(other, "recurrent_kernel"))
        yield "kernel-layout", "reads one kernel transposed and the other reshaped", change
    for name, words in _SIGMOIDS.items():
        yield "gate-activation", f"uses {words} for the gates", _set(gate_activation=name)
    overwrites = "writes each unit's h inside the loop over units, where later units read it"
    yield "state-overwritten", overwrites, _overwriting
    for what, names in [
        ("input", _ARRAYS[:1]),
        ("h", _ARRAYS[1:2]),
        ("input and the last h", _ARRAYS[:2]),
    ]:
        change = _on_arrays(_without_last_row, *names)
        yield "short-loop", f"leaves the last {what} out of its sums", change


def _in_biases(model: Model, without_own: Change = lambda layer: layer) -> Changes:
    """`without_own` takes away the part of the second bias that a layer keeps apart."""
    yield (
        "missing-bias",
        "leaves out the bias",
        _both(_on_arrays(np.zeros_like, "bias"), without_own),
    )
    if second := _second_biases(model):
        words = "leaves out one of the source's two biases, PyTorch's"
        first_alone = _both(lambda x: replace(x, bias=x.bias - second[x]), without_own)
        yield "missing-bias", f"{words} bias_hh", first_alone
        yield "missing-bias", f"{words} bias_ih", lambda x: replace(x, bias=second[x])


def _in_an_lstm(model: Model) -> Changes:
    yield from _in_gate_order(LSTM.GATES)
    tf1 = _both(_in_order("igfo", LSTM.GATES), _with_forget_bias(1))
    yield "gate-order", "is TensorFlow 1's cell: i, g, f, o, with a forget_bias of 1", tf1
    yield "forget-bias", "adds a forget_bias of 1 where none belongs", _with_forget_bias(1)
    yield "forget-bias", "leaves out a forget_bias of 1", _with_forget_bias(-1)
    yield from _in_biases(model)
    yield "sigmoid-candidate", "uses a sigmoid for g", _set(candidate_activation="sigmoid")
    both = _set(candidate_activation="sigmoid", cell_activation="sigmoid")
    yield "sigmoid-candidate", "uses a sigmoid for g, and on c", both
    bare = _set(cell_activation="linear")
    yield "missing-cell-activation", "takes h = o * c, with no activation on c", bare
    stale = partial(slips.with_slip, slips.StaleCellLSTM)
    yield "stale-cell", "works out h from the c of the step before", stale
    yield from _in_any_cell()


def _in_a_gru(model: Model) -> Changes:
    yield from _in_gate_order(GRU.GATES)
    without_own = _on_arrays(np.zeros_like, "recurrent_bias")
    yield from _in_biases(model, without_own)
    yield "missing-bias", "leaves out the candidate's recurrent bias", without_own
    yield "sigmoid-candidate", "uses a sigmoid for n", _set(candidate_activation="sigmoid")
    other_side = "applies r on the other side of the product with h"
    yield "reset-placement", other_side, lambda x: replace(x, reset_after=not x.reset_after)
    yield "reset-placement", "adds the candidate's two biases together, outside r", _with_one_bias
    reversed_update = partial(slips.with_slip, slips.ReversedUpdateGRU)
    yield "update-reversed", "takes h = z * n + (1 - z) * h", reversed_update
    yield from _in_any_cell()


def _with_one_bias(layer: GRU) -> GRU:
    bias = layer.bias + np.pad(layer.recurrent_bias, (2 * layer.units, 0))
    return replace(layer, bias=bias, recurrent_bias=0 * layer.recurrent_bias)


_CHANGES: dict[type, Callable[[Model], Changes]] = {LSTM: _in_an_lstm, GRU: _in_a_gru}


def _in_the_input(model: Model, x: Floats) -> Iterator[Mistake]:
    unscaled, is_digit = replace(model, mean=0.0, std=1.0), model.input_name == "pixel/255"
    times_255 = "takes pixels of 0 to 255" if is_digit else "takes its input times 255"
    for description, taker, fed in [
        (times_255 + ", and not pixel/255" * is_digit, model, x * 255),
        ("leaves out the model's mean and std", unscaled, x),
        (f"{times_255}, with no mean and std", unscaled, x * 255),
        ("leaves out the model's mean", replace(model, mean=0.0), x),
        ("leaves out the model's std", replace(model, std=1.0), x),
        ("applies the mean and std twice", model, model.scale(x)),
        ("divides by 255 twice" if is_digit else "divides its input by 255", model, x / 255),
        ("divides by 256, and not 255", model, x * (255 / 256)),
        ("scales its input from 0 to 1 into -1 to 1", unscaled, 2 * x - 1),
        ("standardises with MNIST's 0.1307 and 0.3081", unscaled, (x - 0.1307) / 0.3081),
    ]:
        yield Mistake("input-scale", description, taker, fed)
    if isinstance(scaler := model.layers[0], Scale):
        without = replace(model, layers=model.layers[1:])
        yield Mistake("input-scale", "leaves out the scaling of each feature", without, x)
        yield Mistake("input-scale", "scales each feature twice", model, scaler.apply(x))
    yield Mistake("input-inverted", "takes 1 - x" + ", dark ink for light" * is_digit, model, 1 - x)
    yield Mistake("input-transposed", "feeds columns for rows", model, x.T.reshape(x.shape))


def in_outputs(model: Model) -> Iterator[tuple[str | None, str, Model]]:
    """The mistakes that show only in the outputs, as (cause, description, model)."""
    changes = [("missing-bias", "leaves out the Dense bias", _on_arrays(np.zeros_like, "bias"))]
    for name, layout in _LAYOUTS.items():
        change = _on_arrays(layout, "kernel")
        changes.append(("kernel-layout", f"reads the Dense kernel {name}", change))
    short = _on_arrays(_without_last_row, "kernel")
    changes.append(("short-loop", "leaves the last input out of the Dense layer's sums", short))
    for where, place in _scopes(model.denses, Dense, "Dense"):
        for cause, description, change in changes:
            yield cause, description + place, _changed(model, where, change)
    if isinstance(model.layers[-1], Scale):
        yield None, "leaves out the outputs' scaling", replace(model, layers=model.layers[:-1])
    for ending in (
        ("linear", "sigmoid", "softmax") if hasattr(model.layers[-1], "activation") else ()
    ):
        description = f"ends in {ending}, and the model in {model.output_activation}"
        yield None, description, _changed(model, model.layers[-1:], _set(activation=ending))
