"""The digit model's say about a cell, a field or a box that holds one narrow mark."""

from dataclasses import replace

import numpy as np

from lstmcli.network.activations import Floats
from lstmcli.network.model import DIGITS, OTHER
from lstmcli.notation import as_shown
from lstmcli.recognise.ctc import Texts, added
from lstmcli.recognise.transcript import Transcript, Writing
from lstmcli.verdict.digits import multiplied

_STROKES, _PLAINLY_A_ONE = ("", "I", "l", "/"), 0.9


def with_digit_scores(texts: Texts, scores: Floats | None) -> Texts:
    """The digit model has a say in which digit a mark is, and in whether it is one."""
    if scores is None:
        return texts
    # To the reader, a straight 1 can be a ruled line. The ink finder has left those out.
    texts = added(
        ("1" if scores[1] > _PLAINLY_A_ONE and as_shown(t) in _STROKES else t, p)
        for t, p in texts.items()
    )
    own = [texts.get(digit, 0.0) for digit in DIGITS]
    rest = {text: chance for text, chance in texts.items() if text not in DIGITS}
    # It knows nothing of longer numbers, so those keep their chance.
    longer = {text: chance for text, chance in rest.items() if any(map(str.isdigit, text))}
    share, other = 1 - sum(longer.values()), sum(rest.values()) - sum(longer.values())
    merged = share * multiplied(
        np.array(scores[: OTHER + 1]), np.array([*own, other]) / max(share, 1e-6)
    )
    others = {
        text: chance * merged[OTHER] / other for text, chance in rest.items() if text not in longer
    }
    return dict(zip(DIGITS, merged.tolist(), strict=False)) | others | longer


def main_line_of(writing: Writing) -> Transcript:
    """The digit model may give a best guess where the reader sees no number, but not a sure one."""
    line = writing.lines[0]
    if writing.digit_scores is None:
        return line
    texts = with_digit_scores(line.texts, writing.digit_scores)
    if line.number_chance < 0.5:
        texts = added((text, chance / 2) for text, chance in [*texts.items(), *line.texts.items()])
    return replace(line, texts=texts)
