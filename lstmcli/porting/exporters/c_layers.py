"""The C for each kind of layer."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from lstmcli.network.activations import Floats
from lstmcli.network.layers import LSTM, Dense, LastStep, Layer
from lstmcli.network.model import Model
from lstmcli.porting.exporters.c_text import fill

# Each activation has a template, apply_NAME.c, and comes after those that it calls.
_CALLS = {
    "clamp": (),
    "tanh": ("clamp",),
    "sigmoid": ("clamp", "tanh"),
    "hard_sigmoid_keras2": ("clamp",),
    "hard_sigmoid_keras3": ("clamp",),
    "relu": ("clamp",),
    "linear": (),
    "softmax": (),
}


class Program:
    """A stack as C statements. Those before its read-out make `step`, and the rest `output`."""

    def __init__(self, model: Model, prefix: str) -> None:
        self.step: list[str] = []
        self.output: list[str] = []
        self.weights: dict[str, Floats] = {}
        self.descriptions: list[str] = []
        self._prefix, self._last, self._outputs = prefix, model.layers[-1], model.outputs
        self._x = "scaled"  # the array that holds the next layer's input
        self._state_offset = 0
        self._counts: Counter[str] = Counter()
        self._activations: set[str] = set()
        for layer in model.layers:
            _WRITERS[type(layer)](self, layer)

    @property
    def activation_functions(self) -> str:
        """Only those that are called, since an unused one is a warning."""
        used = (name for name in _CALLS if name in self._activations)
        return "\n".join(fill(f"apply_{name}.c") for name in used).strip()

    def _activation(self, name: str) -> str:
        self._activations |= {name, *_CALLS[name]}
        return f"apply_{name}"

    def _declare(self, layer: Layer, word: str) -> str:
        """Take in a layer's weights, and give the start of their names."""
        name = f"{self._prefix}_{word}{self._counts[word]}"
        self._counts[word] += 1
        self.weights |= {f"{name}_{part}": array for part, array in layer.weights.items()}
        return name

    def _lstm(self, layer: LSTM) -> None:
        name, width, offset = self._declare(layer, "layer"), 4 * layer.units, self._state_offset
        c, h = (f"state->{part}" + (f" + {offset}" if offset else "") for part in "ch")
        activations = ", ".join(map(self._activation, layer.activations))
        self.descriptions.append(f"LSTM of {layer.units} ({', '.join(layer.activations)})")
        self.step += [
            f"memcpy(z, {name}_bias, sizeof {name}_bias);",
            f"add_product(z, {width}, {self._x}, {layer.inputs}, {name}_kernel);",
            f"add_product(z, {width}, {h}, {layer.units}, {name}_recurrent_kernel);",
            f"update(z, {c}, {h}, {layer.units}, {activations});",
            "",
        ]
        self._x, self._state_offset = h, offset + layer.units

    def _last_step(self, layer: LastStep) -> None:
        if layer is self._last:  # otherwise the next layer reads the state where it is
            self.output.append(f"memcpy(y, {self._x}, {self._outputs} * sizeof *y);")

    def _dense(self, layer: Dense) -> None:
        y = "y" if layer is self._last else f"hidden{self._counts['dense']}"
        name = self._declare(layer, "dense")
        self.descriptions.append(f"Dense of {layer.units} ({layer.activation})")
        if y != "y":
            self.output.append(f"float {y}[{layer.units}];")
        self.output += [
            f"memcpy({y}, {name}_bias, sizeof {name}_bias);",
            f"add_product({y}, {layer.units}, {self._x}, {layer.inputs}, {name}_kernel);",
            f"{self._activation(layer.activation)}({y}, {layer.units});",
            "",
        ]
        self._x = y


_WRITERS: dict[type[Layer], Callable[[Program, Any], None]] = {
    LSTM: Program._lstm,
    LastStep: Program._last_step,
    Dense: Program._dense,
}
