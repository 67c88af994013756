"""A user's labelled images, as a model's inputs that remember where they came from."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lstmcli.errors import Error
from lstmcli.inputs.datasets import Dataset
from lstmcli.inputs.labels import BLANK, NOT_A_NUMBER
from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, OTHER, Model
from lstmcli.notation import is_print, same_number, tidied
from lstmcli.page.lines import Framing, crop_line
from lstmcli.page.picture import Picture
from lstmcli.readers.numbers import FRAMINGS, NumberReader
from lstmcli.recognise.transcript import Transcript
from lstmcli.training.examples import (
    NO_MARK,
    Done,
    Examples,
    as_published,
    digit_images,
    made_from_pages,
)

# The reader averages over several framings of a line, so it must learn them all.
_FRAMINGS = (*FRAMINGS, Framing(0.14, 1.45))


class Sample(NamedTuple):
    dataset: Dataset
    place: int  # in the data set
    label: str  # a number as it is written, BLANK or NOT_A_NUMBER
    inputs: tuple[Floats, ...]  # a digit's 28×28, or a line (32, width) in each framing
    is_raw: bool = False  # the input is the image as it was given
    read_as: str | None = None  # what the model already makes of writing that is no number


def digit_samples(dataset: Dataset, raw: bool, ink: str, done: Done) -> list[Sample]:
    labels = [(*DIGITS, NOT_A_NUMBER)[label] for label in dataset.labels]
    is_raw = raw or as_published(dataset, raw, ink)
    images, places = digit_images(dataset, raw, ink, done)
    return [
        Sample(dataset, place, labels[place], (image,), is_raw)
        for place, image in zip(places, images, strict=True)
    ]


def digit_examples(samples: Sequence[Sample]) -> Examples:
    images = np.array([each.inputs[0] for each in samples], np.float32)
    labels = [int(each.label) if each.label in DIGITS else OTHER for each in samples]
    return Examples(images, np.array(labels, np.int64))


def line_samples(dataset: Dataset, model: Model, ink: str, done: Done) -> list[Sample]:
    """Each is the line that `read` would take."""
    reader = NumberReader(model, ink)
    labels = [_label_for(model, dataset, place) for place in range(len(dataset.numbers))]

    def lines(picture: Picture) -> tuple[tuple[Floats, ...], Transcript]:
        found = reader.transcribe(picture)
        if found is None:
            raise Error(NO_MARK)
        transcript, has_rival = found
        if has_rival:
            raise Error("more than one line of numbers")
        return tuple(crop_line(picture, transcript.line, x).image for x in _FRAMINGS), transcript

    samples = []
    for place, (inputs, transcript) in made_from_pages(dataset, lines, reader.area, done):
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
