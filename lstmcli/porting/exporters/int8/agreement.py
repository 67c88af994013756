"""Holding the integers to the floats on the calibration data, and finding what is to blame."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lstmcli.engine import tuned
from lstmcli.errors import errors_for_path
from lstmcli.network.activations import SOFTMAXES, Floats
from lstmcli.network.layers import LastStep
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.base import Container, Layer, apply_all, substitute, through
from lstmcli.network.model import Model
from lstmcli.porting.exporters.int8 import formats
from lstmcli.porting.exporters.int8.calibration import Calibration
from lstmcli.porting.exporters.int8.quantising import Quantised, quantise
from lstmcli.porting.exporters.summary import titles

MAX_ERROR = 0.02
_DAMPINGS = 0.02, 0.002, 0.1, 0.5  # each gives another rounding of the weights
_SAMPLES_AT_A_TIME = 128
_HOPELESS = 10  # times the limit: no other rounding makes up for that much


class Agreement(NamedTuple):
    """Of the outputs before any final softmax."""

    largest: float
    mean: float
    range: float  # of the floats' outputs
    share: float  # the error that counts, over that range
    answers: int  # the rows of outputs
    differing: int | None  # those whose largest output is another, for a classifier

    @property
    def worst(self) -> float:
        return max(self.share, (self.differing or 0) / self.answers)


def _agreement(model: Model, exact: Floats, rounded: Floats) -> Agreement:
    """A classifier may get a few answers wrong, so its worst few rows do not count."""
    exact, rounded = (outputs.reshape(-1, model.outputs) for outputs in (exact, rounded))
    errors, spread = np.abs(rounded - exact), float(np.ptp(exact))
    is_classifier = model.gives == "classes" or model.output_activation in SOFTMAXES
    counted = np.quantile(errors.max(axis=1), 1 - MAX_ERROR * is_classifier, method="higher")
    differing = int((exact.argmax(axis=1) != rounded.argmax(axis=1)).sum())
    return Agreement(
        float(errors.max()),
        float(errors.mean()),
        spread,
        float(counted) / (spread or float(np.abs(exact).max()) or 1),
        len(exact),
        differing if is_classifier else None,
    )


def _as_judged(model: Model, data: Calibration) -> Model:
    last_steps = [x for x in model.chain if isinstance(x, LastStep) and data.every_step_counts]
    nothing: dict[Layer, Layer] = dict.fromkeys(last_steps, Activation("linear"))
    return replace(model, layers=substitute(model.layers, nothing))


def measure(model: Model, quantised: Quantised, data: Calibration) -> Agreement:
    layers = _as_judged(quantised.integers, data).layers
    parts = np.array_split(data.batch, math.ceil(len(data.batch) / _SAMPLES_AT_A_TIME))
    rounded = np.concatenate([apply_all(layers, quantised.takes.to_integers(x)) for x in parts])
    exact = tuned.run_batch(_as_judged(quantised.floats, data), data.batch)
    return _agreement(model, exact, rounded * quantised.output_scale)


def best_integers(model: Model, data: Calibration, limit: float) -> tuple[Quantised, Agreement]:
    """The inputs share one scale, unless they do clearly better with their own. While the error is
    past the limit, the weights are rounded in other ways."""

    def best_for(takes: formats.Format) -> tuple[Quantised, Agreement]:
        tried = []
        for damping in _DAMPINGS:
            with errors_for_path(model.name):
                quantised = quantise(model, data.batch, takes, damping)
            tried.append((quantised, found := measure(model, quantised, data)))
            if not limit < found.worst < _HOPELESS * limit:
                break
        return min(tried, key=lambda pair: pair[1].worst)

    limit = min(limit, MAX_ERROR)
    _, with_one = shared = best_for(formats.shared_input(model, data.readings))
    if with_one.worst <= limit / 4 or model.takes.kind == "digit":
        return shared
    _, with_many = own = best_for(formats.own_inputs(model, data.readings))
    is_better = with_many.worst < with_one.worst / 3 or with_many.worst <= limit < with_one.worst
    return own if is_better else shared


@np.errstate(all="ignore")
def to_blame(model: Model, quantised: Quantised, data: Calibration) -> tuple[str, Agreement]:
    """The layer that does most harm when it alone is in integers, and that harm."""
    floats, batch = _as_judged(quantised.floats, data), data.batch
    exact = tuned.run_batch(floats, batch)

    def harm(suspect: Layer | None, x: Floats) -> Agreement:
        def apply(layer: Layer, x: Floats) -> Floats:
            if layer is suspect:
                layers, takes, gives = quantised.parts[layer]
                return gives.to_real(apply_all(layers, takes.to_integers(x))).astype(np.float32)
            return layer.combine(x, apply) if isinstance(layer, Container) else layer.apply(x)

        return _agreement(model, exact, through(floats.layers, x, apply))

    named, takes = titles(floats.layers), quantised.takes
    harms = [("the input", harm(None, takes.to_real(takes.to_integers(batch)).astype(np.float32)))]
    harms += [(f"the layer {named[layer]}", harm(layer, batch)) for layer in quantised.parts]
    return max(harms, key=lambda pair: (pair[1].worst, pair[1].mean))
