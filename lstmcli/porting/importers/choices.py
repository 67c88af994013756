"""What the user says of a model that is being imported, or what `--check` finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from lstmcli.network.activations import Floats

Numbers = float | Sequence[float] | None  # one for all the features or outputs, or one for each


class Decoder(NamedTuple):
    """A recurrent layer that is fed copies of the final state of the one before."""

    place: int  # among the recurrent layers, from 1
    steps: int


@dataclass(frozen=True)
class Choices:
    """Each stands in place of what the file has, or of our guess."""

    mean: Numbers = None
    std: Numbers = None
    gate_activation: str | None = None
    hidden_activation: str | Sequence[str] | None = None  # one for all, or one for each
    output_activation: str | None = None
    cell_activation: str | None = None
    key: str | None = None
    readout: str | None = None
    steps: int | None = None
    output_scale: Numbers = None
    output_offset: Numbers = None
    readout_activation: str | None = None
    skip: str | int | None = None  # "none", "all", or one input from 0
    takes: str | None = None  # "digit" or "sequence"

    # These have no option, and come with --check.
    is_checked: bool = False  # so what names and shapes leave open need not be refused
    sample: Floats | None = None  # (N, steps, features) that the source took
    decoder: Decoder | None = None
