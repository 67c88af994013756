"""What an imported model takes: a digit's pixels or a sensor's readings, and how it scales them."""

import math
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import Floats
from lstmcli.network.layers.base import apply_all
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import SIDE, digit_labels
from lstmcli.porting.importers.choices import Choices, Numbers
from lstmcli.porting.importers.draft import Array, Draft

_WHITE = 255.0
_LEAST_STD_OF_BYTES = 20  # a digit model that divides by this much takes pixels of 0 to 255


class InputScaling(NamedTuple):
    takes_digit: bool
    white: float
    mean: float
    std: float
    by_feature: tuple[Scale, ...]  # the user's scaler, if it is one for each feature
    notes: tuple[str, ...]

    def apply(self, batch: Floats) -> Floats:
        return apply_all(self.by_feature, (batch - np.float32(self.mean)) / np.float32(self.std))


def input_scaling(draft: Draft, choices: Choices) -> InputScaling:
    is_digit = _takes_digit(draft, choices)
    white = _WHITE if is_digit and _takes_bytes(draft, choices) else 1.0
    mean, std = _unrounded(draft.mean), _unrounded(draft.std)
    has_own = isinstance(draft.chain[0], Scale)
    notes = ["it reads a digit's rows (--takes)"] if is_digit and not choices.takes else []
    if (choices.mean, choices.std) == (None, None):
        if white != 1:
            notes.append("it takes pixels of 0 to 255, and `predict` gives it those")
        elif (mean, std) == (0, 1) and not has_own:
            fed = "pixel/255" if is_digit else "each value as it is"
            why = "the file records no input scaling"
            notes.append(f"the first layer takes {fed}: {why} (--mean, --std)")
        elif is_digit:
            notes.append("its own scaling starts from pixel/255 (--mean, --std)")
        return InputScaling(is_digit, white, mean, std, (), tuple(notes))
    if has_own:
        notes.append("--mean and --std apply before the model's own Scale layer")
    # The options speak of pixel/255.
    means = for_each(choices.mean, mean / white, draft.features, "--mean", "features")
    stds = for_each(choices.std, std / white, draft.features, "--std", "features")
    if len(means) == len(stds) == 1:
        return InputScaling(is_digit, 1.0, means.item(), stds.item(), (), tuple(notes))
    ones = np.ones(draft.features)
    scaler = Scale(means * ones, ones / stds, 0 * ones)
    return InputScaling(is_digit, 1.0, 0.0, 1.0, (scaler,), tuple(notes))


def output_scaling(width: int, choices: Choices) -> tuple[Scale, ...]:
    if (choices.output_scale, choices.output_offset) == (None, None):
        return ()
    ones = np.ones(width)
    scale = for_each(choices.output_scale, 1, width, "--output-scale", "outputs")
    offset = for_each(choices.output_offset, 0, width, "--output-offset", "outputs")
    return (Scale(0 * ones, scale * ones, offset * ones),)


def for_each(given: Numbers, default: float, count: int, option: str, what: str) -> Array:
    numbers = np.ravel(default if given is None else given).astype(float)
    if len(numbers) not in (1, count):
        raise Error(
            f"{option} has {len(numbers)} numbers, and the model has {count} {what}; give one "
            "for each, or one for all, with a point as the decimal mark"
        )
    return numbers


def _takes_digit(draft: Draft, choices: Choices) -> bool:
    """Only if all that is known points that way, since a sensor may have 28 channels too."""
    has_rows = draft.features == SIDE and draft.steps in (None, SIDE)
    if choices.takes == "digit" and not has_rows:
        raise Error(f"it does not take {SIDE} steps of {SIDE} values; leave out --takes digit")
    if choices.takes:
        return choices.takes == "digit"
    has_scaler = any(np.size(np.asarray(given)) > 1 for given in (choices.mean, choices.std))
    gives_digits = not draft.has_steps and digit_labels(draft.width)
    is_unscaled = (choices.output_scale, choices.output_offset) == (None, None)
    was_square = choices.sample is None or choices.sample.shape[1] == SIDE
    is_likely = has_rows and gives_digits and is_unscaled and was_square and not has_scaler
    return bool(is_likely) and _suits_pixels(draft.mean, _unrounded(draft.std))


def _suits_pixels(mean: float, std: float) -> bool:
    """Whether pixels are ever scaled so: left alone, divided by their largest, or centred."""
    return std in (1, _WHITE, _WHITE + 1) or (0 < mean <= _WHITE / 2 + 1 and 0 < std <= _WHITE)


def _takes_bytes(draft: Draft, choices: Choices) -> bool:
    if abs(draft.std) >= _LEAST_STD_OF_BYTES:
        return True
    if (sample := choices.sample) is None or (choices.mean, choices.std) != (None, None):
        return False
    are_bytes = (sample == np.clip(sample.round(), 0, _WHITE)).all()
    return bool(are_bytes and sample.max() > _WHITE / 2)


def _unrounded(value: float) -> float:
    """Undo float32's rounding of 1/255, which would leave a std of 254.99998."""
    short = float(f"{value:.5g}")
    return short if math.isclose(short, value, rel_tol=1e-7) and abs(value) > 1 else value
