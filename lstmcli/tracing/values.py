"""What `lstmcli.trace` gives for a recurrent layer."""

from typing import NamedTuple

from lstmcli.network.activations import Floats


class LSTMValues(NamedTuple):
    """A whole run, as (steps, width) arrays."""

    x: Floats  # input
    i: Floats  # input gate
    f: Floats  # forget gate
    g: Floats  # candidate
    o: Floats  # output gate
    c: Floats  # cell state
    h: Floats  # hidden state, which is also the layer's output


class GRUValues(NamedTuple):
    """The same for a GRU layer."""

    x: Floats  # input
    z: Floats  # update gate
    r: Floats  # reset gate
    n: Floats  # candidate
    h: Floats  # hidden state, which is also the layer's output


VALUES_BY_TYPE: dict[str, type[LSTMValues | GRUValues]] = {"lstm": LSTMValues, "gru": GRUValues}
