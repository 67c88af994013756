"""What the digit model makes of a mark, with the number reader's opinion where that may help."""

from dataclasses import dataclass, replace

import numpy as np

from lstmcli.engine import tuned
from lstmcli.layout.locate import chance_from_afar
from lstmcli.layout.regions import Crop
from lstmcli.network.activations import Floats
from lstmcli.network.model import OTHER, Model
from lstmcli.network.modelfile import bundled_model
from lstmcli.page.fit import fit
from lstmcli.page.lines import Framing
from lstmcli.page.marks import Line
from lstmcli.page.preview import Preview, preview_of
from lstmcli.recognise.transcript import Transcript, finite_scores, transcribe_main_line

_FRAMINGS = (Framing(side_margin=0.7), Framing(0.19, 1.35))
_PLAIN_INK = 0.95  # the ink finder's chance, below which a mark may be no writing
_CERTAIN = 0.993  # the digit model's score, past which a plain mark needs no second opinion


@dataclass(frozen=True)
class DigitTranscript:
    image: Floats  # the 28×28 that the model saw
    scores: Floats  # for 0 to 9, and for what is no digit if the model has that class
    state: dict[str, Floats]  # the last layer's h and c
    line: Line | None = None  # None for an image that was taken raw
    largest: Line | None = None  # the picture's largest mark, where that is another
    opinions: tuple[Transcript, ...] = ()  # the number reader's: of this mark, then of its rivals
    has_stray_mark: bool = False  # as in `Writing`
    preview: Preview | None = None
    is_agreed: bool = False  # both models plainly see the same one digit
    from_afar: float = 1.0  # the chance that it is writing at all, where that was in question


def run_digit_model(model: Model, image: Floats, line: Line | None = None) -> DigitTranscript:
    with np.errstate(all="ignore"):
        outputs, state = tuned.run_with_state(model.for_pixels, image)
        return DigitTranscript(image, finite_scores(model, outputs), state, line)


def transcribe_digit(model: Model, crop: Crop, previews: bool) -> DigitTranscript | None:
    if not (crop.picture and crop.lines):
        return None
    line = largest = crop.lines[0]
    seen = run_digit_model(model, fit(line.body), line)
    if len(crop.lines) > 1 or _needs_opinion(model, seen.scores, line):
        writing = transcribe_main_line(bundled_model("numbers"), crop, _FRAMINGS)
        if (line := writing.lines[0].line) is not largest:
            seen = replace(run_digit_model(model, fit(line.body), line), largest=largest)
        seen = replace(seen, opinions=tuple(writing.lines), has_stray_mark=writing.has_stray_mark)
        seen = replace(seen, is_agreed=_is_agreed(model, seen))
        if not seen.is_agreed or line.ink.max() < _PLAIN_INK:
            from_afar = max(chance_from_afar(crop.picture, each) for each in crop.lines)
            seen = replace(seen, from_afar=from_afar)
    return replace(seen, preview=preview_of(crop.picture, line)) if previews else seen


def _is_agreed(model: Model, seen: DigitTranscript) -> bool:
    (opinion, *rivals), digit = seen.opinions, int(seen.scores[:OTHER].argmax())
    is_sure = seen.scores[digit] >= model.min_confidence and opinion.numbers[str(digit)] > 0.5
    return bool(is_sure) and not (rivals or opinion.line.may_be_a_border)


def _needs_opinion(model: Model, scores: Floats, line: Line) -> bool:
    """Of a plain mark the number reader would see only what the LSTM saw, and it seldom doubts
    an LSTM that is certain. Asking takes a third of a small scan's time."""
    is_certain = model.takes_second_opinion and scores[:OTHER].max() >= _CERTAIN
    is_plain = line.is_alone and line.box.width <= line.height and not line.may_be_a_border
    return not (is_certain and is_plain)
