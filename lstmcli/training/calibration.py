"""The temperature and the confidence threshold, from held-out examples."""

import dataclasses

import numpy as np

from lstmcli.engine.tuned import run_batch
from lstmcli.network.activations import softmax
from lstmcli.network.model import Model
from lstmcli.network.scores import logits
from lstmcli.training.examples import Examples

_PRECISION = 0.995  # wanted of the readings that pass the threshold
_THRESHOLDS = (0.97, 0.98, 0.99)  # other people's photos need more caution than held-out data


def calibrate(model: Model, examples: Examples) -> Model:
    values = logits(model, run_batch(model, examples.images))
    rows = np.arange(len(values))
    # Platt's targets: a few examples, all read rightly, are no proof of certainty.
    doubt = 1 / (len(values) + 2)

    def loss(temperature: float) -> float:
        logs = np.log(softmax(values / np.float32(temperature)) + 1e-30)
        return float(-(1 - doubt) * logs[rows, examples.labels].mean() - doubt * logs.mean())

    temperature = round(min(np.geomspace(0.25, 8, 140).tolist(), key=loss), 3)
    scores = softmax(values / np.float32(temperature))[:, :10]
    confidence, right = scores.max(axis=1), scores.argmax(axis=1) == examples.labels
    for threshold in _THRESHOLDS:
        passed = right[confidence >= threshold]
        if passed.size and passed.mean() >= _PRECISION:
            break
    return dataclasses.replace(model, temperature=temperature, min_confidence=threshold)
