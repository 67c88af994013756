"""What the user says of a model that is being imported."""

from collections.abc import Sequence
from dataclasses import dataclass

Numbers = float | Sequence[float] | None  # one for all the features or outputs, or one for each


@dataclass(frozen=True)
class Choices:
    """Each stands in place of what the file has, or of our guess."""

    mean: Numbers = None
    std: Numbers = None
    gate_activation: str | None = None
    hidden_activation: str | None = None
    output_activation: str | None = None
    cell_activation: str | None = None
    key: str | None = None
    readout: str | None = None
    steps: int | None = None
    output_scale: Numbers = None
    output_offset: Numbers = None
