"""A model as a PyTorch module, and back."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lstmcli.errors import Error
from lstmcli.network.activations import HARD_SIGMOID_SLOPES, Floats
from lstmcli.network.layers import LSTM, Dense, LastStep
from lstmcli.network.model import SIDE, Model, digit_labels, stack
from lstmcli.training.recipes import Recipe

_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "linear": lambda z: z,
    "softmax": lambda z: z.softmax(-1),
}


def _activate(name: str, z: Tensor) -> Tensor:
    if name in HARD_SIGMOID_SLOPES:
        return (HARD_SIGMOID_SLOPES[name] * z + 0.5).clamp(0, 1)
    return _FUNCTIONS[name](z)


def fresh_model(recipe: Recipe, seed: int) -> Model:
    """Starting weights as Keras draws them: Glorot, orthogonal, and a forget bias of 1."""
    rng = np.random.default_rng(seed)
    width, outputs = recipe.units, recipe.outputs

    def glorot(rows: int, columns: int) -> Floats:
        limit = np.sqrt(6 / (rows + columns))
        return rng.uniform(-limit, limit, (rows, columns)).astype(np.float32)

    lstms = tuple(
        LSTM(
            glorot(inputs, 4 * width),
            np.linalg.qr(rng.normal(size=(4 * width, width)))[0].T.astype(np.float32),
            np.repeat(np.array([0, 1, 0, 0], np.float32), width),
        )
        for inputs in [SIDE] + [width] * (recipe.layers - 1)
    )
    head = Dense(glorot(width, outputs), np.zeros(outputs, np.float32), recipe.activation)
    return stack(lstms, [head], digit_labels(outputs), mean=recipe.mean, std=recipe.std)


class _Layer(nn.Module):
    """Holds a layer's arrays as parameters, transposed to PyTorch's (outputs, inputs)."""

    def __init__(self, layer: LSTM | Dense) -> None:
        super().__init__()
        self.layer = layer
        self.weights = nn.ParameterDict(
            {name: nn.Parameter(torch.tensor(w.T.copy())) for name, w in layer.weights.items()}
        )

    def arrays(self) -> dict[str, Any]:
        return {name: value.detach().numpy().T.copy() for name, value in self.weights.items()}

    def forward(self, x: Tensor) -> Tensor:
        """An LSTM's h at every step, or a Dense layer's sums before its activation."""
        kernel, bias = self.weights["kernel"], self.weights["bias"]
        if isinstance(self.layer, Dense):
            return nn.functional.linear(x, kernel, bias)
        recurrent = self.weights["recurrent_kernel"]
        gate, candidate, cell = self.layer.activations
        h = c = x.new_zeros(x.shape[1], self.layer.units)
        outputs = []
        for from_input in nn.functional.linear(x, kernel, bias):
            i, f, g, o = torch.addmm(from_input, h, recurrent.T).chunk(4, dim=1)
            c = _activate(gate, f) * c + _activate(gate, i) * _activate(candidate, g)
            h = _activate(gate, o) * _activate(cell, c)
            outputs.append(h)
        return torch.stack(outputs)


class Network(nn.Module):
    """Gives the last layer's sums before its activation, which are the logits."""

    def __init__(self, model: Model) -> None:
        super().__init__()
        model.check_is_stack("train")
        if model.lstms != model.recurrent_layers:
            raise Error("`train` takes LSTM layers and no GRU; use another model", model.name)
        self.model = model
        self.lstms = [_Layer(layer) for layer in model.lstms]
        self.denses = [_Layer(layer) for layer in model.denses]
        self.layers = nn.ModuleList([*self.lstms, *self.denses])

    def forward(self, images: Tensor) -> Tensor:
        x = ((images - self.model.mean) / self.model.std).transpose(0, 1)  # (steps, count, inputs)
        for layer in self.lstms:
            x = layer(x)
        x = x[-1]
        for layer, dense in zip(self.denses, self.model.denses, strict=True):
            x = layer(x) if layer is self.denses[-1] else _activate(dense.activation, layer(x))
        return x

    def to_model(self) -> Model:
        lstms, denses = (
            [dataclasses.replace(each.layer, **each.arrays()) for each in layers]
            for layers in (self.lstms, self.denses)
        )
        return dataclasses.replace(self.model, layers=(*lstms, LastStep(), *denses))
