"""A long training run on generated data, which can be stopped and resumed."""

import copy
import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lstmcli.files import write_atomically
from lstmcli.training.loop import descend
from lstmcli.training.module import Network
from lstmcli.training.synthetic.chance import Rng

_WARM_UP = 200  # steps
_COOL_DOWN = 0.6  # of the steps; until then the rate is level, so a run can be made longer
_STEPS_PER_CHECKPOINT = 250
_WEIGHT_DECAY = 0.05


def _optimisers(network: Network, rate: float) -> list[torch.optim.Optimizer]:
    """Muon for the inner layers' kernels, which it trains in fewer steps; AdamW for the rest."""
    inner = [p for each in network.weights[1:-1] for p in each.parameters() if p.ndim > 1]
    rest = [p for p in network.parameters() if not any(p is kernel for kernel in inner)]
    return [
        torch.optim.Muon(inner, rate, _WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(rest, rate, betas=(0.9, 0.99), weight_decay=0, fused=True),
    ]


class LongRun:
    """`average` is a running average of the weights, and is what gets kept."""

    def __init__(
        self, network: Network, checkpoint: Path, learning_rate: float, averaged_steps: int = 300
    ) -> None:
        self._averaged_steps = averaged_steps
        self.network, self.checkpoint, self.step = network, checkpoint, 0
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self._optimisers = _optimisers(network, learning_rate)
        if checkpoint.exists():
            self.step, *states = torch.load(checkpoint)
            for part, state in zip(self._parts(), states, strict=True):
                part.load_state_dict(state)

    def _parts(self) -> list[torch.nn.Module | torch.optim.Optimizer]:
        return [self.network, self.average, *self._optimisers]

    def _save(self) -> None:
        data = io.BytesIO()
        torch.save([self.step, *(part.state_dict() for part in self._parts())], data)
        write_atomically({self.checkpoint: data.getvalue()})

    def train(
        self, loss_of: Callable[[Network, Rng], Tensor], steps: int, seed: int
    ) -> Iterator[float]:
        """Yields the mean loss at each checkpoint."""
        rng, recent = np.random.default_rng([seed, self.step]), []
        pairs = zip(
            self.average.state_dict().values(), self.network.state_dict().values(), strict=True
        )
        averaged = [(mean, now) for mean, now in pairs if now.is_floating_point()]
        remaining = range(self.step, steps)
        shares = (min(1, (n + 1) / _WARM_UP, (1 - n / steps) / _COOL_DOWN) for n in remaining)
        losses = (loss_of(self.network, rng) for _ in remaining)
        for loss in descend(self._optimisers, losses, shares, largest_gradient=2):
            self.step += 1
            for mean, now in averaged:
                mean.lerp_(now, 1 / min(self._averaged_steps, 1 + self.step / 4))
            recent.append(loss)
            if self.step % _STEPS_PER_CHECKPOINT == 0 or self.step == steps:
                self._save()
                yield float(np.mean(recent))
                recent.clear()
