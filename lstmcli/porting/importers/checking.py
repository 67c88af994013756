"""Holding an imported model to outputs that its source gave."""

from typing import NamedTuple

import numpy as np

from lstmcli.engine import tuned
from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.sequences import read_npy
from lstmcli.network.model import Model
from lstmcli.porting.importers.draft import TOOK_BYTES, Array

TOLERANCE = 1e-4  # and that share of a larger output, or of the outputs' scale


class Check(NamedTuple):
    passed: bool
    message: str


def check(model: Model, input_path: str, expected_path: str) -> Check:
    batch, expected = _numbers(input_path), _numbers(expected_path)
    if model.provenance.get(TOOK_BYTES) and batch.max() > 1:  # as the source was given it
        batch = batch / np.float32(255)
    with errors_for_path(input_path):
        outputs = tuned.run_batch(model, _as_batch(batch, model))
    if outputs.squeeze().shape != expected.squeeze().shape:
        shapes = f"the model gives the shape {outputs.shape}, and {expected_path} {expected.shape}"
        return Check(False, f"Check failed: {shapes}; see --readout.")
    expected = expected.reshape(outputs.shape)
    errors = np.abs(outputs - expected)
    shares = errors / np.maximum(model.output_size, np.abs(expected))
    if (shares <= TOLERANCE).all():
        agree = f"{errors.size:,} outputs agree, and the largest difference is {errors.max():.1e}"
        return Check(True, f"Checked: {agree}.")
    worst = np.unravel_index(shares.argmax(), shares.shape)
    return Check(
        False,
        f"Check failed: output {list(map(int, worst))} is {outputs[worst]:.7g}, and "
        f"{expected_path} has {expected[worst]:.7g}; look at the scaling and at each assumption.",
    )


def _numbers(path: str) -> Array:
    with errors_for_path(path), np.errstate(over="ignore"):
        values = read_npy(path)
        if values.dtype.kind not in "fiub" or not values.size:
            raise Error("holds no real numbers; save the model's own array with numpy.save")
        if not np.isfinite(values := values.astype(np.float32)).all():
            raise Error("holds NaN or infinity; check with an input that has finite outputs")
        return values


def _as_batch(values: Array, model: Model) -> Array:
    """(N, steps, features), from that, from one sequence, or from a flat row for each sample."""
    steps = model.takes.shape[0]
    if values.ndim == 2 and values.shape[1] == model.inputs and steps != 1:
        values = values[None]
    elif values.ndim == 1 and model.inputs == 1:
        values = values[None, :, None]
    elif steps and values.ndim > 1 and values[0].size == steps * model.inputs:
        if values[0].squeeze().ndim < 2 or values[0].squeeze().shape == (steps, model.inputs):
            values = values.reshape(len(values), steps, model.inputs)
    elif values.ndim == 2 and model.inputs == 1:
        values = values[..., None]
    model.check_batch_shape(values.shape)
    return values
