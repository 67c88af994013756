"""What a digit model is tuned on: the user's digits, and a rehearsal of its own old scores."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from lstmcli.network.model import OTHER, Model
from lstmcli.training.augment import augment
from lstmcli.training.calibration import calibrate
from lstmcli.training.digit_training import score_of
from lstmcli.training.drawn import drawn_digits
from lstmcli.training.examples import Examples, join
from lstmcli.training.loop import Score
from lstmcli.training.module import Network
from lstmcli.training.recipes import Schedule
from lstmcli.training.samples import Sample, digit_examples
from lstmcli.training.synthetic import nondigits
from lstmcli.training.synthetic.chance import Rng

_REHEARSED_DIGITS, _REHEARSED_OTHERS = 1000, 200
_MANY = 3000  # images; a larger set needs less rehearsal
_MOST_SMOOTHING = 0.05
_SURE = 0.8  # of the old model's scores, before its temperature
_FEWEST_TO_RENAME = 10


def renamed_classes(guesses: Tensor, labels: Tensor) -> list[int]:
    """Those that the labels use in another sense than the model, as when 3 and 8 are swapped.
    Hard handwriting does not do that: it seldom makes the model sure and wrong in both ways."""

    def mostly_differs(among: Tensor) -> bool:
        differing = int((guesses != labels)[among].sum())
        return differing >= max(_FEWEST_TO_RENAME, int(among.sum()) / 2)

    return [n for n in range(OTHER) if mostly_differs(guesses == n) and mostly_differs(labels == n)]


class DigitTuning:
    schedule = Schedule(
        batch=32,
        learning_rate=1e-3,
        epochs=5,
        fewest_steps=150,
        most_epochs=150,
        least_reach=0.4,
        trusted=(200, 3000),
    )

    def __init__(
        self, start: Model, training: Sequence[Sample], rng: Rng, distorts: bool = True
    ) -> None:
        self.network, self._old, self._rng = Network(start), Network(start), rng
        self._distorts = distorts
        own = digit_examples(training[:_MANY])
        confidences, guesses = self._old_scores(torch.from_numpy(own.images)).max(dim=1)
        is_sure = confidences > _SURE
        renamed = renamed_classes(guesses[is_sure], torch.from_numpy(own.labels)[is_sure])
        self.reach = 1.0 if renamed else self.schedule.reach_for(len(training))
        self._rehearsal_size = round(self.schedule.batch * min(1, _MANY / len(training)))

        drawn = drawn_digits(_REHEARSED_DIGITS, rng)
        others = nondigits.make(_REHEARSED_OTHERS * (start.outputs > OTHER), drawn.images, rng)
        drawn = join(drawn, others)
        self._rehearsal = torch.from_numpy(drawn.images[~np.isin(drawn.labels, renamed)])
        # Targets as smooth as the model's own scores, or its temperature would no longer fit.
        usual = self._old_scores(self._rehearsal[:200]).amax(dim=1).quantile(0.75).item()
        self._smoothing = min(_MOST_SMOOTHING, (1 - usual) / (1 - 1 / start.outputs))

    @torch.no_grad()
    def _old_scores(self, images: Tensor) -> Tensor:
        return torch.cat([self._old(part).softmax(dim=1) for part in torch.split(images, 256)])

    def _distorted(self, images: Tensor) -> Tensor:
        untouched = torch.rand(len(images), 1, 1) < 0.1
        return torch.where(untouched, images, augment(images)) if self._distorts else images

    def rate_factor(self, parameter: Tensor) -> float:
        return 1.0

    def loss(self, batch: Sequence[Sample]) -> Tensor:
        images, labels = map(torch.from_numpy, digit_examples(batch))
        chosen = torch.randperm(len(self._rehearsal))[: self._rehearsal_size]
        inputs, own = self._distorted(torch.cat([images, self._rehearsal[chosen]])), len(batch)
        logits = self.network(inputs)
        loss = cross_entropy(logits[:own], labels, label_smoothing=self._smoothing)
        rehearsed = cross_entropy(logits[own:], self._old_scores(inputs[own:]), reduction="sum")
        return loss + rehearsed / self.schedule.batch

    def score(self, model: Model, held_out: Sequence[Sample]) -> Score:
        return score_of(Network(model), digit_examples(held_out))

    def calibrated(self, model: Model, held_out: Sequence[Sample]) -> Model:
        """Clean examples are too easy to calibrate on."""
        clean = digit_examples(held_out)
        distorted = self._distorted(torch.from_numpy(clean.images)).numpy()
        return calibrate(model, join(clean, Examples(distorted, clean.labels)))
