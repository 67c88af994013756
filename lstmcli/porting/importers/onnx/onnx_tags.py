"""Tags that say where each value in an ONNX graph came from, and what their patterns mean.

Exporters wrap a layer in any number of reshapes, slices and transposes. In place of matching their
patterns, we run the graph on tags. The operators that move values move the tags, and each layer
checks that the tags reach it in the right places."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from lstmcli.network.layers import Bidirectional, Recurrent
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.repeat import Repeat
from lstmcli.porting.importers.draft import Array, Draft
from lstmcli.porting.importers.obstacles import Unsupported, unsupported
from lstmcli.porting.importers.onnx.onnx_shapes import check_tensor_size

# `stage` is an index into Run.stages: the layers that the value has been through. After a
# read-out, `step` is 0.
TAG = np.dtype([("stage", "i4"), ("sample", "i4"), ("step", "i4"), ("unit", "i4")])
CELL_STATE, PADDING, FIRST_STATE = -1, -2, -3  # in place of a stage
_NOT_VALUES = {
    CELL_STATE: "reading an LSTM's cell state",
    PADDING: "Pad, other than before a Conv,",
    FIRST_STATE: "a second input, other than as a recurrent layer's initial state,",
}


def is_data(value: Array | None) -> bool:
    return value is not None and value.dtype == TAG


def is_first_state(value: Array | None) -> bool:
    return value is not None and is_data(value) and bool((value["stage"] == FIRST_STATE).all())


def _varies(values: Array, axis: int = -1) -> bool:
    return bool((values != values.take([0], axis)).any())


class Run:
    """The stages that one run of a graph has reached."""

    def __init__(self, start: Draft, samples: int, opset: int, is_stream: bool) -> None:
        self.stages, self.samples, self.opset = [start], samples, opset
        self.is_stream = is_stream  # the graph's states are inputs and outputs
        self._joined: dict[tuple[int, int], Draft | None] = {}  # so that each pair makes one layer
        self._repeated: dict[tuple[bytes, int], Draft] = {}  # and each vector, for both directions

    def tags(self, stage: int) -> Array:
        """All that a stage gives, as (samples, steps, units)."""
        *steps, units = self.stages[stage].shape
        shape = self.samples, *(steps or [1]), units
        check_tensor_size(shape[0] * shape[1] * units * TAG.itemsize)
        tags = np.empty(shape, TAG)
        tags["stage"] = stage
        tags["sample"], tags["step"], tags["unit"] = np.indices(shape, sparse=True)
        return tags

    def add(self, draft: Draft) -> Array:
        self.stages.append(draft)
        return self.tags(len(self.stages) - 1)

    def advance(self, x: Array, draft: Draft) -> Array:
        """The same places, in a new stage."""
        self.stages.append(draft)
        tags = x.copy()
        tags["stage"] = len(self.stages) - 1
        return tags

    def source(self, x: Array) -> tuple[Array, Draft]:
        """The one stage that `x` is from. Two directions that ran apart are made into one."""
        stages = np.unique(x["stage"]).tolist()
        if stages[0] < 0:
            raise unsupported(_NOT_VALUES[stages[0]])
        if len(stages) == 1:
            return x, self.stages[stages[0]]
        for forward, backward in (stages, stages[::-1]) if len(stages) == 2 else ():
            both = _bidirectional(self.stages[forward], self.stages[backward])
            if both := self._joined.setdefault((forward, backward), both):
                joined, is_backward = self.advance(x, both), x["stage"] == backward
                joined["unit"] += is_backward * self.stages[forward].width
                joined["step"] = np.where(is_backward, both.shape[0] - 1 - x["step"], x["step"])
                return joined, both
        raise unsupported("joining the values of several layers")

    def sequences(self, x: Array, what: str) -> Draft:
        """Check that `x` (samples, steps, features) is all of a stage, from either end, or copies
        of one vector."""
        key = x[0, 0].tobytes(), x.shape[1]
        x, draft = self.source(x)
        whole = self.tags(x["stage"].flat[0])
        if draft.has_steps and np.array_equal(x, whole):
            return draft
        if draft.has_steps and np.array_equal(x, whole[:, ::-1]):
            return draft.reverse()
        if x.shape[1] > 1 and not _varies(x, 1):
            with suppress(Unsupported):
                if not (vector := self.output(x[:, 0])).has_steps:
                    return self._repeated.setdefault(key, vector.add(Repeat(x.shape[1])))
        raise unsupported(f"{what} on input that is cut, transposed or regrouped by a Reshape")

    def rows(self, x: Array, what: str) -> tuple[Array, Draft, Array]:
        """Check that each row of `x` has the same units, of one step of one sample, and give those
        units. Where a row spans the steps, a read-out is added that makes them one."""
        x, draft = self.source(x)
        flat = x.reshape(-1, x.shape[-1])
        spans_steps = _varies(flat["step"])
        is_mixed = _varies(flat["sample"]) or (spans_steps and _varies(flat["step"], 0))
        if is_mixed or _varies(flat["unit"], 0):
            raise unsupported(f"{what} over anything but the units of one step")
        if spans_steps:
            (steps, width), both = draft.shape, draft.last_bidirectional
            is_final = both and (x["step"] == (x["unit"] < both.forward.units) * (steps - 1)).all()
            draft = draft.read_out("final-states" if is_final else "flatten")
            x = self.advance(x, draft)
            x["unit"] += 0 if is_final else x["step"] * width
            x["step"] = 0
        return x, draft, x["unit"].reshape(flat.shape)[0]

    def by_unit(self, x: Array, what: str, *constants: Any) -> tuple[Array, Draft, list[Array]]:
        """Constants that are broadcast against `x`, each as one number for each unit."""
        check_tensor_size(np.broadcast(x, *constants).size * TAG.itemsize)
        x, *spread = np.broadcast_arrays(x, *constants)
        x, draft = self.source(x)
        for _ in range(2):
            each = [np.full(draft.width, values.flat[0], float) for values in spread]
            for numbers, values in zip(each, spread, strict=True):
                numbers[x["unit"]] = values
            if all((k[x["unit"]] == values).all() for k, values in zip(each, spread, strict=True)):
                return x, draft, each
            x, draft, _ = self.rows(x, what)  # they may be for each value of a flattened sequence
        raise unsupported(f"{what}, with numbers that are not one for each feature,")

    def merge(self, left: Array, right: Array, merge: str) -> Array | None:
        """The sum or product of a bidirectional layer's two directions, if that is what it is."""
        if left.shape != right.shape or not left.ndim:
            return None
        for pair in (left, right), (right, left):
            x, draft, units = self.rows(np.concatenate(pair, axis=-1), "joining two branches")
            is_side_by_side = isinstance(draft.last, Bidirectional | FinalStates) and (
                draft.last.merge == "concat"
            )
            if is_side_by_side and np.array_equal(units, range(draft.width)):
                return self.advance(x[..., : left.shape[-1]], draft.change_last(merge=merge))
        return None

    def skip(self, left: Array, right: Array) -> Array | None:
        """The sum of a stage and an earlier one that led to it, if that is what it is."""
        check_tensor_size(np.broadcast(left, right).size * TAG.itemsize)
        sides = map(self.source, np.broadcast_arrays(left, right))
        (x, start), (y, draft) = sorted(sides, key=lambda side: side[1].parameters)
        is_unit_by_unit = (x["unit"] == y["unit"]).all() and start.width == draft.width
        if (x["sample"] != y["sample"]).any() or not (is_unit_by_unit or np.ptp(x["unit"]) == 0):
            return None
        y = y.copy()
        if draft.has_steps and draft.shape[0] != start.shape[0]:  # then only their ends can meet
            if (y["step"] != draft.shape[0] - 1).any():
                return None
            draft, y["step"] = draft.read_out("last-step"), 0
        reads_out = start.has_steps and not draft.has_steps
        if (x["step"] != (start.shape[0] - 1 if reads_out else y["step"])).any():
            return None
        feature = None if is_unit_by_unit else int(x["unit"].flat[0])
        return self.advance(y, draft.skip(start, feature))

    def output(self, y: Array) -> Draft:
        """The draft whose outputs are `y`, with the read-out that its tags show."""
        y, draft = self.source(y)
        whole = self.tags(y["stage"].flat[0])
        is_one_row = y.shape == (self.samples, whole[0].size) and draft.width > 1
        if not draft.has_steps:
            forms = [(whole, draft)]
        else:
            forms = [
                (whole[:, -1], draft.read_out("last-step")),
                (whole[:, 0], draft.reverse().read_out("last-step")),
                (whole, draft.read_out("flatten") if is_one_row else draft),
                (whole[:, ::-1], draft.reverse()),
                (whole.swapaxes(0, 1), draft),
            ]
        if draft.has_steps and whole.shape[1] == 1 and y.ndim == 3 and self.is_stream:
            forms.insert(0, (whole, draft))  # a call's one step keeps its axis
        if draft.has_steps and (both := draft.last_bidirectional):
            split = both.forward.units
            finals = np.hstack([whole[:, -1, :split], whole[:, 0, split:]])
            forms.append((finals, draft.read_out("final-states")))
        for tags, found in forms:
            if np.array_equal(y.ravel(), tags.ravel()):
                return found
        raise unsupported("an output that is not one step or all of them, whole and in order,")


def _bidirectional(forward: Draft, backward: Draft) -> Draft | None:
    """The two as one, if they end in recurrent layers that read the same from opposite ends."""
    if not (isinstance(forward.last, Recurrent) and isinstance(backward.last, Recurrent)):
        return None
    before = replace(forward, layers=forward.layers[:-1])
    turned = replace(backward, layers=backward.layers[:-1]).reverse()
    is_same = (turned.layers, turned.mean, turned.std) == (before.layers, before.mean, before.std)
    if not is_same:
        return None
    second_biases = *forward.second_biases, backward.second_biases[-1]
    both = before.add(Bidirectional(forward.last, backward.last))
    return replace(both, second_biases=second_biases)
