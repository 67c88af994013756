"""The kinds of layer. Each file holds one kind's weights, settings and equations."""

from lstmcli.network.layers.base import Layer
from lstmcli.network.layers.bidirectional import Bidirectional
from lstmcli.network.layers.columns import ColumnsToSteps
from lstmcli.network.layers.conv2d import Conv2D
from lstmcli.network.layers.dense import Dense
from lstmcli.network.layers.folding import DepthToSpace, SpaceToDepth
from lstmcli.network.layers.last_step import LastStep
from lstmcli.network.layers.lstm import LSTM
from lstmcli.network.layers.max_pool2d import MaxPool2D
from lstmcli.network.layers.recurrent import Recurrent
from lstmcli.network.layers.skip import Skip
from lstmcli.network.layers.upsample import Upsample

__all__ = [
    "LSTM",
    "Bidirectional",
    "ColumnsToSteps",
    "Conv2D",
    "Dense",
    "DepthToSpace",
    "LastStep",
    "Layer",
    "MaxPool2D",
    "Recurrent",
    "Skip",
    "SpaceToDepth",
    "Upsample",
]

KINDS: tuple[type[Layer], ...] = (
    Bidirectional,
    ColumnsToSteps,
    Conv2D,
    Dense,
    DepthToSpace,
    LastStep,
    LSTM,
    MaxPool2D,
    Skip,
    SpaceToDepth,
    Upsample,
)
