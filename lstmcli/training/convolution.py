"""A convolution for training, with the batch normalisation that is later folded into it."""

import torch
from torch import Tensor, nn

from lstmcli.network.layers import Conv2D


class Convolution(nn.Module):
    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int = 3,
        stride: tuple[int, int] = (1, 1),
        activation: str = "relu",
        is_normalised: bool = True,
    ) -> None:
        super().__init__()
        self.activation = activation
        self.weights = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=not is_normalised)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.02) if is_normalised else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.norm(self.weights(x))
        return y.relu_() if self.activation == "relu" else y

    @torch.no_grad()
    def to_layer(self) -> Conv2D:
        kernel, bias = self.weights.weight.permute(2, 3, 1, 0), self.weights.bias
        if isinstance(norm := self.norm, nn.BatchNorm2d):
            assert norm.running_var is not None
            assert norm.running_mean is not None
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            kernel, bias = kernel * gain, norm.bias - gain * norm.running_mean
        assert bias is not None
        down, across = self.weights.stride
        return Conv2D(
            kernel.detach().numpy(), bias.detach().numpy(), (down, across), self.activation
        )
