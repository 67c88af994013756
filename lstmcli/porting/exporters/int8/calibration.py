"""The data from which an integer export takes its ranges, and the error that it adds on them."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from itertools import islice
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs import sequences
from lstmcli.inputs.datasets import load_dataset
from lstmcli.inputs.pages import Page
from lstmcli.inputs.streams import read_blocks
from lstmcli.network.activations import SOFTMAXES, Floats
from lstmcli.network.model import Model
from lstmcli.page.picture import open_picture
from lstmcli.porting.exporters.int8.quantising import Quantised, stream_floats
from lstmcli.readers.digits import DigitReader, digit_image

MOST_SAMPLES = 1000
_MOST_STEPS = 100_000  # in all the samples
_USUAL_STEPS = 1000  # of a sample, for a model that records none
_FEWEST_LEVELS = 100  # of the input's integers, across a feature's range


class Calibration(NamedTuple):
    batch: Floats  # (samples, steps, inputs)
    description: str
    readings: Floats | None = None  # all of a sensor's rows, of which `batch` may be a part


class AddedError(NamedTuple):
    largest: float
    mean: float
    largest_output: float
    agreeing: int | None  # the samples whose largest output is the same, for a classifier
    coarse_features: list[int]  # those, from 0, that the input's one scale has few levels for


def load(path: str | None, model: Model, steps: int | None, columns: Sequence[str]) -> Calibration:
    # A CSV may hold pixels, but for a model that reads no digits it is likelier to be a sequence.
    suffixes = (".npy",) if model.reads_digits else (".npy", ".csv", ".tsv")
    if model.takes.kind == "digit" and not (path and path.lower().endswith(suffixes)):
        return _digits(path)
    if path is None:
        raise Error("--int8 needs the range of its input; give --calibrate a sequence", model.name)
    with errors_for_path(path):
        return _sequences(path, model, steps or model.takes.shape[0] or _USUAL_STEPS, columns)


def _digits(path: str | None) -> Calibration:
    if path is None:
        names = (each for each in files("lstmcli_samples").iterdir() if each.name[0].isdigit())
        pages = [Page(name) for name in sorted(map(str, names))]
    else:
        dataset = load_dataset(path, "train")
        stride = -(-len(dataset.texts) // MOST_SAMPLES)
        if dataset.squares is not None:
            squares = dataset.squares[::stride]
            images = (squares / (255 if squares.dtype.kind in "iu" else 1)).astype(np.float32)
            if images[:, [0, -1]].mean() < 0.1:  # light on black already
                return Calibration(images, f"{len(images):,} images of {path}")
        pages = list(islice(dataset.pages(), 0, None, stride))
    found = [image for page in pages if (image := _crop(page)) is not None]
    if not found:
        raise Error("has no image in which a digit can be found", path)
    source = f"images of {path}" if path else "bundled samples (--calibrate takes your own)"
    return Calibration(np.stack(found), f"{len(found):,} {source}")


def _crop(page: Page) -> Floats | None:
    """Nothing for a blank or unreadable image, which the count that is printed leaves out."""
    with (
        suppress(Error),
        errors_for_path("an image"),
        open_picture(page, DigitReader.area) as picture,
    ):
        return digit_image(picture)
    return None


def _sequences(path: str, model: Model, steps: int, columns: Sequence[str]) -> Calibration:
    if path.lower().endswith(".npy") and (given := sequences.read_npy(path)).ndim == 3:
        count = max(1, min(MOST_SAMPLES, _MOST_STEPS // max(1, given.shape[1])))
        chosen = given[:: -(-len(given) // count) or 1]
        samples = [sequences.as_sequence(each, model) for each in chosen]
        if not samples:
            raise Error("is empty; give a sequence of real readings")
        white = 255 if model.takes.kind == "digit" and given.dtype.kind in "iu" else 1
        return Calibration(np.stack(samples) / white, f"{len(samples):,} sequence(s) of {path}")
    rows = np.vstack(list(read_blocks(path, model, columns)))
    steps = min(steps, len(rows))
    count = max(1, min(MOST_SAMPLES, _MOST_STEPS // steps, len(rows) - steps + 1))
    starts = np.linspace(0, len(rows) - steps, count).astype(int)
    batch = rows[starts[:, None] + np.arange(steps)]
    description = f"{count:,} window(s) of {steps:,} rows of {path}"
    return Calibration(batch, description, rows)


def added_error(model: Model, quantised: Quantised, batch: Floats) -> AddedError:
    """Against the float model's outputs, before any final softmax."""
    both = zip(
        stream_floats(model, batch), quantised.stream(quantised.to_integers(batch)), strict=True
    )
    steps = [(floats[-1]["h"], integers[-1]["h"]) for floats, integers in both]
    exact, rounded = np.swapaxes(steps if model.gives_every_step else steps[-1:], 0, 1)
    errors = np.abs(rounded * quantised.output_scale - exact)
    is_classifier = model.gives == "classes" or model.output_activation in SOFTMAXES
    is_same = (exact.argmax(axis=-1) == rounded.argmax(axis=-1)).all(axis=0)
    levels = np.ptp(batch, axis=(0, 1)) / quantised.input_scale
    is_coarse = (levels > 0) & (levels < _FEWEST_LEVELS) & (model.takes.kind != "digit")
    return AddedError(
        float(errors.max()),
        float(errors.mean()),
        float(np.abs(exact).max()),
        int(is_same.sum()) if is_classifier else None,
        np.flatnonzero(is_coarse).tolist(),
    )
