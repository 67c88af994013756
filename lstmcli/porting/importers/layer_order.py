"""The order in which layers run, for files that hold only their names and shapes.

A wrong guess gives wrong numbers in silence, so whatever points to another order, or to a model
that is not a plain chain, is an obstacle."""

import re
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.limits import MAX_LAYERS, check_count
from lstmcli.porting.importers.obstacles import Obstacles, Unsupported, unsupported

READ_OUT_WORDS = {
    "last-step": "the last step",
    "final-states": "the final states",
    "every-step": "every step",
    "mean": "the mean of the steps",
    "max": "each unit's largest value",
    "flatten": "all the steps as one vector",
}
_MAX_SEARCH_STEPS = 10_000
_ATTENTION = {"attention", "attn", "att", "atten"}
_DECODER = {"decoder", "dec"}
_BACKWARD = {"backward", "bwd", "bw", "reverse", "rev"}
_BEFORE_THE_LSTM = {"embed", "embedding", "embeddings", "emb", "input", "inp", "in", "pre"}
_SIDE_BRANCH = {
    *("query", "key", "value", "q", "k", "v", "score", "context", "gate", "gating", "highway"),
    *("residual", "res", "skip", "shortcut", "aux", "init", "h0", "c0", "mu", "logvar", "sigma"),
}
_HEAD = {"out", "output", "head", "classifier", "final", "logits"}


class Part(NamedTuple):
    """A Dense layer, a batch normalisation, or recurrent layers that the file keeps together."""

    name: str
    inputs: int
    outputs: int
    recurrent: bool
    normalises: bool = False

    @property
    def keeps_width(self) -> bool:
        """A Dense layer like this fits a chain whether or not it belongs there."""
        return not self.recurrent and self.inputs == self.outputs


def words(name: str) -> set[str]:
    """The words of a name in snake case or camel case, with and without their numbers."""
    found = [word.lower() for word in re.findall(r"(?:[A-Z]+(?![a-z])|[A-Z]?[a-z]+)\d*", name)]
    return {*found, *(word.rstrip("0123456789") for word in found)}


def check_names(parts: Sequence[Part], choices: Choices, obstacles: Obstacles, advice: str) -> None:
    """Find the layers whose names say that they are not just the next in a chain."""
    shared = set.intersection(*(words(part.name) for part in parts))  # the whole model's name
    dense_count = sum(not part.recurrent for part in parts)
    stacked = len(parts) - dense_count > 1
    for part in parts:
        own = words(part.name) - shared
        if part.recurrent:
            roles = {
                "a decoder": stacked and not choices.is_checked and own & _DECODER,
                "a backward layer": own & _BACKWARD,
            }
        else:
            roles = {
                "attention": own & _ATTENTION,
                "a side branch": part.keeps_width and dense_count > 1 and own & _SIDE_BRANCH,
            }
        if role := next((role for role, applies in roles.items() if applies), None):
            obstacles.add(f"{part.name}, whose name marks it as {role},", advice)


def check_places(parts: list[Part], choices: Choices, obstacles: Obstacles, advice: str) -> None:
    """For parts in their order. A Dense layer before a recurrent one has relu about as often as
    it has no activation, so that is never guessed."""
    shared = set.intersection(*(words(part.name) for part in parts))
    recurrent_inputs = {part.inputs for part in parts if part.recurrent}
    last_recurrent = max(index for index, part in enumerate(parts) if part.recurrent)
    for index, part in enumerate(parts):
        if part.recurrent or part.normalises:
            continue
        if index < last_recurrent and not (choices.hidden_activation or choices.is_checked):
            obstacles.add(
                f"{part.name}, a Dense layer of unknown activation before a recurrent one,",
                f"if it runs there, give --hidden-activation (linear for none); if not, {advice}",
            )
        is_named_early = (words(part.name) - shared) & _BEFORE_THE_LSTM
        if index > last_recurrent and is_named_early and part.outputs in recurrent_inputs:
            obstacles.add(f"{part.name}, whose name marks it as an input layer,", advice)


def find_read_out(
    parts: list[Part], choices: Choices, is_declared: bool, usual: str, names_flatten: bool = False
) -> tuple[str, list[Part], int | None]:
    """The read-out, the parts and the number of steps. If the widest Dense layer takes every step
    of the last recurrent one, it is given the width of one step, so that the parts form a chain."""
    width = [part.outputs for part in parts if part.recurrent][-1]
    head = max((p for p in parts if not p.recurrent), key=lambda p: p.inputs, default=None)
    if head and head.inputs > width and head.inputs % width == 0:
        is_likely = names_flatten or (choices.is_checked and not _can_run(parts, is_declared))
        if choices.readout == "flatten" or (is_likely and not choices.readout):
            narrowed = [p._replace(inputs=width) if p == head else p for p in parts]
            return "flatten", narrowed, head.inputs // width
    return choices.readout or usual, parts, None


def _can_run(parts: list[Part], is_declared: bool) -> bool:
    try:
        return bool(running_order(parts, is_declared, ""))
    except Unsupported:
        return False


def running_order(parts: list[Part], is_declared: bool, advice: str) -> list[Part]:
    """`is_declared` says that `parts` are in the order in which the model's author made them."""
    check_count(len(parts), MAX_LAYERS, "layers")
    if is_declared and _is_chain(parts):
        renumbered = any(_numbered_before(b, a) for a, b in pairwise(parts))
        if renumbered and (others := _chains(parts, advice)):
            raise _ambiguous(parts, others[0], advice)
        return parts
    chains = _likeliest(_chains(parts, advice))
    if not chains:
        raise unsupported(_misfit(parts), advice)
    if len(chains) > 1:
        raise _ambiguous(chains[0], chains[1], advice)
    if is_declared:  # in an order that cannot run, so the shapes must place every layer
        declared_next = dict(zip_longest(parts, parts[1:]))
        for part, following in zip_longest(chains[0], chains[0][1:]):
            if part.keeps_width and declared_next[part] != following:
                what = f"{part.name}, which takes {part.inputs} values and is listed out of place,"
                raise unsupported(what, advice)
    return chains[0]


def _is_chain(parts: Sequence[Part]) -> bool:
    return all(before.outputs == after.inputs for before, after in pairwise(parts))


def _numbered_before(part: Part, other: Part) -> bool:
    """Whether the names first differ in a number, as fc2 and fc10 do, and `part`'s is lower."""
    pieces = zip(re.split(r"(\d+)", part.name), re.split(r"(\d+)", other.name), strict=False)
    ours, theirs = next(((a, b) for a, b in pieces if a != b), ("", ""))
    return ours.isdecimal() and theirs.isdecimal() and int(ours) < int(theirs)


def _chains(parts: list[Part], advice: str) -> list[list[Part]]:
    """Every order in which each layer fits the one before, and numbered names count upwards."""
    earlier = {part: {other for other in parts if _numbered_before(other, part)} for part in parts}
    whole: list[list[Part]] = []
    begun: list[list[Part]] = [[]]
    for _ in range(_MAX_SEARCH_STEPS):
        if not begun:
            return whole
        chain = begun.pop()
        if len(chain) == len(parts):
            whole.append(chain)
        used = set(chain)
        ready = (part for part in parts if part not in used and earlier[part] <= used)
        begun += [[*chain, part] for part in ready if _is_chain([*chain[-1:], part])]
    raise unsupported("a model whose layers fit together in many orders", advice)


def _likeliest(chains: list[list[Part]]) -> list[list[Part]]:
    """Set aside the orders that fit only by chance, as when a forecast is as wide as its input."""
    signs: list[Callable[[list[Part]], bool]] = [
        lambda chain: not chain[-1].recurrent,
        lambda chain: bool(words(chain[-1].name) & _HEAD),
        lambda chain: all(part.outputs > 1 for part in chain[:-1]),
    ]
    for sign in signs:
        chains = list(filter(sign, chains)) or chains
    return [chain for chain in chains if not _splits_head(chain)] or chains


def _splits_head(chain: list[Part]) -> bool:
    """Whether the only Dense layers between the LSTMs are square, and numbered with the last."""
    lstms = [index for index, part in enumerate(chain) if part.recurrent]
    between = [part for part in chain[lstms[0] : lstms[-1]] if not part.recurrent]
    return bool(between) and all(p.keeps_width and _numbered_before(p, chain[-1]) for p in between)


def _ambiguous(one: list[Part], other: list[Part], advice: str) -> Unsupported:
    orders = " or as ".join(f"({', '.join(part.name for part in c)})" for c in (one, other))
    return unsupported(f"a model that could run as {orders}", advice)


def _misfit(parts: list[Part]) -> str:
    """Follow the widths from the first LSTM, and name the layer that is left over."""
    # One that keeps the width must run before one that leaves it.
    waiting = sorted(parts, key=lambda part: (not part.recurrent, part.inputs != part.outputs))
    lstms = [part for part in parts if part.recurrent]
    fed = {part.outputs for part in lstms}
    width = next((part.inputs for part in lstms if part.inputs not in fed), lstms[0].inputs)
    while following := next((part for part in waiting if part.inputs == width), None):
        waiting.remove(following)
        width = following.outputs
    if waiting:
        return f"{waiting[0].name}, which takes {waiting[0].inputs} values and not {width},"
    return "a model whose layers fit together only against the order of their numbers"
