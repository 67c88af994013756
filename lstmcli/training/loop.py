"""The one loop that trains every model."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.optim import Optimizer

from lstmcli.errors import Error

_WARM_UP = 0.04  # of the steps


class Score(NamedTuple):
    loss: float
    accuracy: float


class Step(NamedTuple):
    epoch: int
    loss: float
    validation: Score | None  # at the end of an epoch


def one_cycle(steps: int) -> Iterator[float]:
    """Each step's share of the highest learning rate: a quick rise, then a fall to nothing."""
    shares_done = ((step + 0.5) / steps for step in range(steps))
    return (min(done / _WARM_UP, (1 - done) / (1 - _WARM_UP)) for done in shares_done)


def descend(
    optimisers: Sequence[Optimizer],
    losses: Iterable[Tensor],
    rate_shares: Iterable[float],
    largest_gradient: float,
) -> Iterator[float]:
    """Takes a step down each loss, and yields it. `losses` must be made as they are asked for.
    Each step's learning rates are its share of those that the optimisers were given."""
    torch.set_flush_denormal(True)  # faded gradients would otherwise slow every product
    groups = [group for each in optimisers for group in each.param_groups]
    parameters = [parameter for group in groups for parameter in group["params"]]
    for loss, share in zip(losses, rate_shares, strict=False):
        loss.backward()  # type: ignore[no-untyped-call]
        if not nn.utils.clip_grad_norm_(parameters, largest_gradient).isfinite():
            raise Error("training diverged; try another --seed, or another model to start from")
        for group in groups:
            group["lr"] = group.setdefault("highest_lr", group["lr"]) * share
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        yield loss.item()
