import dataclasses

import numpy as np
import pytest

import lstmcli
from lstmcli.training.calibration import calibrate
from lstmcli.training.examples import Examples
from tests.helpers import random_model


def test_calibration_recovers_a_known_temperature():
    model, rng = random_model(units=(8,)), np.random.default_rng(0)
    sharp = dataclasses.replace(model.denses[0], kernel=20 * model.denses[0].kernel)
    model = dataclasses.replace(model, layers=(*model.layers[:-1], sharp))
    images = rng.normal(size=(4000, 2, 28)).astype(np.float32)
    logits = lstmcli.forward(model, images)
    labels = (logits / 2 + rng.gumbel(size=logits.shape)).argmax(axis=1)  # softmax(logits / 2)
    assert calibrate(model, Examples(images, labels)).temperature == pytest.approx(2, abs=0.15)
