"""Which of a layer's units matter most, for the views that have no room for them all."""

from typing import NamedTuple

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.layers import Dense, LastStep, Layer, Recurrent
from lstmcli.network.layers.base import apply_all
from lstmcli.tracing.trace import Trace, position_of


class Ranking(NamedTuple):
    units: list[int]  # the most important first
    method: str


@np.errstate(all="ignore")
def rank_units(trace: Trace) -> Ranking:
    own, *later = trace.model.chain[position_of(trace.model, trace.layer) :]
    following = later[0] if later and isinstance(own, Recurrent) else None
    if isinstance(following, Recurrent):
        effects = np.abs(trace.values["h"]).mean(axis=0) * np.abs(following.kernel).sum(axis=1)
        method = f"by mean |h| times the size of their weights into layer {trace.layer + 1}"
    elif isinstance(following, LastStep) and all(layer.IS_PER_STEP for layer in later[1:]):
        effects = _effects_of_zeroing(trace, later[1:])
        moved = "the answer's lead" if trace.model.reads_digits else "the outputs"
        method = f"by how far zeroing each one's final h moves {moved}"
    else:
        effects = trace.values["h"].std(axis=0, dtype=float)
        method = "by how much their h varies over the steps"
    return Ranking(np.argsort(-effects, kind="stable").tolist(), method)


def _effects_of_zeroing(trace: Trace, head: list[Layer]) -> Floats:
    """On the last Dense layer's sums, since a sure softmax hardly moves."""
    h = trace.final_h
    for index, last in reversed(list(enumerate(head))):
        if isinstance(last, Dense):
            without = apply_all(head[:index], h - np.diag(h))  # row n lacks unit n
            changes = (without - apply_all(head[:index], h)) @ last.kernel  # (units, outputs)
            if trace.model.reads_digits:
                return np.asarray(np.abs(changes[:, trace.scores.argmax()] - changes.mean(axis=1)))
            return np.asarray(np.abs(changes).sum(axis=1))
    return np.abs(h)
