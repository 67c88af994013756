"""A reader of a few lines, so that tests of logic do not depend on the bundled one's weights."""

from pathlib import Path

import numpy as np

from lstmcli.network.layers import ColumnsToSteps, Conv2D, Dense
from lstmcli.network.model import LINE_HEIGHT, Input, Model
from lstmcli.network.modelfile import save_model


def always(label, labels=("", *"0123456789#"), saved_as=None):
    """It reads any line as that one label, at 1.000."""
    bias = 30 * np.float32([each == label for each in labels])
    columns = Conv2D(np.zeros((1, 1, 1, 1), np.float32), np.zeros(1, np.float32), (LINE_HEIGHT, 4))
    scores = Dense(np.zeros((1, len(labels)), np.float32), bias, "softmax")
    layers = columns, ColumnsToSteps(), scores
    model = Model(layers, Input.line(LINE_HEIGHT), "ctc", labels=labels)
    if saved_as:
        save_model(model, Path(saved_as))
    return model
