"""The gated recurrent unit, in both of its forms."""

from dataclasses import dataclass
from typing import ClassVar

from lstmcli.errors import Error
from lstmcli.network.activations import ACTIVATIONS, Floats
from lstmcli.network.layers.recurrent import Recurrent, Values


@dataclass(frozen=True, eq=False)
class GRU(Recurrent):
    """With `reset_after`, as in PyTorch, n = tanh(xW + b + r * (hU + b')). Without it, as in the
    paper, n = tanh(xW + b + (r * h)U + b')."""

    TYPE = "gru"
    WEIGHTS = "kernel", "recurrent_kernel", "bias", "recurrent_bias"
    GATES = "zrn"
    STATES = ("h",)
    MEANINGS: ClassVar[dict[str, str]] = {
        "z": "update gate",
        "r": "reset gate",
        "n": "candidate",
        "h": "hidden state",
    }

    kernel: Floats  # (inputs, 3 * units)
    recurrent_kernel: Floats  # (units, 3 * units)
    bias: Floats  # (3 * units,)
    recurrent_bias: Floats  # (units,): the candidate's b'
    reset_after: bool = True
    gate_activation: str = "sigmoid"  # for z and r
    candidate_activation: str = "tanh"  # for n

    def __post_init__(self) -> None:
        self._check_gates()
        self._freeze("recurrent_bias", (self.units,))
        if type(self.reset_after) is not bool:
            raise Error(f"a layer's reset_after must be true or false, not {self.reset_after!r}")

    @property
    def activations(self) -> tuple[str, str]:
        return self.gate_activation, self.candidate_activation

    def step(self, x: Floats, previous: Values) -> Values:
        gate, candidate = (ACTIVATIONS[name] for name in self.activations)
        h, split = previous["h"], 2 * self.units
        from_x = x @ self.kernel + self.bias  # (..., 3 * units)
        gates = gate(from_x[..., :split] + h @ self.recurrent_kernel[:, :split])
        z, r = gates[..., : self.units], gates[..., self.units :]
        if self.reset_after:
            from_h = r * (h @ self.recurrent_kernel[:, split:] + self.recurrent_bias)
        else:
            from_h = (r * h) @ self.recurrent_kernel[:, split:] + self.recurrent_bias
        n = candidate(from_x[..., split:] + from_h)
        return {"z": z, "r": r, "n": n, "h": (1 - z) * n + z * h}
