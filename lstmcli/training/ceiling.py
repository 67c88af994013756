"""How sure a model ever gets. Label smoothing and a temperature both keep that short of 1."""

import numpy as np

from lstmcli.engine import tuned
from lstmcli.network.model import OTHER, Model
from lstmcli.network.scores import scores
from lstmcli.recognise.ctc import likeliest_texts
from lstmcli.training.drawn import drawn_digits
from lstmcli.training.synthetic.glyphs import Glyphs
from lstmcli.training.synthetic.lines import make_line

_DIGITS, _LINES = 40, 24


@np.errstate(all="ignore")
def confidence_ceiling(model: Model) -> float:
    """Its highest confidence on a few dozen generated digits or numbers."""
    rng = np.random.default_rng(0)
    if model.takes.kind == "digit":
        outputs = tuned.run_batch(model.for_pixels, drawn_digits(_DIGITS, rng).images)
        return float(scores(model, outputs)[:, :OTHER].max())
    lines = [make_line(rng, Glyphs())[0][..., None] for _ in range(_LINES)]
    return max(
        max(likeliest_texts(scores(model, outputs), model.labels).values(), default=0.0)
        for outputs in tuned.run_ragged(model, lines)
    )
