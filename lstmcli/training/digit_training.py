"""Training a digit model from fresh weights."""

import dataclasses
import itertools
import math
from collections.abc import Iterator

import numpy as np
import torch
from torch.nn.functional import cross_entropy

from lstmcli.network.model import OTHER, Model
from lstmcli.training.augment import augment
from lstmcli.training.calibration import calibrate
from lstmcli.training.examples import Examples, join, split
from lstmcli.training.loop import Score, Step, descend, one_cycle
from lstmcli.training.module import Network
from lstmcli.training.recipes import Recipe
from lstmcli.training.synthetic import nondigits

_FEWEST_TO_JUDGE_BY = 250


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
        self.steps_done = 0
        self._best: tuple[float, Score, int, Model] | None = None

    def _with_nondigits(self, examples: Examples) -> Examples:
        count = int(len(examples.labels) * self._nondigit_share)
        digits = self._rng.permutation(np.flatnonzero(examples.labels < OTHER))[:9999]
        return join(examples, nondigits.make(count, examples.images[digits], self._rng))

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
        if self._best is None or loss <= self._best[0]:
            self._best = loss, score, self.steps_done, self._network.to_model()
        return score

    def _losses(self) -> Iterator[torch.Tensor]:
        recipe = self._recipe
        for _ in range(self.epochs):
            images, labels = map(torch.from_numpy, self._with_nondigits(self._training))
            for batch in torch.split(torch.randperm(len(labels)), recipe.batch):
                inputs = images[batch]
                if recipe.augment:
                    untouched = torch.rand(len(batch), 1, 1) < 0.1
                    inputs = torch.where(untouched, inputs, augment(inputs))
                yield cross_entropy(
                    self._network(inputs), labels[batch], label_smoothing=recipe.label_smoothing
                )

    def steps(self) -> Iterator[Step]:
        recipe, parameters = self._recipe, self._network.parameters()
        optimiser = torch.optim.AdamW(
            parameters, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        shares = one_cycle(self.total_steps) if recipe.one_cycle else itertools.repeat(1.0)
        largest_gradient = 1 if recipe.one_cycle else math.inf
        for loss in descend([optimiser], self._losses(), shares, largest_gradient):
            epoch, batch = divmod(self.steps_done, self._batches)
            self.steps_done += 1
            yield Step(epoch + 1, loss, self._judge() if batch + 1 == self._batches else None)

    def best(self) -> Model:
        """The weights that did best on validation, calibrated, with their scores."""
        self._judge()  # since it may have been stopped within an epoch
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
