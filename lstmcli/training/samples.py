"""A user's labelled images, as a model's inputs that remember where they came from."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from lstmcli.errors import Error, errors_for_path
from lstmcli.inputs.datasets import Dataset
from lstmcli.inputs.labels import BLANK, NOT_A_NUMBER
from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, Model
from lstmcli.notation import is_print, same_number, tidied
from lstmcli.page.lines import Framing, crop_line
from lstmcli.page.picture import Picture, open_picture
from lstmcli.readers.digits import DigitReader, digit_image
from lstmcli.readers.numbers import FRAMINGS, NumberReader
from lstmcli.recognise.transcript import Transcript
from lstmcli.training.examples import Examples, examples_of

# The reader averages over several framings of a line, so it must learn them all.
_FRAMINGS = (*FRAMINGS, Framing(0.14, 1.45))
_NO_MARK = "no mark found"

# Hears how many images were just dealt with, and why one was left out.
Done = Callable[[int, Error | None], None]
Made = TypeVar("Made")


class Sample(NamedTuple):
    dataset: Dataset
    place: int  # in the data set
    label: str  # a number as it is written, BLANK or NOT_A_NUMBER
    inputs: tuple[Floats, ...]  # a digit's 28×28, or a line (32, width) in each framing
    is_raw: bool = False  # the input is the image as it was given
    read_as: str | None = None  # what the model already makes of writing that is no number


def _made_from_pages(
    dataset: Dataset, make: Callable[[Picture], Made], area: int, done: Done
) -> Iterator[tuple[int, Made]]:
    """With each image's place in the data set. `make` raises `Error` to leave one out."""
    for place, page in enumerate(dataset.pages()):
        line = f" (line {dataset.rows[place].line})" if dataset.rows else ""
        try:
            with errors_for_path(dataset.name(place)), open_picture(page, area) as picture:
                made = make(picture)
        except Error as error:
            is_rightly_blank = dataset.texts[place] == BLANK and error.reason == _NO_MARK
            done(1, None if is_rightly_blank else Error(error.reason + line, error.path))
        else:
            done(1, None)
            yield place, made


def digit_samples(dataset: Dataset, raw: bool, ink: str, done: Done) -> list[Sample]:
    labels = [(*DIGITS, NOT_A_NUMBER)[label] for label in dataset.labels]
    if (squares := dataset.squares) is not None and ink != "dark":
        white = 255 if squares.dtype.kind in "iu" else 1
        if raw or squares[:, [0, -1]].mean() < 0.1 * white:  # already in MNIST's form
            images = np.divide(squares, white, dtype=np.float32)
            done(len(images), None)
            return [Sample(dataset, n, labels[n], (x,), is_raw=True) for n, x in enumerate(images)]

    def model_input(picture: Picture) -> Floats:
        image = picture.raw(ink) if raw else digit_image(picture, ink)
        if image is None:
            raise Error(_NO_MARK)
        return image

    made = _made_from_pages(dataset, model_input, DigitReader.area, done)
    return [Sample(dataset, place, labels[place], (image,), raw) for place, image in made]


def digit_examples(samples: Sequence[Sample]) -> Examples:
    return examples_of([(each.inputs[0], each.label) for each in samples])


def line_samples(dataset: Dataset, model: Model, ink: str, done: Done) -> list[Sample]:
    """Each is the line that `read` would take."""
    reader = NumberReader(model, ink)
    labels = [_label_for(model, dataset, place) for place in range(len(dataset.numbers))]

    def lines(picture: Picture) -> tuple[tuple[Floats, ...], Transcript]:
        found = reader.transcribe(picture)
        if found is None:
            raise Error(_NO_MARK)
        transcript, has_rival = found
        if has_rival:
            raise Error("more than one line of numbers")
        return tuple(crop_line(picture, transcript.line, x).image for x in _FRAMINGS), transcript

    samples = []
    for place, (inputs, transcript) in _made_from_pages(dataset, lines, reader.area, done):
        # Or a # for a printed heading would teach it that print cannot be read.
        is_known = labels[place] == NOT_A_NUMBER and transcript.chance_of(is_print) > 0.5
        read_as = max(transcript.texts, key=transcript.texts.__getitem__) if is_known else None
        samples.append(Sample(dataset, place, labels[place], inputs, read_as=read_as))
    return samples


def _label_for(model: Model, dataset: Dataset, place: int) -> str:
    label = tidied(dataset.texts[place])
    label = NOT_A_NUMBER if label.startswith(NOT_A_NUMBER) else label
    label = label if " " in model.labels else label.replace(" ", "")
    if unknown := set(label).difference(model.labels):
        raise Error(
            f"line {dataset.rows[place].line}: this model has no character '{min(unknown)}'; "
            "start from the bundled model `numbers`",
            dataset.path,
        )
    return label


def provenance_of(dataset: Dataset, samples: Sequence[Sample]) -> dict[str, Any]:
    """What the model file says of its data. No folder names, since models get shared."""
    digest = hashlib.sha256()
    for sample in samples:
        digest.update(sample.inputs[0].tobytes() + sample.label.encode())
    name = Path(dataset.path).resolve().name
    return {"name": name, "images": len(samples), "sha256": digest.hexdigest()[:16]}


def counts_by_class(samples: Sequence[Sample]) -> str:
    """Every digit is listed, so that one that is never written stands out."""
    counts = Counter(same_number("".join(each.label for each in samples)))
    counts[BLANK] = sum(each.label == BLANK for each in samples)
    names = {".": "point or comma", "-": "dash", "/": "slash", NOT_A_NUMBER: "other"}
    names |= {" ": "gap", BLANK: "blank"}
    signs = {sign: sign for sign in sorted(counts.keys() - names.keys() - set(DIGITS))}
    others = [(name, counts[key]) for key, name in (signs | names).items() if counts[key]]
    return ", ".join(f"{n}: {count:,}" for n, count in [(d, counts[d]) for d in DIGITS] + others)
