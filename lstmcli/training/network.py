"""A model as a PyTorch module, and back."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lstmcli.errors import Error
from lstmcli.network.activations import HARD_SIGMOID_SLOPES, Floats
from lstmcli.network.layers import LSTM, Conv2D, Dense, LastStep, Layer
from lstmcli.network.model import SIDE, Model, digit_labels, stack
from lstmcli.training.recipes import Recipe

_FUNCTIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": torch.relu,
    "linear": lambda z: z,
    "softmax": lambda z: z.softmax(-1),
}


def activate(name: str, z: Tensor) -> Tensor:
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


class Trainable(nn.Module):
    """Holds a layer's arrays as parameters, transposed to PyTorch's (outputs, inputs)."""

    def __init__(self, layer: LSTM | Dense | Conv2D) -> None:
        super().__init__()
        self.layer = layer
        self.weights = nn.ParameterDict(
            {name: nn.Parameter(torch.tensor(w.T.copy())) for name, w in layer.weights.items()}
        )

    def to_layer(self) -> Layer:
        arrays: dict[str, Any] = {
            name: value.detach().numpy().T.copy() for name, value in self.weights.items()
        }
        return dataclasses.replace(self.layer, **arrays)

    def forward(self, x: Tensor) -> Tensor:
        """An LSTM's h at every step, or another layer's sums before its activation."""
        kernel, bias = self.weights["kernel"], self.weights["bias"]
        if isinstance(self.layer, Dense):
            return nn.functional.linear(x, kernel, bias)
        if isinstance(self.layer, Conv2D):  # on (count, height, width, channels), as a model has it
            kernel = kernel.transpose(2, 3)
            margins = kernel.shape[2] // 2, kernel.shape[3] // 2
            y = nn.functional.conv2d(x.movedim(3, 1), kernel, bias, self.layer.stride, margins)
            return y.movedim(1, 3)
        recurrent = self.weights["recurrent_kernel"]
        h = c = x.new_zeros(x.shape[1], self.layer.units)
        if self.layer.is_standard:  # PyTorch's own loop is quicker
            weights = kernel, recurrent, bias, torch.zeros_like(bias)
            return torch.lstm(x, (h[None], c[None]), weights, True, 1, 0, True, False, False)[0]
        gate, candidate, cell = self.layer.activations
        outputs = []
        for from_input in nn.functional.linear(x, kernel, bias):
            i, f, g, o = torch.addmm(from_input, h, recurrent.T).chunk(4, dim=1)
            c = activate(gate, f) * c + activate(gate, i) * activate(candidate, g)
            h = activate(gate, o) * activate(cell, c)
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
        self.lstms = [Trainable(layer) for layer in model.lstms]
        self.denses = [Trainable(layer) for layer in model.denses]
        self.layers = nn.ModuleList([*self.lstms, *self.denses])

    def forward(self, images: Tensor) -> Tensor:
        x = ((images - self.model.mean) / self.model.std).transpose(0, 1)  # (steps, count, inputs)
        for layer in self.lstms:
            x = layer(x)
        x = x[-1]
        for layer, dense in zip(self.denses, self.model.denses, strict=True):
            x = layer(x) if layer is self.denses[-1] else activate(dense.activation, layer(x))
        return x

    def to_model(self) -> Model:
        lstms, denses = (
            [each.to_layer() for each in layers] for layers in (self.lstms, self.denses)
        )
        return dataclasses.replace(self.model, layers=(*lstms, LastStep(), *denses))
