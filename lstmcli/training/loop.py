"""Training a digit model from fresh weights."""

import dataclasses
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from lstmcli.errors import Error
from lstmcli.network.model import OTHER, Model
from lstmcli.training.augment import augment
from lstmcli.training.calibration import calibrate
from lstmcli.training.examples import Examples, join, split
from lstmcli.training.network import Network
from lstmcli.training.recipes import Recipe
from lstmcli.training.synthetic import nondigits

_FEWEST_TO_JUDGE_BY = 250
_WARM_UP = 0.04  # of the steps


class Score(NamedTuple):
    loss: float
    accuracy: float


class Step(NamedTuple):
    epoch: int
    loss: float
    validation: Score | None  # at the end of an epoch


def one_cycle(step: int, steps: int) -> float:
    """The share of the highest learning rate: a quick rise, then a fall to nothing."""
    done = (step + 0.5) / steps
    return min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP))


@torch.no_grad()
def score_of(network: Network, examples: Examples) -> Score:
    images, labels = map(torch.from_numpy, examples)
    logits = torch.cat([network(part) for part in torch.split(images, 256)])
    right = logits.argmax(dim=1) == labels
    return Score(cross_entropy(logits, labels).item(), right.float().mean().item())


class Trainer:
    """Iterate over `steps()`, to the end or not, and then take `best()`."""

    def __init__(
        self, start: Model, examples: Examples, recipe: Recipe, epochs: int | None, seed: int
    ) -> None:
        torch.manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._recipe, self._network = recipe, Network(start)
        self._nondigit_share = recipe.nondigit_share if start.outputs > OTHER else 0
        self._training, self._validation = split(examples, self._rng)
        self._hard_validation = self._harden(self._validation)
        count = len(self._training.labels)
        self._batches = math.ceil((count + int(count * self._nondigit_share)) / recipe.batch)
        self.epochs = epochs or max(recipe.epochs, math.ceil(recipe.fewest_steps / self._batches))
        self.total_steps = self.epochs * self._batches
        self.steps_done = self._steps_judged = 0
        self._best: tuple[float, Score, int, Model] | None = None

    def _with_nondigits(self, examples: Examples) -> Examples:
        count = int(len(examples.labels) * self._nondigit_share)
        digits = examples.images[
            self._rng.permutation(np.flatnonzero(examples.labels < OTHER))[:9999]
        ]
        made = nondigits.make(count, digits, self._rng)
        return join(examples, Examples(made, np.full(count, OTHER)))

    def _harden(self, examples: Examples) -> Examples:
        """Clean examples are too easy to tell good weights from better, or to calibrate on."""
        if not self._recipe.augment:
            return self._with_nondigits(examples)
        copies = math.ceil(_FEWEST_TO_JUDGE_BY / len(examples.labels))
        examples = self._with_nondigits(join(*[examples] * copies))
        distorted = augment(torch.from_numpy(examples.images)).numpy()
        return join(examples, Examples(distorted, examples.labels))

    def _judge(self) -> Score:
        score = score_of(self._network, self._validation)
        loss = score_of(self._network, self._hard_validation).loss
        self._steps_judged = self.steps_done
        if not math.isfinite(loss):
            raise Error("training diverged; try another --seed, or another model to start from")
        if self._best is None or loss <= self._best[0]:
            self._best = loss, score, self.steps_done, self._network.to_model()
        return score

    def _rate(self) -> float:
        share = one_cycle(self.steps_done, self.total_steps) if self._recipe.one_cycle else 1
        return self._recipe.learning_rate * share

    def steps(self) -> Iterator[Step]:
        recipe, parameters = self._recipe, list(self._network.parameters())
        optimiser = torch.optim.AdamW(parameters, weight_decay=recipe.weight_decay, fused=True)
        torch.set_flush_denormal(True)  # faded gradients would otherwise slow every product
        for epoch in range(1, self.epochs + 1):
            images, labels = map(torch.from_numpy, self._with_nondigits(self._training))
            for batch in torch.split(torch.randperm(len(labels)), recipe.batch):
                inputs = images[batch]
                if recipe.augment:
                    untouched = torch.rand(len(batch), 1, 1) < 0.1
                    inputs = torch.where(untouched, inputs, augment(inputs))
                loss = cross_entropy(
                    self._network(inputs), labels[batch], label_smoothing=recipe.label_smoothing
                )
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                if recipe.one_cycle:
                    torch.nn.utils.clip_grad_norm_(parameters, 1.0)
                optimiser.param_groups[0]["lr"] = self._rate()
                optimiser.step()
                self.steps_done += 1
                ends_epoch = self.steps_done % self._batches == 0
                yield Step(epoch, loss.item(), self._judge() if ends_epoch else None)

    def best(self) -> Model:
        """The weights that did best on validation, calibrated, with their scores."""
        if self._best is None or self._steps_judged != self.steps_done:
            self._judge()
        assert self._best is not None
        _, score, step, model = self._best
        provenance = {
            "epochs": self.epochs,
            "steps": {"planned": self.total_steps, "done": self.steps_done, "kept": step},
            "validation": {
                "images": len(self._validation.labels),
                "loss": round(score.loss, 4),
                "accuracy": round(score.accuracy, 4),
            },
        }
        return dataclasses.replace(
            calibrate(model, self._hard_validation),
            provenance=provenance,
            takes_second_opinion=False,
        )
