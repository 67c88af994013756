"""Fine-tuning: short and gentle, so that a model keeps what it knows."""

import dataclasses
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch

from lstmcli.network.layers.base import substitute, walk
from lstmcli.network.model import Model
from lstmcli.training.digit_tuning import DigitTuning
from lstmcli.training.examples import held_out_split
from lstmcli.training.loop import Step, descend, one_cycle
from lstmcli.training.number_tuning import NumberTuning
from lstmcli.training.samples import Sample

# With fewer held-out images, one mistake among them could ruin the temperature.
_FEWEST_TO_CALIBRATE = 300

# Each has a `network` to train, a `loss` on the user's samples and on a rehearsal of what the model
# knew, and a `reach`: the share of the way from the old weights to the trained ones that is kept.
Lessons = DigitTuning | NumberTuning


def between(old: Model, new: Model, reach: float) -> Model:
    """`old`, with its weights moved that share of the way to `new`'s."""
    moved = {
        before: dataclasses.replace(
            before, **{n: w + reach * (getattr(after, n) - w) for n, w in before.weights.items()}
        )
        for before, after in zip(walk(old.layers), walk(new.layers), strict=True)
        if before.weights
    }
    return dataclasses.replace(old, layers=substitute(old.layers, moved))


class Tuner:
    """Iterate over `steps()`, to the end or not, and then take `best()`. The held-out samples
    choose nothing but a new calibration, so that they can judge the result fairly."""

    def __init__(
        self,
        start: Model,
        samples: Sequence[Sample],
        epochs: int | None,
        seed: int,
        distorts: bool = True,
    ) -> None:
        torch.manual_seed(seed)
        self._rng = np.random.default_rng(seed)
        self._training, self.held_out = (
            [samples[index] for index in part] for part in held_out_split(len(samples), self._rng)
        )
        self._lessons: list[Lessons]  # the model's own, and then its quick reader's
        if start.takes.kind == "line":
            readers = filter(None, (start, start.quick))
            self._lessons = [NumberTuning(x, len(self._training), self._rng) for x in readers]
        else:
            self._lessons = [DigitTuning(start, self._training, self._rng, distorts)]
        schedule = self._lessons[0].schedule
        self._batches = math.ceil(len(self._training) / schedule.batch)
        self.epochs = epochs or schedule.epochs_for(self._batches)
        self.total_steps, self.steps_done = self.epochs * self._batches, 0

    def steps(self) -> Iterator[Step]:
        groups = [
            {"params": [each], "lr": lessons.schedule.learning_rate * lessons.rate_factor(each)}
            for lessons in self._lessons
            for each in lessons.network.parameters()
        ]
        batches = (
            [self._training[index] for index in batch]
            for _ in range(self.epochs)
            for batch in np.array_split(self._rng.permutation(len(self._training)), self._batches)
        )
        losses = (torch.stack([x.loss(batch) for x in self._lessons]).mean() for batch in batches)
        for loss in descend([torch.optim.Adam(groups)], losses, one_cycle(self.total_steps), 1):
            self.steps_done += 1
            yield Step(math.ceil(self.steps_done / self._batches), loss, None)

    def best(self) -> Model:
        is_enough, done = len(self.held_out) >= _FEWEST_TO_CALIBRATE, self.steps_done

        def kept(lessons: Lessons) -> Model:
            model = between(lessons.network.model, lessons.network.to_model(), lessons.reach)
            return lessons.calibrated(model, self.held_out) if is_enough else model

        lessons, (model, *quick) = self._lessons[0], map(kept, self._lessons)
        model = dataclasses.replace(model, quick=quick[0] if quick else None)
        loss, accuracy = (round(each, 4) for each in lessons.score(model, self.held_out))
        provenance = {
            "epochs": self.epochs,
            "steps": {"planned": self.total_steps, "done": done, "kept": done},
            "validation": {"images": len(self.held_out), "loss": loss, "accuracy": accuracy},
            "reach": round(lessons.reach, 3),
            "calibration": "set on the held-out images" if is_enough else "kept from the old model",
        }
        return dataclasses.replace(model, provenance=provenance, takes_second_opinion=False)
