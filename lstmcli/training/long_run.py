"""A long training run on generated data, which can be stopped and resumed."""

import copy
import io
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from lstmcli.files import write_atomically
from lstmcli.training.synthetic.chance import Rng

_WARM_UP = 200  # steps
_COOL_DOWN = 0.35  # of the steps; until then the rate is level, so a run can be made longer
_STEPS_PER_CHECKPOINT = 250
_AVERAGED_STEPS = 300


class LongRun:
    """`average` is a running average of the weights, and is what gets kept."""

    def __init__(self, network: nn.Module, checkpoint: Path, learning_rate: float) -> None:
        self.network = network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.average = copy.deepcopy(network).eval().requires_grad_(False)
        self.checkpoint, self.learning_rate, self.step = checkpoint, learning_rate, 0
        groups = [
            {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": 0.05},
            {"params": [p for p in network.parameters() if p.ndim == 1], "weight_decay": 0},
        ]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), foreach=True)
        if checkpoint.exists():
            saved = torch.load(checkpoint)
            self.step = saved["step"]
            for name in "network", "average", "optimiser":
                getattr(self, name).load_state_dict(saved[name])

    def _save(self) -> None:
        state = {
            name: getattr(self, name).state_dict() for name in ("network", "average", "optimiser")
        }
        data = io.BytesIO()
        torch.save(state | {"step": self.step}, data)
        write_atomically({self.checkpoint: data.getvalue()})

    def train(
        self, loss_of: Callable[[nn.Module, Rng], Tensor], steps: int, seed: int
    ) -> Iterator[float]:
        """Yields the mean loss at each checkpoint."""
        torch.set_flush_denormal(True)  # faded gradients would otherwise slow every product
        rng, losses = np.random.default_rng([seed, self.step]), []
        pairs = zip(
            self.average.state_dict().values(), self.network.state_dict().values(), strict=True
        )
        averaged = [(mean, now) for mean, now in pairs if now.is_floating_point()]
        while self.step < steps:
            share = min(1, (self.step + 1) / _WARM_UP, (1 - self.step / steps) / _COOL_DOWN)
            for group in self.optimiser.param_groups:
                group["lr"] = self.learning_rate * share
            loss = loss_of(self.network, rng)
            self.optimiser.zero_grad()
            loss.backward()  # type: ignore[no-untyped-call]
            nn.utils.clip_grad_norm_(self.network.parameters(), 2.0, error_if_nonfinite=True)
            self.optimiser.step()
            self.step += 1
            for mean, now in averaged:
                mean.lerp_(now, 1 / min(_AVERAGED_STEPS, 1 + self.step / 10))
            losses.append(loss.item())
            if self.step % _STEPS_PER_CHECKPOINT == 0 or self.step == steps:
                self._save()
                yield float(np.mean(losses))
                losses.clear()
