"""Small random networks of the two shapes that read pages and lines."""

import numpy as np

from lstmcli.network.layers import (
    LSTM,
    Bidirectional,
    ColumnsToSteps,
    Conv2D,
    Dense,
    DepthToSpace,
    Skip,
    SpaceToDepth,
    Upsample,
)
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.max_pool2d import MaxPool2D
from lstmcli.network.model import Input, Model


class RandomLayers:
    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def weights(self, *shape):
        return self.rng.normal(0, 1 / np.sqrt(np.prod(shape[:-1] or 9)), shape).astype(np.float32)

    def conv(self, inputs, units, size=(3, 3), stride=(1, 1), activation="relu"):
        return Conv2D(self.weights(*size, inputs, units), self.weights(units), stride, activation)

    def dense(self, inputs, units, activation="linear"):
        return Dense(self.weights(inputs, units), self.weights(units), activation)

    def lstm(self, inputs, units, *activations):
        shapes = (inputs, 4 * units), (units, 4 * units), (4 * units,)
        return LSTM(*(self.weights(*shape) for shape in shapes), *activations)

    def gru(self, inputs, units, *settings):
        shapes = (inputs, 3 * units), (units, 3 * units), (3 * units,), (units,)
        return GRU(*(self.weights(*shape) for shape in shapes), *settings)


def u_net(widths=(4, 5, 6)):
    make = RandomLayers()

    def level(width, deeper, *deepest):
        inner = [level(deeper, *deepest), make.conv(deeper, deeper)] if deepest else []
        down, up = make.conv(width, deeper, stride=(2, 2)), make.conv(deeper, width, (1, 1))
        return Skip([down, make.conv(deeper, deeper), *inner, up, Upsample()])

    layers = (
        SpaceToDepth(),
        make.conv(12, widths[0]),
        level(*widths),
        make.conv(widths[0], 8, activation="sigmoid"),
        DepthToSpace(),
    )
    return Model(layers, Input.page(3), "map", labels=("pen", "rule"))


def line_reader(height=8, channels=3, units=4):
    make = RandomLayers()
    layers = (
        make.conv(1, channels),
        MaxPool2D((2, 2)),
        make.conv(channels, channels),
        MaxPool2D((2, 1)),
        ColumnsToSteps(),
        make.dense(height // 4 * channels, units, "relu"),
        Bidirectional(make.lstm(units, units), make.lstm(units, units)),
        make.dense(2 * units, 4, "softmax"),
    )
    labels = "", "0", "1", "."
    return Model(layers, Input.line(height), "ctc", 0.5, 2.0, labels, 1.25, 0.8)
