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
