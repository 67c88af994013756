"""The old model and the tuned one, read as `eval` reads, on the images that were held out."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from lstmcli.batch import read_all
from lstmcli.evaluation import DigitEvaluation, NumberEvaluation, Tally
from lstmcli.inputs.pages import Page
from lstmcli.network.model import Model
from lstmcli.readers.digits import DigitReader
from lstmcli.readers.numbers import NumberReader
from lstmcli.training.samples import Sample, digit_examples

_FEWEST_TO_TRUST = 30


class Comparison(NamedTuple):
    old: Tally
    new: Tally

    @property
    def warnings(self) -> list[str]:
        old, new = self
        count = f"{new.images:,} held-out image{'s' * (new.images != 1)}"
        is_surer = new.to_review < old.to_review and new.wrong_ok <= old.wrong_ok
        warnings = []
        if new.right < old.right or (new.right == old.right and not is_surer):
            advice = "add more images" if new.images < _FEWEST_TO_TRUST else "check the labels"
            warnings.append(f"is no better than the old one on the {count}; {advice}")
        elif new.wrong_ok > old.wrong_ok + 1:  # one more is within chance
            warnings.append("lets more wrong readings pass as ok; choose a threshold with `eval`")
        if new.ok < old.ok / 2 and old.ok - old.wrong_ok >= 10:
            warnings.append("says ok less than half as often as the old one; check the labels")
        return [f"the new model {warning}" for warning in warnings]


def _pages(samples: Sequence[Sample]) -> Iterator[tuple[Sample, Page]]:
    for dataset in {id(each.dataset): each.dataset for each in samples}.values():
        wanted = {each.place: each for each in samples if each.dataset is dataset}
        for place, page in enumerate(dataset.pages()):
            if sample := wanted.get(place):
                yield sample, Page(sample.inputs[0]) if sample.is_raw else page


def _add(evaluation: Any, model: Model, ink: str, sample: Sample, page: Page) -> None:
    if model.takes.kind == "line":
        [number] = read_all(NumberReader(model, ink), [page], jobs=1)
        evaluation.add("", sample.label, number)
    else:
        reader = DigitReader(model, sample.is_raw, "auto" if sample.is_raw else ink)
        [digit] = read_all(reader, [page], jobs=1)
        evaluation.add("", int(digit_examples([sample]).labels[0]), digit)


def compare(
    old: Model, new: Model, held_out: Sequence[Sample], ink: str, advance: Callable[[], None]
) -> Comparison:
    kind = NumberEvaluation if old.takes.kind == "line" else DigitEvaluation
    before, after = kind(), kind()
    for sample, page in _pages(held_out):
        _add(before, old, ink, sample, page)
        _add(after, new, ink, sample, page)
        advance()
    return Comparison(before.tally(), after.tally())
