"""Our layers as a PyTorch module, and back. Tensors have the axes that the layers' arrays have."""

import dataclasses
from collections.abc import Callable, Collection
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from lstmcli.errors import Error
from lstmcli.network.activations import HARD_SIGMOID_SLOPES
from lstmcli.network.layers import (
    LSTM,
    Bidirectional,
    ColumnsToSteps,
    Conv2D,
    Dense,
    DepthToSpace,
    LastStep,
    Layer,
    Skip,
    SpaceToDepth,
    Upsample,
)
from lstmcli.network.layers.base import substitute, walk
from lstmcli.network.model import Model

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


class _Weights(nn.Module):
    """A layer's arrays as parameters. Each kernel is a matrix of (outputs, all that they read)."""

    def __init__(self, layer: LSTM | Dense | Conv2D, is_normalised: bool) -> None:
        super().__init__()
        self.layer = layer
        self.arrays = nn.ParameterDict(
            {
                name: torch.tensor(w.reshape(-1, w.shape[-1]).T.copy() if w.ndim > 1 else w)
                for name, w in layer.weights.items()
                if not (is_normalised and name == "bias")
            }
        )
        self.norm = nn.BatchNorm2d(layer.units, momentum=0.02) if is_normalised else None

    @torch.no_grad()
    def to_layer(self) -> Layer:
        arrays = dict(self.arrays)
        if norm := self.norm:
            assert norm.running_var is not None
            assert norm.running_mean is not None
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            arrays["kernel"] = arrays["kernel"] * gain[:, None]
            arrays["bias"] = norm.bias - gain * norm.running_mean
        changes: dict[str, Any] = {
            name: arrays[name].detach().numpy().T.reshape(old.shape)
            for name, old in self.layer.weights.items()
        }
        return dataclasses.replace(self.layer, **changes)

    def forward(self, x: Tensor) -> Tensor:
        """An LSTM's h at every step, or another layer's sums before its activation."""
        layer, kernel, bias = self.layer, self.arrays["kernel"], self.arrays.get("bias")
        if isinstance(layer, Dense):
            return functional.linear(x, kernel, bias)
        if isinstance(layer, LSTM):
            return self._recur(layer, x.transpose(0, 1), kernel, bias).transpose(0, 1)
        height, width = layer.kernel.shape[:2]
        kernel = kernel.view(layer.units, height, width, -1).movedim(3, 1)
        y = functional.conv2d(
            x.contiguous().movedim(3, 1), kernel, bias, layer.stride, (height // 2, width // 2)
        )
        return (self.norm(y) if self.norm else y).movedim(1, 3)

    def _recur(self, layer: LSTM, x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
        recurrent = self.arrays["recurrent_kernel"]
        h = c = x.new_zeros(x.shape[1], layer.units)
        if layer.is_standard:  # PyTorch's own loop is quicker
            weights = kernel, recurrent, bias, torch.zeros_like(bias)
            return torch.lstm(x, (h[None], c[None]), weights, True, 1, 0, True, False, False)[0]
        gate, candidate, cell = layer.activations
        outputs = []
        for from_input in functional.linear(x, kernel, bias):
            i, f, g, o = torch.addmm(from_input, h, recurrent.T).chunk(4, dim=1)
            c = _activate(gate, f) * c + _activate(gate, i) * _activate(candidate, g)
            h = _activate(gate, o) * _activate(cell, c)
            outputs.append(h)
        return torch.stack(outputs)


_WEIGHTED = (LSTM, Dense, Conv2D)
_KINDS = (
    *_WEIGHTED,
    *(Bidirectional, ColumnsToSteps, DepthToSpace, LastStep, Skip, SpaceToDepth, Upsample),
)


class Network(nn.Module):
    """Takes a batch of the model's inputs, and gives its logits: the last activation is left out.

    The `normalised` convolutions train with batch normalisation, which `to_model` folds in."""

    def __init__(self, model: Model, normalised: Collection[Layer] = ()) -> None:
        super().__init__()
        layers = list(walk(model.layers))
        for layer in layers:
            if not isinstance(layer, _KINDS) or getattr(layer, "merge", "concat") != "concat":
                raise Error(
                    f"`train` cannot train its {layer.TYPE} layer; use another model", model.name
                )
        self.model = model
        weighted = [layer for layer in layers if isinstance(layer, _WEIGHTED)]
        self.weights = nn.ModuleList(_Weights(layer, layer in normalised) for layer in weighted)

    def _own_weights(self) -> dict[Layer, _Weights]:
        return {each.layer: each for each in self.weights if isinstance(each, _Weights)}

    def forward(self, x: Tensor) -> Tensor:
        weights = self._own_weights()

        def apply(layer: Layer, x: Tensor) -> Tensor:
            match layer:
                case Dense() | Conv2D() if weights[layer] is not self.weights[-1]:
                    return _activate(layer.activation, weights[layer](x))
                case Dense() | Conv2D() | LSTM():
                    sums: Tensor = weights[layer](x)
                    return sums
                case Bidirectional(ahead, back):
                    return torch.cat([apply(ahead, x), apply(back, x.flip(1)).flip(1)], dim=2)
                case Upsample(size):
                    return functional.interpolate(x.movedim(3, 1), None, size).movedim(1, 3)
                case Skip():
                    return layer.combine(x, apply)  # type: ignore[arg-type, return-value]
            # The rest only move values about, in words that PyTorch shares with NumPy.
            return layer.apply(x)  # type: ignore[arg-type, return-value]

        scaling = self.model.for_pixels
        if (scaling.mean, scaling.std) != (0, 1):
            x = (x - scaling.mean) / scaling.std
        for layer in self.model.layers:
            x = apply(layer, x)
        return x

    def quick_logits(self, x: Tensor) -> Tensor:
        """Worked out in bfloat16, where the processor has it. Elsewhere that would be slow."""
        with torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported()):
            logits: Tensor = self(x)
        return logits.float()

    def to_model(self) -> Model:
        trained = {layer: each.to_layer() for layer, each in self._own_weights().items()}
        return dataclasses.replace(self.model, layers=substitute(self.model.layers, trained))
