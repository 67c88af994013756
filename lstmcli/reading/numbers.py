"""Reading one number: find its line, transcribe it, and say how far to trust it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Self

from lstmcli.errors import Error
from lstmcli.imaging.ink import AREA
from lstmcli.imaging.lines import Framing
from lstmcli.imaging.locate import locate
from lstmcli.inputs.boxes import Box
from lstmcli.inputs.pictures import Picture
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.reading.ctc import align
from lstmcli.reading.result import Reading, check_settings
from lstmcli.reading.transcript import (
    MAY_BE_A_BORDER,
    Transcript,
    is_number,
    main_transcript,
    same_number,
)

# With wide sides, so that the reader still sees a 1 that the ink finder took for a ruled line.
FRAMINGS = (Framing(0.1, 1.25, 0.8), Framing(0.15, 1.1, 0.8), Framing(0.06, 1.5, 0.8))
_LEAST_HEIGHT = 14  # pixels, in the ink finder's view
_SURELY_NO_NUMBER = 0.8
_AGAINST_THE_PATTERN = 0.5  # the weight that a reading keeps if it does not match
_FAR_LIKELIER = 3
_BLANK = "no writing found; if there is some, crop closer to it"
_SEVERAL = "more than one line of numbers; crop to one, or use `lstmcli table`"
_NO_NUMBER = "this is no number: perhaps words, a fraction or a crossing-out; check it by eye"


@dataclass(frozen=True)
class Character:
    character: str
    confidence: float
    box: list[int]


@dataclass(frozen=True)
class Number(Reading):
    """One number."""

    text: str | None = None
    confidence: float | None = None  # that the whole of `text` is right
    characters: list[Character] | None = None
    image: Floats | None = field(default=None, repr=False, compare=False)  # the model's input
    image_box: list[int] | None = field(default=None, repr=False, compare=False)

    def with_boxes_moved(self, move: Callable[[Box], Box]) -> Self:
        moved = super().with_boxes_moved(move)
        if self.image_box:
            moved = replace(moved, image_box=list(move(Box(*self.image_box))))
        if self.characters:
            characters = [replace(c, box=list(move(Box(*c.box)))) for c in self.characters]
            moved = replace(moved, characters=characters)
        return moved


def compile_pattern(pattern: str | re.Pattern[str] | None) -> re.Pattern[str] | None:
    try:
        return None if pattern is None else re.compile(pattern)
    except re.error as error:
        raise Error(f"the pattern is not a regular expression ({error})") from None


def _characters(model: Model, transcript: Transcript, text: str) -> list[Character]:
    """Each reaches halfway to the steps at which its neighbours are emitted."""
    line, crop, steps = transcript.line.box, transcript.crop.box, transcript.steps
    emitted = align(steps, [model.labels.index(character) for character in text])
    places = [crop.left + (step + 0.5) * crop.width / len(steps) for step in emitted]
    between = (round((left + right) / 2) for left, right in pairwise(places))
    edges = [line.left, *(min(max(x, line.left), line.right - 1) for x in between), line.right]
    return [
        Character(
            character,
            round(_chance_of_character(transcript, text, index), 7),
            [edges[index], line.top, max(edges[index + 1], edges[index] + 1), line.bottom],
        )
        for index, character in enumerate(text)
    ]


def _chance_of_character(transcript: Transcript, text: str, index: int) -> float:
    """That of the texts that keep it, whatever they make of the rest."""
    text = same_number(text)

    def keeps_it(other: str) -> bool:
        other = same_number(other)
        if len(other) == len(text):
            return other[index] == text[index]
        return other.startswith(text[: index + 1]) or other.endswith(text[index:])

    return transcript.chance_of(keeps_it)


def judge_number(
    model: Model, transcript: Transcript, threshold: float, pattern: re.Pattern[str] | None
) -> Number:
    seen = Number(
        None,
        "unsure",
        box=list(transcript.line.box),
        image=transcript.crop.image,
        image_box=list(transcript.crop.box),
    )
    if transcript.chance_of(is_number) < 1 - _SURELY_NO_NUMBER:
        return replace(seen, reason=_NO_NUMBER)
    chances = transcript.numbers
    ranked = sorted(
        filter(is_number, transcript.texts),
        key=lambda text: (-chances[same_number(text)], -transcript.texts[text]),
    )
    text = likeliest = ranked[0]
    confidence, reason = float(chances[same_number(text)]), None
    if pattern:
        matching = [each for each in ranked if pattern.fullmatch(each)]
        fitting = sum(chances[each] for each in set(map(same_number, matching)))
        if matching and confidence < _FAR_LIKELIER * chances[same_number(matching[0])]:
            text = matching[0]
            confidence = chances[same_number(text)] / (
                fitting + _AGAINST_THE_PATTERN * (1 - fitting)
            )
        else:
            reason = f"it reads as {likeliest}, which does not match the pattern; check it by eye"
            text = matching[0] if matching else likeliest
            confidence = chances[same_number(text)]
    if reason is None and confidence < threshold:
        rivals = (each for each in ranked if same_number(each) != same_number(text))
        rival = next(rivals, None)
        is_rival = rival and chances[same_number(rival)] > 1 - transcript.chance_of(is_number)
        reason = (
            f"confidence is below {threshold:g}, and it might be "
            f"{rival if is_rival else 'no number at all'}; check it by eye"
        )
    return replace(
        seen,
        status="unsure" if reason else "ok",
        text=text,
        confidence=round(min(confidence, 1.0), 7),
        characters=_characters(model, transcript, text),
        reason=reason,
    )


@dataclass(frozen=True)
class NumberReader:
    model: Model
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own
    pattern: re.Pattern[str] | None = None

    result_type = Number
    area = 4 * AREA

    def __post_init__(self) -> None:
        check_settings(self.ink, self.min_confidence)
        self.model.check_reads_numbers()

    @property
    def threshold(self) -> float:
        return self.model.min_confidence if self.min_confidence is None else self.min_confidence

    def transcribe(self, picture: Picture) -> tuple[Transcript, bool] | None:
        lines = locate(picture, self.ink, _LEAST_HEIGHT)
        return main_transcript(self.model, picture, lines, FRAMINGS) if lines else None

    def read_picture(self, picture: Picture) -> list[Number]:
        found = self.transcribe(picture)
        if found is None:
            return [Number(None, "blank", reason=_BLANK)]
        transcript, has_rival = found
        if has_rival:
            return [Number(None, "several", reason=_SEVERAL)]
        number = judge_number(self.model, transcript, self.threshold, self.pattern)
        if number.text == "1" and transcript.line.may_be_a_border:
            number = replace(number, status="unsure", reason=MAY_BE_A_BORDER)
        return [number]
