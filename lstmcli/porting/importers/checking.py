"""Holding an import to outputs that its source gave, and finding how its layers are joined."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lstmcli.errors import Error, errors_for_path
from lstmcli.network.model import Model
from lstmcli.porting.importers import examples, findings, search
from lstmcli.porting.importers.bounds import idle_relus
from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.examples import TOLERANCE, Example
from lstmcli.porting.importers.importing import Source

_MOST_TRIED_WHOLE = 100
# An alternative is ruled out, even within the tolerance, if its error is past both of these.
_TIMES_THE_BEST, _ROUNDING = 10, 3e-6


class Check(NamedTuple):
    model: Model  # the one that passed, or else the likeliest
    passed: bool
    lines: list[str]


class _Fit(NamedTuple):
    error: float
    choices: Choices
    model: Model


def check(source: Source, choices: Choices, input_path: str, expected_path: str) -> Check:
    choices = replace(choices, is_checked=True)
    likeliest = source.model(choices)
    given, expected = map(examples.read_numbers, (input_path, expected_path))
    with errors_for_path(input_path):
        layouts = examples.layouts(given, expected, likeliest)
    for example in layouts:
        if fits := _fits(source, replace(choices, sample=example.batch), example):
            if len(fits) > 1:
                return Check(fits[0].model, False, findings.doubt([fit.choices for fit in fits]))
            return _passed(fits[0], choices, example)
    with errors_for_path(input_path):
        failure = _failure(likeliest, layouts[0], expected_path)
    return Check(likeliest, False, [failure, *findings.nothing_fits(source.read(choices))])


def _fits(source: Source, choices: Choices, example: Example) -> list[_Fit]:
    """The alternatives that the example cannot tell apart, and that other input could."""
    fits = []
    for each in search.alternatives(source.read, choices, example)[:_MOST_TRIED_WHOLE]:
        with suppress(Error):  # it cannot be built
            model = source.model(each)
            if (error := example.error(model)) <= TOLERANCE:
                fits.append(_Fit(error, each, model))
    best = min((fit.error for fit in fits), default=0)
    fits = [fit for fit in fits if fit.error <= max(_TIMES_THE_BEST * best, _ROUNDING)]
    idle = [idle_relus(fit.model) for fit in fits]
    return [fit for fit, count in zip(fits, idle, strict=True) if count == min(idle)]


def _passed(fit: _Fit, given: Choices, example: Example) -> Check:
    outputs = example.outputs(fit.model)
    largest = np.abs(outputs - example.expected.reshape(outputs.shape)).max()
    agree = f"{outputs.size:,} outputs agree, and the largest difference is {largest:.1e}"
    found = findings.found(fit.choices, given)
    lines = [f"Checked: {agree}.", *([f"It found that {found}."] if found else [])]
    if example.layout:
        lines.append(f"The arrays have {example.layout}; lstmcli takes (N, steps, features).")
    provenance = fit.model.provenance | {"checked": "; ".join(filter(None, [agree, found]))}
    return Check(replace(fit.model, provenance=provenance), True, lines)


def _failure(model: Model, example: Example, expected_path: str) -> str:
    outputs, expected = example.outputs(model), example.expected
    if not example.fits(outputs.shape[1:]):
        shapes = f"the model gives the shape {outputs.shape}, and {expected_path} {expected.shape}"
        return f"Check failed: {shapes}; see --readout."
    expected = expected.reshape(outputs.shape)
    shares = examples.shares(outputs, expected, model.output_size)
    worst = np.unravel_index(shares.argmax(), shares.shape)
    return (
        f"Check failed: output {list(map(int, worst))} is {outputs[worst]:.7g}, and "
        f"{expected_path} has {expected[worst]:.7g}; look at the scaling and at each assumption."
    )
