"""A model's quick reader takes the plain numbers, and its full one the rest.

They were trained apart, so they seldom make the same mistake, and a doubtful number gets both."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from lstmcli.engine import tuned
from lstmcli.network.activations import Floats
from lstmcli.network.model import LINE_HEIGHT, Model
from lstmcli.network.scores import finite_scores
from lstmcli.notation import NO_NUMBER, is_number, tidied
from lstmcli.recognise.ctc import added, likeliest_texts

_PLAIN = 0.98  # the quick reader's chance of one number, past which the full one is not asked
_LONG = 6 * LINE_HEIGHT  # a wider line is likelier to be words, so the full reader goes first
_MAY_BE_A_NUMBER = 0.05


class Seen(NamedTuple):
    steps: Floats  # (steps, labels)
    texts: dict[str, float]  # `tidied`
    labels: Sequence[str]


def _read(model: Model, images: Sequence[Floats], wanted: Iterable[int]) -> dict[int, Seen]:
    places, found = list(wanted), {}
    all_outputs = tuned.run_ragged(model, [images[n][..., None] for n in places])
    for n, outputs in zip(places, all_outputs, strict=True):
        steps = finite_scores(model, outputs)
        texts = likeliest_texts(steps, model.labels).items()
        found[n] = Seen(steps, added((tidied(text), p) for text, p in texts), model.labels)
    return found


def _is_plain(seen: Seen) -> bool:
    return any(chance > _PLAIN and is_number(text) for text, chance in seen.texts.items())


def _may_be_a_number(seen: Seen) -> bool:
    return sum(chance for text, chance in seen.texts.items() if is_number(text)) > _MAY_BE_A_NUMBER


def pooled(quick: dict[str, float], full: dict[str, float]) -> dict[str, float]:
    """The mean of their chances. What the quick reader cannot spell, it leaves to the full one."""
    spelt = {text: chance for text, chance in quick.items() if NO_NUMBER not in text}
    left = sum(quick.values()) - sum(spelt.values())
    return {t: (spelt.get(t, 0) + (1 + left) * full.get(t, 0)) / 2 for t in full | spelt}


def read_lines(model: Model, images: Sequence[Floats]) -> list[Seen]:
    """`images` are (32, width)."""
    every = range(len(images))
    if not model.quick:
        return list(_read(model, images, every).values())
    quick = _read(model.quick, images, (n for n in every if images[n].shape[1] <= _LONG))
    full = _read(model, images, (n for n in every if n not in quick or not _is_plain(quick[n])))
    shared = [n for n, each in full.items() if _may_be_a_number(each)]
    quick |= _read(model.quick, images, (n for n in shared if n not in quick))
    for n in shared:
        full[n] = full[n]._replace(texts=pooled(quick[n].texts, full[n].texts))
    return [full.get(n) or quick[n] for n in every]
