"""From the locator's crops to one reading, and how far to trust it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lstmcli.activations import Floats
from lstmcli.engine.batch import final_state
from lstmcli.engine.cell import read_out
from lstmcli.errors import Error
from lstmcli.imaging.locate import Crop
from lstmcli.model import OTHER, Model
from lstmcli.result import Result
from lstmcli.scores import scores


class _Look(NamedTuple):
    crop: Crop
    h: Floats
    c: Floats
    scores: list[float]  # for 0 to 9
    not_a_digit: float

    @property
    def confidence(self) -> float:
        return max(self.scores)

    @property
    def digit(self) -> int:
        return self.scores.index(self.confidence)


def _look(model: Model, crop: Crop) -> _Look:
    with np.errstate(all="ignore"):
        h, c = final_state(model, crop.image)
        values = scores(model, read_out(model, h))
    if not np.isfinite(values).all():
        raise Error("the model's outputs overflow; check its input scaling with `lstmcli info`")
    rounded = [round(value, 7) for value in values.tolist()]
    return _Look(crop, h, c, rounded[:OTHER], sum(rounded[OTHER:]))


def judge(model: Model, crops: Iterator[Crop], threshold: float) -> Result:
    crop = next(crops, None)
    if crop is None:
        return Result(None, "blank", reason="no mark found; if there is one, crop closer")
    best = _look(model, crop)
    if crop.has_neighbour:
        return Result(
            None, "several", reason="more than one mark; crop to one digit", image=crop.image
        )
    reason = None if best.confidence >= threshold else "below the threshold"
    return Result(
        None,
        "unsure" if reason else "ok",
        best.digit,
        best.confidence,
        best.scores,
        None if crop.box is None else list(crop.box),
        reason,
        best.h,
        best.c,
        crop.image,
    )
