"""What the number reader makes of a line: every likely text, with its probability."""

import functools
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lstmcli.engine import tuned
from lstmcli.errors import Error
from lstmcli.imaging.lines import Framing, LineCrop, crop_line
from lstmcli.imaging.marks import Line
from lstmcli.inputs.pictures import Picture
from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.network.scores import scores
from lstmcli.reading.ctc import likeliest_texts

NO_NUMBER = "#"  # the reader's label for a word, a letter, a fraction or a crossing-out
SEPARATORS = ".,-/"
_CERTAIN = 0.75  # short of this, the line is framed in other ways too, and the results averaged
_OTHER_FRAMINGS = (Framing(0.04, 1.05), Framing(0.16, 1.45), Framing(0.1, 1.25, is_cleaned=True))
_RIVAL_HEIGHTS = (0.5, 2.5)  # of the chosen line's; a number of such a height is a second one
_WHOLE_AT_THE_EDGE = 0.8  # of the chosen line's height; less of a cut line is not mostly in view


def same_number(text: str) -> str:
    """One spelling for the texts that count as equal: a dot and a comma are seldom told apart."""
    return text.replace(",", ".")


def is_number(text: str) -> bool:
    return bool(text) and NO_NUMBER not in text


@dataclass(frozen=True)
class Transcript:
    line: Line
    crop: LineCrop  # the usual framing
    steps: Floats  # (steps, labels): the scores for `crop`
    texts: dict[str, float]  # without any closing dot or dash

    def chance_of(self, wanted: Callable[[str], object]) -> float:
        return min(1.0, sum(chance for text, chance in self.texts.items() if wanted(text)))

    @functools.cached_property
    def numbers(self) -> Counter[str]:
        """The chance of each text, by `same_number`."""
        chances: Counter[str] = Counter()
        for text, chance in self.texts.items():
            chances[same_number(text)] += chance  # type: ignore[assignment]
        return chances


def decode(model: Model, crops: Sequence[LineCrop]) -> list[tuple[Floats, dict[str, float]]]:
    decoded = []
    for outputs in tuned.run_ragged(model, [crop.image[..., None] for crop in crops]):
        if not np.isfinite(outputs).all():
            raise Error("the model's outputs overflow; check its input scaling with `lstmcli info`")
        steps = scores(model, outputs)
        texts: dict[str, float] = {}
        for text, chance in likeliest_texts(steps, model.labels).items():
            bare = text.rstrip(SEPARATORS)
            texts[bare] = texts.get(bare, 0.0) + chance
        decoded.append((steps, texts))
    return decoded


def transcribe(model: Model, lines: Sequence[tuple[Picture, Line]]) -> list[Transcript]:
    """Several lines at once, as of a table's cells, share the recurrent layer's products."""
    crops = [crop_line(picture, line, Framing()) for picture, line in lines]
    transcripts = [
        Transcript(line, crop, *decoded)
        for (_, line), crop, decoded in zip(lines, crops, decode(model, crops), strict=True)
    ]
    doubtful = [n for n, each in enumerate(transcripts) if max(each.numbers.values()) < _CERTAIN]
    crops = [crop_line(*lines[n], framing) for n in doubtful for framing in _OTHER_FRAMINGS]
    others = iter(decode(model, crops))
    for n in doubtful:
        first = transcripts[n]
        views = [first.texts, *(next(others)[1] for _ in _OTHER_FRAMINGS)]
        every = dict.fromkeys(text for view in views for text in view)
        mean = {text: sum(view.get(text, 0) for view in views) / len(views) for text in every}
        transcripts[n] = Transcript(first.line, first.crop, first.steps, mean)
    return transcripts


def _is_comparable(line: Line, to: Line) -> bool:
    low, high = _RIVAL_HEIGHTS
    return (_WHOLE_AT_THE_EDGE if line.is_cut else low) < line.height / to.height < high


def main_transcript(model: Model, picture: Picture, lines: list[Line]) -> tuple[Transcript, bool]:
    """The first of `lines` that is a number, or else the first, and whether another number of
    about its size stands apart from it. Much smaller writing is small print, and is passed over."""
    first, *others = lines
    lines = [
        first,
        *(line for line in others if _is_comparable(line, first) or line.height > first.height),
    ]
    transcripts = transcribe(model, [(picture, line) for line in lines])
    numbers = [each for each in transcripts if each.chance_of(is_number) > 0.5]
    if not numbers:
        return transcripts[0], False
    return numbers[0], any(_is_comparable(other.line, numbers[0].line) for other in numbers[1:])
