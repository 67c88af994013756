"""The kinds of layer. Each file holds one kind's weights, settings and equations."""

import importlib

from lstmcli.network.layers.base import Layer
from lstmcli.network.layers.bidirectional import Bidirectional
from lstmcli.network.layers.columns import ColumnsToSteps
from lstmcli.network.layers.conv2d import Conv2D
from lstmcli.network.layers.dense import Dense
from lstmcli.network.layers.folding import DepthToSpace, SpaceToDepth
from lstmcli.network.layers.last_step import LastStep
from lstmcli.network.layers.lstm import LSTM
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
    "Recurrent",
    "Skip",
    "SpaceToDepth",
    "Upsample",
]

# The file and the class for each `type`. Defining a class takes time that one image would notice,
# so a kind that is not imported above is loaded only for a model that has it.
KINDS = {
    "activation": ("activation", "Activation"),
    "average_pool1d": ("pool1d", "AveragePool1D"),
    "bidirectional": ("bidirectional", "Bidirectional"),
    "columns_to_steps": ("columns", "ColumnsToSteps"),
    "conv1d": ("conv1d", "Conv1D"),
    "conv2d": ("conv2d", "Conv2D"),
    "dense": ("dense", "Dense"),
    "depth_to_space": ("folding", "DepthToSpace"),
    "final_states": ("final_states", "FinalStates"),
    "flatten": ("flatten", "Flatten"),
    "gru": ("gru", "GRU"),
    "input_skip": ("input_skip", "InputSkip"),
    "last_step": ("last_step", "LastStep"),
    "lstm": ("lstm", "LSTM"),
    "max_of_steps": ("global_pool", "MaxOfSteps"),
    "max_pool1d": ("pool1d", "MaxPool1D"),
    "max_pool2d": ("max_pool2d", "MaxPool2D"),
    "mean_of_steps": ("global_pool", "MeanOfSteps"),
    "repeat": ("repeat", "Repeat"),
    "reverse": ("reverse", "Reverse"),
    "scale": ("scale", "Scale"),
    "skip": ("skip", "Skip"),
    "space_to_depth": ("folding", "SpaceToDepth"),
    "sub_windows": ("sub_windows", "SubWindows"),
    "upsample": ("upsample", "Upsample"),
}


def load_kind(name: str) -> type[Layer]:
    module, class_name = KINDS[name]
    kind: type[Layer] = getattr(importlib.import_module(f"{__name__}.{module}"), class_name)
    return kind
