"""What `predict` gives."""

from dataclasses import dataclass, field

from lstmcli.network.activations import Floats
from lstmcli.page.preview import Preview
from lstmcli.results.pages import Reading


@dataclass(frozen=True, kw_only=True)
class Result(Reading):
    """One digit."""

    digit: int | None = None
    confidence: float | None = None
    scores: list[float] | None = None  # for 0 to 9
    h: Floats | None = field(default=None, repr=False, compare=False)  # of the last layer
    c: Floats | None = field(default=None, repr=False, compare=False)
    image: Floats | None = field(default=None, repr=False, compare=False)  # the model's 28×28
    preview: Preview | None = field(default=None, repr=False, compare=False)
    not_a_digit: float = field(default=0.0, repr=False, compare=False)  # the eleventh score
    # The LSTM's own, if a second opinion is in the scores.
    first_guess: int | None = field(default=None, repr=False, compare=False)
