"""What recurrent layers share: a state that is carried from step to step."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from lstmcli.errors import Error
from lstmcli.network.activations import SOFTMAXES, Floats
from lstmcli.network.layers.base import Shape, Weighted, check_activation

Values = dict[str, Floats]  # gates and states by name; a state alone is some of them


class Recurrent(Weighted):
    """Gives its state `h` at every step."""

    MEANINGS: ClassVar[dict[str, str]]  # of every gate and state, in the order they are worked out
    GATES: ClassVar[str]  # a letter for each block of columns in the weights, in their order
    STATES: ClassVar[tuple[str, ...]]  # those that the next step needs

    recurrent_kernel: Floats

    @property
    def units(self) -> int:
        return len(self.recurrent_kernel)

    @property
    @abstractmethod
    def activations(self) -> tuple[str, ...]:
        """That of the gates, that of the candidate, and any more."""

    def _check_gates(self) -> None:
        self._freeze("recurrent_kernel", (None, None))
        columns = len(self.GATES) * self.units
        self._freeze("recurrent_kernel", (self.units, columns))
        self._freeze("kernel", (None, columns))
        self._freeze("bias", (columns,))
        for name in self.activations:
            check_activation(name)
            if name in SOFTMAXES:
                raise Error(f"{name} inside an LSTM or GRU layer is not supported")

    @abstractmethod
    def step(self, x: Floats, previous: Values) -> Values:
        """From x (..., inputs) and the state before, to each of MEANINGS as (..., units)."""

    def zero_state(self) -> Values:
        return dict.fromkeys(self.STATES, np.zeros(self.units, np.float32))

    def run(self, x: Floats, state: Values) -> tuple[Floats, Values]:
        """From x (..., steps, inputs) to h (..., steps, units), and the state at the end."""
        h = np.empty((*x.shape[:-1], self.units), x.dtype)
        for index in range(x.shape[-2]):
            state = self.step(x[..., index, :], state)
            h[..., index, :] = state["h"]
        return h, state

    def output_shape(self, shape: Shape) -> Shape:
        self._expect(shape, 2, self.inputs)
        return shape[0], self.units

    def apply(self, x: Floats) -> Floats:
        return self.run(x, self.zero_state())[0]
