"""What the digit model makes of a mark, with the number reader's opinion where that may help."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lstmcli.engine import tuned
from lstmcli.layout.locate import chance_from_afar
from lstmcli.layout.regions import Crop
from lstmcli.network.activations import Floats
from lstmcli.network.model import OTHER, Model
from lstmcli.network.modelfile import bundled_model
from lstmcli.network.scores import finite_scores
from lstmcli.page.fit import fit
from lstmcli.page.lines import Framing
from lstmcli.page.marks import Line
from lstmcli.page.preview import Preview, preview_of

if TYPE_CHECKING:
    from lstmcli.recognise.transcript import Transcript, Writing

_FRAMINGS = (Framing(side_margin=0.7), Framing(0.19, 1.35))
PLAIN_INK = 0.95  # the ink finder's chance, below which a mark may be no writing
_ONE_DIGIT = 1.3  # width over height; a wider mark is not shown to the digit model
_CERTAIN = 0.993  # the digit model's score, past which a plain mark needs no second opinion


class DigitTranscript(NamedTuple):
    image: Floats  # the 28×28 that the model saw
    scores: Floats  # for 0 to 9, and for what is no digit if the model has that class
    state: dict[str, Floats]  # the last layer's h and c
    line: Line | None = None  # None for an image that was taken raw
    largest: Line | None = None  # the picture's largest mark, where that is another
    opinions: tuple["Transcript", ...] = ()  # the number reader's: of this mark, then of its rivals
    has_stray_mark: bool = False  # as in `Writing`
    preview: Preview | None = None
    is_agreed: bool = False  # both models plainly see the same one digit
    from_afar: float = 1.0  # the chance that it is writing at all, where that was in question


def run_digit_model(model: Model, images: Sequence[Floats]) -> list[DigitTranscript]:
    if not images:
        return []
    outputs, states = tuned.run_with_states(model.for_pixels, np.stack(images))
    return [
        DigitTranscript(image, scores, {name: each[n].copy() for name, each in states.items()})
        for n, (image, scores) in enumerate(zip(images, finite_scores(model, outputs), strict=True))
    ]


def lone_digit_scores(reader: Model, lines: Sequence[Line | None]) -> list[Floats | None]:
    """For each that may be one digit. A reader that someone tuned to their own hand is not
    second-guessed."""
    images = {
        n: fit(line.body)
        for n, line in enumerate(lines if reader.name == "numbers" else [])
        if line and not line.may_be_a_border and line.box.width <= _ONE_DIGIT * line.height
    }
    seen = run_digit_model(bundled_model("default"), list(images.values())) if images else []
    scores = {n: each.scores for n, each in zip(images, seen, strict=True)}
    return [scores.get(n) for n in range(len(lines))]


def transcribe_digits(
    model: Model, crops: Sequence[Crop], previews: bool
) -> list[DigitTranscript | None]:
    marks = {n: crop.lines[0] for n, crop in enumerate(crops) if crop.lines}
    first = run_digit_model(model, [fit(line.body) for line in marks.values()])
    seen = {n: each._replace(line=marks[n]) for n, each in zip(marks, first, strict=True)}
    if asked := [n for n in marks if _needs_opinion(model, seen[n].scores, crops[n].lines)]:
        # Here, so that a plain digit starts sooner.
        from lstmcli.recognise.transcript import transcribe_main_lines

        reader = bundled_model("numbers")
        opinions = transcribe_main_lines(reader, [crops[n] for n in asked], _FRAMINGS)
        for n, writing in zip(asked, opinions, strict=True):
            seen[n] = _with_opinion(model, crops[n], seen[n], writing)
    for n, each in seen.items():
        if previews and (picture := crops[n].picture) and each.line:
            seen[n] = each._replace(preview=preview_of(picture, each.line))
    return [seen.get(n) for n in range(len(crops))]


def _with_opinion(
    model: Model, crop: Crop, seen: DigitTranscript, writing: "Writing"
) -> DigitTranscript:
    assert crop.picture
    if (line := writing.lines[0].line) is not seen.line:
        seen = run_digit_model(model, [fit(line.body)])[0]._replace(line=line, largest=seen.line)
    seen = seen._replace(opinions=tuple(writing.lines), has_stray_mark=writing.has_stray_mark)
    seen = seen._replace(is_agreed=_is_agreed(model, seen))
    if line.is_by_shade or (seen.is_agreed and line.ink.max() >= PLAIN_INK):
        return seen
    return seen._replace(from_afar=max(chance_from_afar(crop.picture, x) for x in crop.lines))


def _is_agreed(model: Model, seen: DigitTranscript) -> bool:
    (opinion, *rivals), digit = seen.opinions, int(seen.scores[:OTHER].argmax())
    is_sure = seen.scores[digit] >= model.min_confidence and opinion.numbers[str(digit)] > 0.5
    return bool(is_sure) and not (rivals or opinion.line.may_be_a_border)


def _needs_opinion(model: Model, scores: Floats, lines: Sequence[Line]) -> bool:
    """Of a plain mark the number reader would see only what the LSTM saw, and it seldom doubts
    an LSTM that is certain."""
    line, *others = lines
    is_certain = model.takes_second_opinion and scores[:OTHER].max() >= _CERTAIN
    is_plain = line.is_alone and line.box.width <= line.height and not line.may_be_a_border
    return bool(others) or not (is_certain and is_plain)
