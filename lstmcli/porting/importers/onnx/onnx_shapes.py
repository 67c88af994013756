"""The ONNX operators that only move values about or work out shapes, in NumPy."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import helper

from lstmcli.errors import Error
from lstmcli.network.model import MAX_WEIGHT_BYTES
from lstmcli.porting.importers.draft import Array
from lstmcli.porting.importers.obstacles import unsupported

# An operator's inputs come by position and its attributes by name. Later opsets turned some
# attributes into inputs, and these signatures take both.
Operator = Callable[..., Any]


def check_tensor_size(size: int) -> None:
    if size > MAX_WEIGHT_BYTES:
        raise Error("its graph makes tensors too large to follow; export it with a batch of 1")


def _slice(x: Array, starts: Any, ends: Any, axes: Any = None, steps: Any = None) -> Array:
    index = [slice(None)] * x.ndim
    for n, axis in enumerate(range(len(starts)) if axes is None else axes):
        index[axis] = slice(int(starts[n]), int(ends[n]), 1 if steps is None else int(steps[n]))
    return x[tuple(index)]


def _split(x: Array, split: Any = None, axis: int = 0, num_outputs: int = 1) -> list[Array]:
    return np.split(x, num_outputs if split is None else np.cumsum(split)[:-1], axis)


def _gather(x: Array, indices: Array, axis: int = 0) -> Any:
    check_tensor_size(x.nbytes // x.shape[axis] * indices.size)
    return np.take(x, indices, axis)


def _concat(*parts: Array, axis: int) -> Array:
    check_tensor_size(sum(part.nbytes for part in parts))
    return np.concatenate(parts, axis)


def _reshape(x: Array, shape: Any, allowzero: int = 0) -> Array:
    return x.reshape([n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape)])


def _reverse(x: Array, lengths: Array, batch_axis: int = 1, time_axis: int = 0) -> Array:
    if (lengths != x.shape[time_axis]).any():
        raise unsupported("reversing a part of a sequence")
    return np.flip(x, time_axis)


def _expand(x: Array, shape: Any) -> Array:
    expanded = np.broadcast_to(x, np.broadcast_shapes(x.shape, tuple(shape)))
    check_tensor_size(expanded.nbytes)
    return expanded


def _tile(x: Array, repeats: Array) -> Array:
    check_tensor_size(x.nbytes * math.prod(repeats.tolist()))
    return np.tile(x, repeats)


def _product(x: Array, axes: Any = None, keepdims: int = 1) -> Any:
    return x.prod(None if axes is None else tuple(axes), keepdims=bool(keepdims))


def _elementwise(function: Operator) -> Operator:
    def apply(*inputs: Array) -> Any:
        check_tensor_size(8 * np.broadcast(*inputs).size)
        return function(*inputs)

    return apply


def _divide(a: Array, b: Array) -> Any:
    return (a / b).astype(a.dtype)  # integers round towards zero


MOVES: dict[str, Operator] = {  # of their first input; Concat, of all
    "Concat": _concat,
    "Expand": _expand,
    "Flatten": lambda x, axis=1: x.reshape(math.prod(x.shape[:axis]), -1),
    "Gather": _gather,
    "Identity": lambda x: x,
    "Reshape": _reshape,
    "ReverseSequence": _reverse,
    "Shape": lambda x, start=0, end=None: np.array(x.shape[start:end], np.int64),
    "Slice": _slice,
    "Split": _split,
    "Squeeze": lambda x, axes=None: x.squeeze(None if axes is None else tuple(np.ravel(axes))),
    "Tile": _tile,
    "Transpose": lambda x, perm=None: x.transpose(perm),
    "Unsqueeze": lambda x, axes: np.expand_dims(x, tuple(np.ravel(axes))),
}
ON_CONSTANTS: dict[str, Operator] = {
    "Add": _elementwise(np.add),
    "Cast": lambda x, to, **_: x.astype(helper.tensor_dtype_to_np_dtype(to)),
    "Constant": lambda **given: np.asarray(*given.values()),
    "ConstantOfShape": lambda shape, value=0.0: _expand(np.reshape(value, ()), shape),
    "Div": _elementwise(_divide),
    "Equal": _elementwise(np.equal),
    "Mul": _elementwise(np.multiply),
    "Neg": np.negative,
    "Reciprocal": np.reciprocal,
    "ReduceProd": _product,
    "Sqrt": np.sqrt,
    "Sub": _elementwise(np.subtract),
    "Where": _elementwise(np.where),
}
