"""The data from which an integer export takes its ranges."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from itertools import islice
from typing import NamedTuple

import numpy as np

from lstmcli.engine.streaming import can_run_by_step
from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs import sequences
from lstmcli.inputs.datasets import load_dataset
from lstmcli.inputs.pages import Page
from lstmcli.inputs.streams import read_blocks
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import shape_after
from lstmcli.network.model import Model
from lstmcli.page.picture import open_picture
from lstmcli.readers.digits import DigitReader, digit_image

MOST_SAMPLES, _FEWEST_SAMPLES = 1000, 20
_MOST_STEPS = 100_000  # in all the samples
_USUAL_STEPS = 1000  # of a sample, for a model that records none


class Calibration(NamedTuple):
    batch: Floats  # (samples, steps, inputs)
    description: str
    readings: Floats  # all the rows, of which `batch` may be a part
    every_step_counts: bool = False  # and not just the last, towards the error


def load(path: str | None, model: Model, steps: int | None, columns: Sequence[str]) -> Calibration:
    # A CSV may hold pixels, but for a model that reads no digits it is likelier to be a sequence.
    suffixes = (".npy",) if model.reads_digits else (".npy", ".csv", ".tsv")
    if model.takes.kind == "digit" and not (path and path.lower().endswith(suffixes)):
        images, description = _digits(path)
        images = images * np.float32(model.white)
        return Calibration(images, description, images)
    if path is None:
        raise Error("--int8 needs the range of its input; give --calibrate a sequence", model.name)
    with errors_for_path(path):
        steps = steps or model.takes.shape[0]
        data = _sequences(path, model, steps or model.steps_near(_USUAL_STEPS), columns)
        shape_after(model.layers, data.batch.shape[1:])  # some layers need so many steps
    # The last steps of a few sequences, or of long ones that overlap, say little of the range.
    is_scant = len(data.batch) < _FEWEST_SAMPLES or (not steps and data.batch is not data.readings)
    is_stream = model.takes.kind == "sequence" and can_run_by_step(model)
    return data._replace(every_step_counts=is_stream and is_scant)


def _digits(path: str | None) -> tuple[Floats, str]:
    """As pixel/255."""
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
                return images, f"{len(images):,} images of {path}"
        pages = list(islice(dataset.pages(), 0, None, stride))
    found = [image for page in pages if (image := _crop(page)) is not None]
    if not found:
        raise Error("has no image in which a digit can be found", path)
    source = f"images of {path}" if path else "bundled samples (--calibrate takes your own)"
    return np.stack(found), f"{len(found):,} {source}"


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
        are_bytes = model.input_name == "pixel/255" and given.dtype.kind in "iu"
        batch = np.stack(samples) / np.float32(255 if are_bytes else 1)
        return Calibration(batch, f"{len(samples):,} sequence(s) of {path}", batch)
    rows = np.vstack(list(read_blocks(path, model, columns)))
    steps = min(steps, len(rows))
    count = max(1, min(MOST_SAMPLES, _MOST_STEPS // steps, len(rows) - steps + 1))
    starts = np.linspace(0, len(rows) - steps, count).astype(int)
    batch = rows[starts[:, None] + np.arange(steps)]
    description = f"{count:,} window(s) of {steps:,} rows of {path}"
    return Calibration(batch, description, rows)
