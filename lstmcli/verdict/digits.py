"""From what two models make of a mark to one digit, and how far to trust it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from lstmcli import reasons
from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, OTHER, Model
from lstmcli.notation import NO_NUMBER, STRUCK, as_shown, is_number
from lstmcli.page.marks import Line
from lstmcli.reasons import Reason
from lstmcli.recognise.digits import PLAIN_INK, DigitTranscript
from lstmcli.results.digits import Result
from lstmcli.verdict.status import doubted

if TYPE_CHECKING:
    from lstmcli.recognise.transcript import Transcript

UNDRAWN = Result(status="blank", reasons=(reasons.NOTHING_DRAWN,))  # the empty canvas of `draw`

_SURELY = 0.97  # the number reader must be this sure of several digits to overrule a sure LSTM
# The number reader's chances at which a sure LSTM is doubted. A thin line across a digit fades
# from its 28×28, but leaves it wider than it is high.
_MAY_BE_LONGER, _MAY_BE_STRUCK = 0.15, 0.1
# The ink finder's chances from afar, below which a doubtful mark and a plain digit are no mark.
_STILL_WRITING, _STILL_A_DIGIT = 0.8, 0.4
_PLAIN = 0.99
_LEAST_OPINION = 1e-3  # neither model's veto is absolute
_DIGIT_WEIGHT, _OPINION_WEIGHT = 0.66, 0.62  # under 1 each, since they err on the same marks


def judge_digit(model: Model, seen: DigitTranscript | None, threshold: float) -> Result:
    """The number reader tells one digit from a longer number for any model, but has a say in
    which digit only if the model asks."""
    if seen is None or _is_no_mark(seen):
        return Result(status="blank", reasons=(reasons.NO_MARK,))
    kind = partial(Result, image=seen.image, preview=seen.preview)
    if seen.line is None and seen.image.min() == seen.image.max():
        return kind(status="blank", reasons=(reasons.ONE_SHADE,))
    if several := _why_several(model, seen):
        return kind(status="several", reasons=(several,))
    box = list(seen.line.body_box) if seen.line else None
    h, c = seen.state.get("h"), seen.state.get("c")
    result = kind(status="ok", h=h, c=c, box=box, **_scored(seen.scores))
    if seen.opinions and model.takes_second_opinion:
        result = _with_second_opinion(result, seen.opinions[0], model)
    return doubted(result, *_doubts(model, seen, result, threshold))


def is_plain(model: Model, seen: DigitTranscript | None) -> bool:
    """By a threshold of its own, so that the user's changes no digit."""
    is_inked = seen and seen.line and seen.line.ink.max() >= PLAIN_INK
    return bool(is_inked) and judge_digit(model, seen, _PLAIN).status == "ok"


def _is_no_mark(seen: DigitTranscript) -> bool:
    """What passes for writing only from near is a crease or a scrap, and looks like a 1 if like
    any digit."""
    digit = int(seen.scores[:OTHER].argmax())
    has_a_shape = seen.is_agreed or (digit != 1 and seen.scores[digit] > 0.5)
    return seen.from_afar < (_STILL_A_DIGIT if has_a_shape else _STILL_WRITING)


def _why_several(model: Model, seen: DigitTranscript) -> Reason | None:
    if len(seen.opinions) != 1:
        return reasons.SEVERAL_MARKS if seen.opinions else None
    is_sure = seen.scores[:OTHER].max() >= model.min_confidence
    several = seen.opinions[0].chance_of(
        lambda text: is_number(text) and sum(map(str.isdigit, text)) > 1
    )
    return reasons.SEVERAL_DIGITS if several > (_SURELY if is_sure else 0.5) else None


def _scored(values: Floats) -> dict[str, Any]:
    """The fields of a `Result` that these scores settle."""
    rounded = [round(value, 7) for value in values.tolist()]
    digits, best = rounded[:OTHER], max(rounded[:OTHER])
    other = sum(rounded[OTHER:])
    return {"digit": digits.index(best), "confidence": best, "scores": digits, "not_a_digit": other}


def _with_second_opinion(result: Result, opinion: "Transcript", model: Model) -> Result:
    """Unless the LSTM is sure and the number reader agrees, their scores are multiplied."""
    assert result.scores
    theirs = [opinion.numbers[digit] for digit in DIGITS]
    # To the reader, a straight 1 can be a ruled line. On bare paper there are none.
    if result.digit == 1 and opinion.line.is_alone:
        theirs[1] += opinion.numbers[""]
    if max(result.scores) >= model.min_confidence and theirs[result.digit or 0] > 0.5:
        return result
    ours = np.array([*result.scores, result.not_a_digit])
    merged = multiplied(ours, np.array([*theirs, max(0, 1 - sum(theirs))]))
    return replace(result, **_scored(merged), first_guess=result.digit)


def multiplied(digit_model: Floats, number_reader: Floats) -> Floats:
    """One set of scores from two: for 0 to 9, and for what is no digit."""
    both = np.array([digit_model, number_reader]) + _LEAST_OPINION
    merged: Floats = (both ** [[_DIGIT_WEIGHT], [_OPINION_WEIGHT]]).prod(axis=0)
    merged /= merged.sum()
    return merged


def _doubts(
    model: Model, seen: DigitTranscript, result: Result, threshold: float
) -> Iterator[Reason]:
    assert result.scores
    for opinion in seen.opinions:
        if opinion.line.may_be_a_border:
            yield reasons.MAY_BE_A_BORDER
        longer = {text: p for text, p in opinion.texts.items() if is_number(text) and len(text) > 1}
        if sum(longer.values()) > _MAY_BE_LONGER:
            yield reasons.MAY_BE_LONGER(as_shown(max(longer, key=longer.__getitem__)))
    if result.not_a_digit > max(result.scores):
        yield reasons.NO_DIGIT
    elif max(result.scores) < threshold:
        runner_up = max(set(range(OTHER)) - {result.digit or 0}, key=result.scores.__getitem__)
        is_none = result.not_a_digit > result.scores[runner_up]
        yield reasons.LOW_CONFIDENCE(threshold, "no digit at all" if is_none else runner_up)
    if model.takes_second_opinion and any(map(_may_be_struck, seen.opinions)):
        yield reasons.MAY_BE_STRUCK
    if seen.line and seen.largest and _is_beside(seen.line, seen.largest):
        yield reasons.MAY_BE_A_PART
    if result.digit == 1 and seen.from_afar < PLAIN_INK:
        yield reasons.STRAY_LINE
    if seen.has_stray_mark:
        yield reasons.STRAY_MARK


def _may_be_struck(opinion: "Transcript") -> bool:
    is_wide = opinion.line.body_box.width > opinion.line.height
    return (
        is_wide
        and opinion.chance_of(lambda text: NO_NUMBER in text or STRUCK in text) > _MAY_BE_STRUCK
    )


def _is_beside(line: Line, other: Line) -> bool:
    """A digit that fell in two can give a part that is no number, and a part that is a fine 1."""
    near = other.box.within(line.box.grown(line.height / 2, line.height / 2))
    return near.width > 0 and near.height > 0
