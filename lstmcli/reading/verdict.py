"""From the locator's crops to one reading, and how far to trust it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lstmcli.engine import tuned
from lstmcli.errors import Error
from lstmcli.imaging.locate import Crop
from lstmcli.network.activations import Floats
from lstmcli.network.model import OTHER, Model
from lstmcli.network.scores import scores
from lstmcli.reading.result import Result

_BELIEVABLE = 0.6  # a crop this confident of another digit casts doubt
_FULLER_BONUS = 0.05
_BLANK = "no mark found; if there is one, crop closer to it"
_SEVERAL = "more than one digit-sized mark; crop the image to one digit"


class _Look(NamedTuple):
    crop: Crop
    h: Floats | None
    c: Floats | None
    scores: list[float]  # for 0 to 9
    not_a_digit: float

    @property
    def confidence(self) -> float:
        return max(self.scores)

    @property
    def merit(self) -> float:
        return self.confidence * self.crop.trust

    @property
    def digit(self) -> int:
        return self.scores.index(self.confidence)


def _look(model: Model, crop: Crop) -> _Look:
    with np.errstate(all="ignore"):
        outputs, state = tuned.run_with_state(model, crop.image)
        values = scores(model, outputs)
    if not np.isfinite(values).all():
        raise Error("the model's outputs overflow; check its input scaling with `lstmcli info`")
    rounded = [round(value, 7) for value in values.tolist()]
    return _Look(crop, state.get("h"), state.get("c"), rounded[:OTHER], sum(rounded[OTHER:]))


def _area(look: _Look) -> int:
    left, top, right, bottom = look.crop.box or (0, 0, 0, 0)
    return (right - left) * (bottom - top)


def _is_several(first: _Look, best: _Look, is_sure: bool) -> bool:
    """Pieces that the model reads together as one digit are one digit."""
    if first.crop.has_neighbour:
        return not (is_sure and not best.crop.has_neighbour and _area(best) > 1.3 * _area(first))
    return first.crop.is_side_by_side and best.not_a_digit > 0.5 and best.crop.trust == 1


def _contradiction(best: _Look, others: list[_Look]) -> _Look | None:
    return next((o for o in others if o.digit != best.digit and o.confidence > _BELIEVABLE), None)


def _doubt(best: _Look, others: list[_Look], threshold: float) -> str | None:
    """Why the reading is unsure, if it is."""
    if best.not_a_digit > best.confidence:
        return "the mark does not look like a digit; check it by eye"
    if best.confidence < threshold:
        runner_up = max(set(range(OTHER)) - {best.digit}, key=best.scores.__getitem__)
        rival = "no digit at all" if best.not_a_digit > best.scores[runner_up] else runner_up
        return f"confidence is below {threshold:g}, and it might be {rival}; check it by eye"
    if best.digit == 1 and (best.crop.is_faint or best.crop.may_be_a_line):
        return "the 1 might be a line or a crease in the paper; check it by eye"
    if other := _contradiction(best, others):
        return f"reads as {other.digit} with more or less of the faint ink; check it by eye"
    return None


def judge(model: Model, rounds: Iterator[list[Crop]], threshold: float) -> Result:
    """The model's own threshold decides which crops are tried, so that `threshold` changes the
    status and never the digit."""
    looks = [_look(model, crop) for crop in next(rounds, [])]
    if all(look.crop.is_faint and look.not_a_digit > 0.9 for look in looks):
        return Result(None, "blank", reason=_BLANK)
    first = looks[0]
    # Later crops of this round keep more ink. If that still makes a digit, it is the fuller one.
    best = max(looks, key=lambda look: look.merit + _FULLER_BONUS * (look.digit != first.digit))
    is_sure = best.merit >= model.min_confidence
    if _is_several(first, best, is_sure):
        return Result(None, "several", reason=_SEVERAL, image=first.crop.image)
    if not is_sure:
        further = [_look(model, crop) for crop in next(rounds, [])]
        best = max([best, *further], key=lambda look: look.merit)
        looks += further
    reason = _doubt(best, looks, threshold)
    return Result(
        path=None,
        status="unsure" if reason else "ok",
        digit=best.digit,
        confidence=best.confidence,
        scores=best.scores,
        box=None if best.crop.box is None else list(best.crop.box),
        reason=reason,
        h=best.h,
        c=best.c,
        image=best.crop.image,
    )
