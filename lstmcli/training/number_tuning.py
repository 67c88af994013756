"""What a number reader is tuned on: the user's lines, and a rehearsal of its own old scores."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lstmcli.network.activations import Floats
from lstmcli.network.model import Model
from lstmcli.notation import same_number, tidied
from lstmcli.recognise.ctc import collapse
from lstmcli.training.line_batches import ctc_losses, distorted, stacked
from lstmcli.training.loop import Score
from lstmcli.training.module import Network
from lstmcli.training.recipes import Schedule
from lstmcli.training.samples import Sample
from lstmcli.training.synthetic.alphabet import in_alphabet
from lstmcli.training.synthetic.chance import Rng, chance, pick
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.lines import make_line

_REHEARSED, _FRESH = 12, 4  # generated lines in each step, and how many are made for it
_REMEMBERED = 5000
_CLEANED_SHARE = 0.12
_WRONG_LABELS = 0.01  # about so many are, and no temperature can put them right


def _losses(logits: Tensor, texts: Sequence[str], labels: Sequence[str]) -> Tensor:
    """People type a point for a comma, and do not say whether a letter is handwritten. So the
    labels that they would type alike count as one."""
    typed = list(dict.fromkeys(map(same_number, labels)))
    places = torch.tensor([typed.index(same_number(label)) for label in labels])
    chances = logits.new_zeros(*logits.shape[:2], len(typed)).index_add(
        2, places, logits.softmax(2)
    )
    spelt = ["".join(map(same_number, in_alphabet(text, labels))) for text in texts]
    return ctc_losses((chances + 1e-30).log(), spelt, typed)


def _targets(samples: Sequence[Sample]) -> list[str]:
    return [each.read_as or each.label for each in samples]


@torch.no_grad()
def _outputs(model: Model, samples: Sequence[Sample]) -> Iterator[tuple[Tensor, list[str]]]:
    """The logits and their texts, a batch at a time."""
    network, by_width = Network(model), sorted(samples, key=lambda s: s.inputs[0].shape[1])
    for start in range(0, len(samples), 32):
        batch = by_width[start : start + 32]
        yield network(stacked([each.inputs[0] for each in batch])[..., None]), _targets(batch)


class NumberTuning:
    schedule = Schedule(
        batch=24,
        learning_rate=1e-2,
        epochs=8,
        fewest_steps=500,
        most_epochs=30,
        least_reach=0.5,
        trusted=(50, 400),
    )

    def __init__(self, start: Model, images: int, rng: Rng) -> None:
        self.network, self._old, self._rng = Network(start), Network(start), rng
        self.reach = self.schedule.reach_for(images)
        self._glyphs = Glyphs()  # our own pen paths, since the training sets are not installed
        self._rehearsal: list[Floats] = []

    def rate_factor(self, parameter: Tensor) -> float:
        """Folding the batch normalisation in has left each layer with a scale of its own. A
        short run, on few images, would have no time to recover from the full rate."""
        return self.reach**2 * float(parameter.detach().square().mean().sqrt())

    def _rehearsed(self) -> list[Floats]:
        """Lines about as wide as one another, so that little is spent on padding."""
        fresh = _FRESH if self._rehearsal else 4 * _REHEARSED
        self._rehearsal += [make_line(self._rng, self._glyphs)[0] for _ in range(fresh)]
        del self._rehearsal[:-_REMEMBERED]
        chosen = self._rng.choice(len(self._rehearsal), 4 * _REHEARSED, replace=False)
        lines = sorted((self._rehearsal[n] for n in chosen), key=lambda line: line.shape[1])
        return lines[_REHEARSED * int(self._rng.integers(4)) :][:_REHEARSED]

    def _drift(self) -> Tensor:
        """From the old scores. Learning the generated lines' true text instead makes the model
        too sure of other people's writing."""
        lines = distorted(stacked(self._rehearsed()))[..., None]
        with torch.no_grad():
            old = self._old.quick_logits(lines).log_softmax(-1)
        new = self.network.quick_logits(lines).log_softmax(-1)
        return functional.kl_div(new, old, reduction="sum", log_target=True) / _REHEARSED

    def _framed(self, sample: Sample) -> Floats:
        *photographed, cleaned = sample.inputs
        return cleaned if chance(self._rng, _CLEANED_SHARE) else pick(self._rng, photographed)

    def loss(self, batch: Sequence[Sample]) -> Tensor:
        lines = distorted(stacked(list(map(self._framed, batch))))
        logits = self.network.quick_logits(lines[..., None])
        return _losses(logits, _targets(batch), self._old.model.labels).mean() + self._drift()

    def score(self, model: Model, held_out: Sequence[Sample]) -> Score:
        loss = right = 0.0
        for logits, labels in _outputs(model, held_out):
            loss += _losses(logits, labels, model.labels).sum().item()
            texts = (tidied(collapse(path, model.labels)) for path in logits.argmax(2).tolist())
            right += sum(
                same_number(a) == same_number(b) for a, b in zip(texts, labels, strict=True)
            )
        return Score(loss / len(held_out), right / len(held_out))

    def calibrated(self, model: Model, held_out: Sequence[Sample]) -> Model:
        """With the temperature that makes the labels likeliest."""
        outputs = list(_outputs(model, held_out))

        def likelihood(temperature: float) -> float:
            losses = [_losses(x / temperature, labels, model.labels) for x, labels in outputs]
            return ((-torch.cat(losses)).exp() + _WRONG_LABELS).log().sum().item()

        temperature = max(np.geomspace(0.5, 3, 25).round(3).tolist(), key=likelihood)
        return dataclasses.replace(model, temperature=temperature)
