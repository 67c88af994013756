"""Reading one digit: find the mark, fit it into 28×28, run the LSTM, and give a verdict."""

from dataclasses import dataclass, replace

import numpy as np

from lstmcli.errors import errors_for_path
from lstmcli.imaging.fit import fit
from lstmcli.imaging.ink import AREA
from lstmcli.imaging.lines import Framing
from lstmcli.imaging.locate import locate
from lstmcli.imaging.marks import Line
from lstmcli.imaging.preview import preview_of
from lstmcli.inputs.pages import Page
from lstmcli.inputs.pictures import Picture, open_picture
from lstmcli.inputs.sources import Source, source_name
from lstmcli.network.activations import Floats
from lstmcli.network.model import SIDE, Model
from lstmcli.network.modelfile import bundled_model
from lstmcli.reading.batch import read_page
from lstmcli.reading.result import Result, check_settings
from lstmcli.reading.transcript import main_transcript
from lstmcli.reading.verdict import BLANK, SEVERAL_LINES, judge, needs_no_opinion, run_digit_model

_PART = "it might be a part of the larger mark beside it; check it by eye"
_FRAMINGS = (Framing(side_margin=0.7), Framing(0.19, 1.35))
_LEAST_HEIGHT = 26  # pixels in the ink finder's view; a smaller digit would fit into 28×28 blurred


def _may_be_part_of(line: Line, main: Line) -> bool:
    """A digit that fell in two can give a part that is no number, and a part that is a fine 1."""
    near = main.box.within(line.box.grown(line.height / 2, line.height / 2))
    return line is not main and near.width > 0 and near.height > 0


def digit_image(picture: Picture, ink: str = "auto") -> Floats | None:
    """The likeliest mark as a 28×28, with no reader's opinion asked."""
    lines = locate(picture, ink, _LEAST_HEIGHT)
    return fit(lines[0].body) if lines else None


@dataclass(frozen=True)
class DigitReader:
    model: Model
    raw: bool = False
    ink: str = "auto"
    min_confidence: float | None = None  # None for the model's own
    previews: bool = False

    result_type = Result
    area = 2 * AREA

    def __post_init__(self) -> None:
        check_settings(self.ink, self.min_confidence)
        self.model.check_takes_images()

    def read_picture(self, picture: Picture) -> list[Result]:
        model = self.model
        threshold = model.min_confidence if self.min_confidence is None else self.min_confidence
        if self.raw:
            image = picture.raw(self.ink)
            if image.min() == image.max():
                return [Result(None, "blank", reason="every pixel is the same", image=image)]
            return [judge(model, run_digit_model(model, image), None, threshold)]
        lines = locate(picture, self.ink, _LEAST_HEIGHT)
        if not lines:
            return [Result(None, "blank", reason=BLANK)]
        line, first = lines[0], self._first_guess(lines[0])
        if len(lines) == 1 and needs_no_opinion(model, first, line):
            result = judge(model, first, None, threshold)
        else:
            numbers = bundled_model("numbers")
            opinion, has_rival = main_transcript(numbers, picture, lines, _FRAMINGS)
            if opinion.line is not line:
                line, first = opinion.line, self._first_guess(opinion.line)
            if has_rival:
                result = Result(None, "several", reason=SEVERAL_LINES, image=first.image)
            else:
                result = judge(model, first, opinion, threshold)
                if result.status == "ok" and _may_be_part_of(line, lines[0]):
                    result = replace(result, status="unsure", reason=_PART)
        return [replace(result, preview=preview_of(picture, line)) if self.previews else result]

    def _first_guess(self, line: Line) -> Result:
        return replace(run_digit_model(self.model, fit(line.body)), box=list(line.body_box))

    def read(self, source: Source) -> Result:
        self.model.check_reads_digits()
        return read_page(self, Page(source))[0]

    def model_input(self, source: Source) -> tuple[Floats, Result | None]:
        """The 28×28 that `read` settles on, all zeros for a blank, and the verdict if the
        model's outputs are digits."""
        if self.model.reads_digits:
            result = self.read(source)
            image = result.image
        else:
            with errors_for_path(source_name(source)), open_picture(source, self.area) as picture:
                image = picture.raw(self.ink) if self.raw else digit_image(picture, self.ink)
            result = None
        return np.zeros((SIDE, SIDE), np.float32) if image is None else image, result
