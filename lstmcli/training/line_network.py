"""A number reader's own layers as a PyTorch module, to be trained further."""

import dataclasses

import torch
from torch import Tensor, nn

from lstmcli.errors import Error
from lstmcli.network.layers import (
    LSTM,
    Bidirectional,
    ColumnsToSteps,
    Conv2D,
    Dense,
    Layer,
    SpaceToDepth,
)
from lstmcli.network.model import Model
from lstmcli.training.network import Trainable, activate
from lstmcli.training.number_network import LABELS


class _BothWays(nn.Module):
    def __init__(self, ahead: LSTM, back: LSTM) -> None:
        super().__init__()
        self.ahead, self.back = Trainable(ahead), Trainable(back)

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([self.ahead(x), self.back(x.flip(0)).flip(0)], dim=2)

    def to_layer(self) -> Layer:
        ahead, back = self.ahead.to_layer(), self.back.to_layer()
        assert isinstance(ahead, LSTM)
        assert isinstance(back, LSTM)
        return Bidirectional(ahead, back)


class _Rearranging(nn.Module):
    def __init__(self, layer: SpaceToDepth | ColumnsToSteps) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Tensor) -> Tensor:
        """From (count, height, width, channels)."""
        if isinstance(self.layer, ColumnsToSteps):
            return x.movedim(2, 0).flatten(2)  # (steps, count, features)
        (count, height, width, _), side = x.shape, self.layer.size
        squares = x.reshape(count, height // side, side, width // side, -1)
        return squares.transpose(2, 3).flatten(3)

    def to_layer(self) -> Layer:
        return self.layer


def _part(layer: Layer) -> Trainable | _BothWays | _Rearranging | None:
    match layer:
        case Conv2D() | Dense() | LSTM():
            return Trainable(layer)
        case Bidirectional(LSTM() as ahead, LSTM() as back, "concat"):
            return _BothWays(ahead, back)
        case SpaceToDepth() | ColumnsToSteps():
            return _Rearranging(layer)
    return None


class LineNetwork(nn.Module):
    def __init__(self, model: Model) -> None:
        super().__init__()
        self.model = model
        self.parts = [part for part in map(_part, model.layers) if part]
        if len(self.parts) < len(model.layers) or model.labels != LABELS:
            raise Error(
                "its layers or labels are not of the kind that `train` can tune; "
                "start from `numbers`, or a model that was tuned from it",
                model.name,
            )
        self.layers = nn.ModuleList(self.parts)

    def forward(self, lines: Tensor) -> Tensor:
        """(count, 32, width) to the logits (steps, count, labels)."""
        x = (lines[..., None] - self.model.mean) / self.model.std
        for part, layer in zip(self.parts[:-1], self.model.layers, strict=False):
            x = (
                activate(layer.activation, part(x))
                if isinstance(layer, Conv2D | Dense)
                else part(x)
            )
        logits: Tensor = self.parts[-1](x)
        return logits

    def to_model(self) -> Model:
        return dataclasses.replace(self.model, layers=tuple(p.to_layer() for p in self.parts))
