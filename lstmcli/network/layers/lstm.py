"""Long short-term memory."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers.recurrent import Recurrent, Values

GATES = "ifgo"  # the order of the four blocks of columns in the weights


@dataclass(frozen=True, eq=False)
class LSTM(Recurrent):
    TYPE = "lstm"
    WEIGHTS = "kernel", "recurrent_kernel", "bias"
    GATES = GATES
    STATES = "h", "c"
    MEANINGS: ClassVar[dict[str, str]] = {
        "i": "input gate",
        "f": "forget gate",
        "g": "candidate",
        "o": "output gate",
        "c": "cell state",
        "h": "hidden state",
    }

    kernel: Floats  # (inputs, 4 * units)
    recurrent_kernel: Floats  # (units, 4 * units)
    bias: Floats  # (4 * units,)
    gate_activation: str = "sigmoid"  # for i, f and o
    candidate_activation: str = "tanh"  # for g
    cell_activation: str = "tanh"  # for c, on its way to h

    def __post_init__(self) -> None:
        self._check_gates()

    @property
    def activations(self) -> tuple[str, str, str]:
        return self.gate_activation, self.candidate_activation, self.cell_activation

    @property
    def is_standard(self) -> bool:
        return self.activations == ("sigmoid", "tanh", "tanh")

    def step(self, x: Floats, previous: Values) -> Values:
        gate, candidate, cell = (ACTIVATIONS[name] for name in self.activations)
        z = x @ self.kernel + previous["h"] @ self.recurrent_kernel + self.bias  # (..., 4 * units)
        z_i, z_f, z_g, z_o = (z[..., n * self.units : (n + 1) * self.units] for n in range(4))
        i, f, g, o = gate(z_i), gate(z_f), candidate(z_g), gate(z_o)
        c = f * previous["c"] + i * g
        h = o * cell(c)
        return {"i": i, "f": f, "g": g, "o": o, "c": c, "h": h}


def reorder_gates(weights: Floats, source: str, target: str = GATES) -> Floats:
    """Move the blocks of the last axis from one order of gates to another."""
    blocks = dict(zip(source, np.split(weights, len(source), axis=-1), strict=True))
    return np.concatenate([blocks[gate] for gate in target], axis=-1)
