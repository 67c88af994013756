"""From a mark to one digit, and how far to trust it."""

from dataclasses import replace

import numpy as np

from lstmcli.engine import tuned
from lstmcli.errors import Error
from lstmcli.imaging.marks import Line
from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, OTHER, Model
from lstmcli.network.scores import scores
from lstmcli.reading.result import Result
from lstmcli.reading.transcript import MAY_BE_A_BORDER, NO_NUMBER, Transcript, is_number

BLANK = "no mark found; if there is one, crop closer to it"
SEVERAL_LINES = "more than one digit-sized mark; crop to one digit, or use `lstmcli table`"
_SEVERAL_DIGITS = "more than one digit; use `lstmcli read` for a number, or crop to one digit"
_NOT_A_DIGIT = "the mark does not look like a digit; check it by eye"
_STRUCK = "it might be crossed out, or no digit at all; check it by eye"
_SURELY = 0.97  # the number reader must be this sure of several digits to overrule a sure LSTM
# The number reader's chances at which a sure LSTM is doubted. A thin line across a digit fades
# from its 28×28, but leaves it wider than it is high.
_MAY_BE_LONGER, _MAY_BE_STRUCK = 0.15, 0.1
_CERTAIN = 0.993
_LEAST_OPINION = 1e-3  # neither model's veto is absolute
_DIGIT_WEIGHT, _OPINION_WEIGHT = 0.66, 0.62  # under 1 each, since they err on the same marks


def run_digit_model(model: Model, image: Floats) -> Result:
    """The scores for a 28×28, with no verdict yet."""
    with np.errstate(all="ignore"):
        outputs, state = tuned.run_with_state(model.for_pixels, image)
        values = scores(model, outputs)
    if not np.isfinite(values).all():
        raise Error("the model's outputs overflow; check its input scaling with `lstmcli info`")
    return _with_scores(
        Result(None, "unsure", h=state.get("h"), c=state.get("c"), image=image), values
    )


def _with_scores(result: Result, values: Floats) -> Result:
    rounded = [round(value, 7) for value in values.tolist()]
    digits = rounded[:OTHER]
    return replace(
        result,
        digit=digits.index(max(digits)),
        confidence=max(digits),
        scores=digits,
        not_a_digit=sum(rounded[OTHER:]),
    )


def needs_no_opinion(model: Model, result: Result, line: Line) -> bool:
    """The number reader would see only what the LSTM saw, and seldom doubts it when it is this
    sure. Asking takes a third of a small scan's time."""
    is_certain = model.takes_second_opinion and (result.confidence or 0) >= _CERTAIN
    is_plain = line.is_alone and line.box.width <= line.height and not line.may_be_a_border
    return is_certain and is_plain


def _with_second_opinion(result: Result, opinion: Transcript, model: Model) -> Result:
    """Unless the LSTM is sure and the number reader agrees, their scores are multiplied."""
    assert result.scores
    theirs = [opinion.numbers[digit] for digit in DIGITS]
    # To the reader, a straight 1 can be a ruled line. On bare paper there are none.
    if result.digit == 1 and opinion.line.is_alone:
        theirs[1] += opinion.numbers[""]
    if max(result.scores) >= model.min_confidence and theirs[result.digit or 0] > 0.5:
        return result
    both = np.array([[*result.scores, result.not_a_digit], [*theirs, max(0, 1 - sum(theirs))]])
    merged = ((both + _LEAST_OPINION) ** [[_DIGIT_WEIGHT], [_OPINION_WEIGHT]]).prod(axis=0)
    return replace(_with_scores(result, merged / merged.sum()), first_guess=result.digit)


def _doubt(result: Result, threshold: float) -> str | None:
    assert result.scores
    assert result.confidence is not None
    if result.not_a_digit > result.confidence:
        return _NOT_A_DIGIT
    if result.confidence >= threshold:
        return None
    runner_up = max(set(range(OTHER)) - {result.digit or 0}, key=result.scores.__getitem__)
    rival = "no digit at all" if result.not_a_digit > result.scores[runner_up] else runner_up
    return f"confidence is below {threshold:g}, and it might be {rival}; check it by eye"


def _may_be_more(opinion: Transcript) -> str | None:
    """Why the mark may be other than the one digit that the LSTM saw."""
    if opinion.line.may_be_a_border:
        return MAY_BE_A_BORDER
    longer = {text: p for text, p in opinion.texts.items() if is_number(text) and len(text) > 1}
    if sum(longer.values()) > _MAY_BE_LONGER:
        number = max(longer, key=longer.__getitem__)
        return f"it might be the number {number}; use `lstmcli read`, or check it by eye"
    return None


def _may_be_struck(opinion: Transcript) -> bool:
    is_wide = opinion.line.body_box.width > opinion.line.height
    return is_wide and opinion.chance_of(lambda text: NO_NUMBER in text) > _MAY_BE_STRUCK


def judge(model: Model, result: Result, opinion: Transcript | None, threshold: float) -> Result:
    """`opinion` is the number reader's, of the same mark in the photo itself. It tells one digit
    from a longer number for any model, but has a say in which digit only if the model asks."""
    reason = struck = None
    if opinion:
        is_sure = (result.confidence or 0) >= model.min_confidence
        several = opinion.chance_of(
            lambda text: is_number(text) and sum(map(str.isdigit, text)) > 1
        )
        if several > (_SURELY if is_sure else 0.5):
            return Result(None, "several", reason=_SEVERAL_DIGITS, image=result.image)
        reason = _may_be_more(opinion)
        if model.takes_second_opinion:
            result = _with_second_opinion(result, opinion, model)
            struck = _STRUCK if _may_be_struck(opinion) else None
    reason = reason or _doubt(result, threshold) or struck
    return replace(result, status="unsure" if reason else "ok", reason=reason)
