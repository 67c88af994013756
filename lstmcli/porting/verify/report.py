"""How far a port is from us, by gate and by step. A quantised port is never exact."""

from typing import NamedTuple

import numpy as np

from lstmcli.porting.verify.dump import Array, Dump


class GateError(NamedTuple):
    layer: int
    value: str
    largest: float
    rms: float


class StepError(NamedTuple):
    step: int
    largest: float
    rms: float


class Report(NamedTuple):
    by_gate: list[GateError]
    by_step: list[StepError]


def report(dump: Dump, errors: Array) -> Report:
    """`errors` has the shape of the dump's values."""
    steps, layers, _ = dump.places.T
    by_gate = [
        GateError(layer, name, float(own.max()), float(np.sqrt(np.mean(own**2))))
        for layer in np.unique(layers).tolist()
        for column, name in enumerate(dump.columns)
        if len(own := errors[(layers == layer) & dump.applies[:, column], column])
    ]
    numbers, starts = np.unique(steps, return_index=True)
    largest = np.maximum.reduceat(errors.max(axis=1), starts)
    squares, counts = (np.add.reduceat(x.sum(axis=1), starts) for x in (errors**2, dump.applies))
    rows = zip(numbers.tolist(), largest.tolist(), np.sqrt(squares / counts).tolist(), strict=True)
    return Report(by_gate, [StepError(*row) for row in rows])
