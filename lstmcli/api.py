"""The Python API. Import it from `lstmcli`."""

import functools
import os
import warnings
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from lstmcli.engine import tuned
from lstmcli.errors import Error
from lstmcli.inputs.pages import Page
from lstmcli.inputs.sources import Source
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.network.modelfile import BUNDLED, load_model
from lstmcli.reading.batch import read_all
from lstmcli.reading.reader import Reader
from lstmcli.reading.result import Result
from lstmcli.tracing.values import LSTMValues

__all__ = [
    "Error",
    "LSTMValues",
    "Model",
    "Result",
    "forward",
    "load_model",
    "predict",
    "predict_many",
    "trace",
]

ModelOrName = Model | str | os.PathLike[str] | None
_bundled = functools.cache(load_model)


def _resolve(model: ModelOrName) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str | os.PathLike | None):
        raise Error(
            f"a model is a name, a path or what load_model gives, not {type(model).__name__}; "
            "check the order of the arguments"
        )
    return _bundled(model or "default") if model in (None, *BUNDLED) else load_model(model or "")


def _check_jobs(jobs: int) -> None:
    if not isinstance(jobs, int) or jobs < 1:
        raise Error(f"jobs must be a whole number from 1, not {jobs!r}")


def predict(
    image: Source,
    model: ModelOrName = None,
    *,
    raw: bool = False,
    ink: str = "auto",
    min_confidence: float | None = None,
) -> Result:
    """Read the digit in a path, a PIL image or an array (uint8, or floats from 0 to 1).

    Raises `lstmcli.Error` if the image cannot be read."""
    return Reader(_resolve(model), raw, ink, min_confidence).read(image)


def predict_many(
    paths: Iterable[Source],
    model: ModelOrName = None,
    jobs: int = 1,
    *,
    raw: bool = False,
    ink: str = "auto",
    min_confidence: float | None = None,
) -> Iterator[Result]:
    """One result per image, in order and as each is ready, from `jobs` processes.

    An image that cannot be read gives a result whose status is "error"."""
    _check_jobs(jobs)
    if isinstance(paths, str | os.PathLike):
        raise Error("predict_many takes several paths; put this one in a list", paths)
    reader = Reader(_resolve(model), raw, ink, min_confidence)
    reader.model.check_reads_digits()
    return read_all(reader, map(Page, paths), jobs)


def trace(
    source: Source, model: ModelOrName = None, *, raw: bool = False, ink: str = "auto"
) -> list[LSTMValues]:
    """For each LSTM layer, its x, i, f, g, o, c and h as (steps, width) arrays.

    `source` is an image, as for `predict`, or the path of a .csv or .npy sequence. docs/trace.md
    says when an array is taken as a sequence."""
    from lstmcli.tracing.loading import load_input  # `predict` needs none of it
    from lstmcli.tracing.recording import record_all

    model = _resolve(model)
    sequence, _ = load_input(source, model, raw, ink)
    return [LSTMValues(**values) for values in record_all(model, sequence)]


def forward(model: ModelOrName, batch: ArrayLike, jobs: int = 1) -> Floats:
    """The last layer's own outputs (N, outputs) for `batch` (N, steps, features) as pixel/255,
    from `jobs` threads. A model with an output at every step gives (N, steps, outputs)."""
    _check_jobs(jobs)
    model = _resolve(model)
    try:
        given = np.asarray(batch)
        with np.errstate(over="ignore"):
            values = given.astype(np.float32, copy=False)
    except (TypeError, ValueError) as error:
        raise Error(f"the batch is not an array of numbers ({error})") from error
    model.check_batch_shape(values.shape)
    if not np.isfinite(values).all():
        raise Error("the batch holds NaN or infinity")
    if model.takes.kind == "digit" and given.dtype.kind in "iu" and values.max(initial=0) > 1:
        # Not an error, since a model may have been trained on such pixels.
        message = f"forward takes pixel/255, and this batch is {given.dtype}; divide it by 255"
        warnings.warn(message, stacklevel=2)
    outputs = tuned.run_batch(model, values, jobs)
    model.check_finite("on the way to its outputs", outputs)
    return outputs
