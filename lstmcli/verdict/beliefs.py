"""Weighing the readings of several numbers by the checks that they share.

Each number has a few options, with their chances. A check tells each of its numbers how likely it
is to hold, given each option and the others' chances. That is passed round a few times, since
checks share numbers (belief propagation)."""

import heapq
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lstmcli.inputs.checks import Rule

Chances = NDArray[np.float64]  # for each of a number's options, and last for any other reading

# How much likelier it is that a paper adds up than that it is out by just what a misreading gives.
_ADDS_UP = 300
_COMBINATIONS = 300  # of a check's options, the likeliest first
_ROUNDS = 3
_ANY_OTHER = Decimal("1.37")  # added to a best guess, it stands for a reading that is no option


class Placed(NamedTuple):
    """A rule, and the readings that its names stand for."""

    rule: Rule
    members: tuple[int, ...]
    text: str


class Option(NamedTuple):
    text: str  # empty for a blank
    values: tuple[Decimal, Decimal]  # if the decimal mark is a point, and if it is a comma


def holds_for(rule: Rule, options: Sequence[Option]) -> bool:
    point, comma = zip(*(option.values for option in options), strict=True)
    return rule.holds(point) or (comma != point and rule.holds(comma))


def _likeliest(chances: Sequence[Chances]) -> list[tuple[int, ...]]:
    """Combinations of an option for each member."""
    beam: list[tuple[float, tuple[int, ...]]] = [(1.0, ())]
    for own in chances:
        longer = (
            (p * q, (*picks, n)) for p, picks in beam for n, q in enumerate(own[:-1].tolist())
        )
        beam = heapq.nlargest(_COMBINATIONS, longer)
    return [picks for _, picks in beam]


class Factor:
    """One check, and the combinations of its members' options that satisfy it."""

    def __init__(self, placed: Placed, options: list[list[Option]], chances: list[Chances]):
        self.members, self.is_equation = placed.members, placed.rule.sign == "="
        self.messages: list[Chances] = [np.ones(len(each)) for each in chances]

        def chosen(picks: Sequence[int]) -> list[Option]:
            return [own[pick] for own, pick in zip(options, picks, strict=True)]

        found = [picks for picks in _likeliest(chances) if holds_for(placed.rule, chosen(picks))]
        self._satisfying = np.array(found, int).reshape(-1, len(options))
        # It says nothing of a number that could be anything, as one that is multiplied by 0.
        self._matters = [True] * len(options)
        for index in range(len(options)) if found and self.is_equation else ():
            others = chosen(found[0])
            point, comma = others[index].values
            others[index] = Option("", (point + _ANY_OTHER, comma + _ANY_OTHER))
            self._matters[index] = not holds_for(placed.rule, others)

    def update(self, beliefs: list[Chances]) -> None:
        """`beliefs` are its members', with its own last messages in them."""
        if not len(self._satisfying):
            return
        without = [belief / own for belief, own in zip(beliefs, self.messages, strict=True)]
        picked = np.array(
            [
                each[picks] / each.sum()
                for each, picks in zip(without, self._satisfying.T, strict=True)
            ]
        )
        for index, picks in enumerate(self._satisfying.T):
            others = np.delete(picked, index, axis=0).prod(axis=0)
            holding: Chances = np.bincount(picks, others, len(without[index])).astype(float)
            if not self.is_equation:
                holding = np.append(holding[:-1] > 0, True).astype(float)
            if self._matters[index]:
                self.messages[index] = 1 + (_ADDS_UP - 1) * holding


def beliefs_of(priors: dict[int, Chances], factors: Sequence[Factor]) -> dict[int, Chances]:
    beliefs = dict(priors)
    for factor in factors:
        for member, message in zip(factor.members, factor.messages, strict=True):
            beliefs[member] = beliefs[member] * message / (beliefs[member] * message).sum()
    return beliefs


def propagate(priors: dict[int, Chances], factors: Sequence[Factor]) -> None:
    for _ in range(_ROUNDS):
        beliefs = beliefs_of(priors, factors)
        for factor in factors:
            factor.update([beliefs[n] for n in factor.members])
