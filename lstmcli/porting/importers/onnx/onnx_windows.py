"""ONNX's operators that slide a window along the steps, or pool all of them."""

import math
from typing import Any

import numpy as np

from lstmcli.network.layers.pool1d import AveragePool1D, MaxPool1D
from lstmcli.network.layers.sliding import Padding
from lstmcli.porting.importers.draft import Array, Draft
from lstmcli.porting.importers.obstacles import unsupported
from lstmcli.porting.importers.onnx.onnx_file import Node
from lstmcli.porting.importers.onnx.onnx_shapes import check_tensor_size
from lstmcli.porting.importers.onnx.onnx_tags import PADDING, TAG, Run

REDUCTIONS = {"ReduceMean": "mean", "GlobalAveragePool": "mean", "ReduceSum": "mean"}
REDUCTIONS |= {"ReduceMax": "max", "GlobalMaxPool": "max"}
_MERGES = {"ReduceMean": "ave", "ReduceSum": "sum"}


def pad(run: Run, node: Node, x: Array, *inputs: Any) -> list[Array]:
    given, value, axes = [*inputs, None, None, None][:3]
    pads, value = np.array(node.attributes.get("pads", given)), node.attributes.get("value", value)
    if node.attributes.get("mode", b"constant") != b"constant" or np.any(value) or min(pads) < 0:
        raise unsupported("padding with anything but zeros")
    margins = np.zeros((x.ndim, 2), int)
    margins[slice(None) if axes is None else axes] = np.reshape(pads, (2, -1)).T
    shape = (x.shape + margins.sum(axis=1)).tolist()
    check_tensor_size(int(np.prod(shape, dtype=float)) * TAG.itemsize)
    padded = np.zeros(shape, TAG)
    padded["stage"] = PADDING
    padded[tuple(slice(m, m + n) for m, n in zip(margins[:, 0], x.shape, strict=True))] = x
    return [padded]


class _Window:
    """A node's window. Converters from Keras give it a second axis, of length 1."""

    def __init__(self, run: Run, node: Node, x: Array, sizes: Any) -> None:
        self._run, self._shape, given = run, x.shape, node.attributes
        self._axis = int(np.argmax(np.add(x.shape[2:], sizes)))
        pads = np.reshape(given.get("pads", [0] * 2 * len(sizes)), (2, -1))
        is_flat = x[0, 0].size == x.shape[2 + self._axis] and np.prod(sizes) == sizes[self._axis]
        if not is_flat or pads.sum() != pads[:, self._axis].sum():
            raise unsupported(f"the ONNX operator {node.operator} over more than the steps")
        self.size = int(sizes[self._axis])
        self.stride, self.dilation = (
            given.get(name, [1] * len(sizes))[self._axis] for name in ("strides", "dilations")
        )
        x = x.reshape(*x.shape[:2], -1).swapaxes(1, 2)  # (samples, steps, features)
        is_padding = (x["stage"] == PADDING).all(axis=(0, 2))
        before, after = int(is_padding.argmin()), int(is_padding[::-1].argmin())
        self.zeros = before, after  # from a Pad node
        self.pads: tuple[int, int] = tuple(pads[:, self._axis].tolist())
        auto_pad = given.get("auto_pad", b"NOTSET").decode()
        self.is_same = auto_pad == "SAME_UPPER"
        if auto_pad == "SAME_LOWER" or (self.is_same and any(self.zeros)):
            raise unsupported(f"the ONNX operator {node.operator} with auto_pad={auto_pad}")
        x = x[:, before : len(is_padding) - after]
        self.draft = run.sequences(self._with_unread_steps(x) if self.is_same else x, node.operator)

    def _with_unread_steps(self, x: Array) -> Array:
        """The steps after the last window must be cut off, as in our own export, since runtimes
        differ on where the windows lie if there are several."""
        steps, span = x.shape[1], (self.size - 1) * self.dilation + 1
        unread = (steps - 1) % self.stride + 1 - span
        if unread > 1:
            what = "auto_pad=SAME_UPPER, with a stride longer than its window,"
            raise unsupported(what, "export it with fixed pads, or import the Keras file")
        x, _ = self._run.source(x)
        whole = self._run.tags(x["stage"].flat[0])
        has_every_window = math.ceil(whole.shape[1] / self.stride) == math.ceil(steps / self.stride)
        is_cut = unread == 0 and has_every_window and np.array_equal(x, whole[:, :steps])
        return whole if is_cut else x

    def padding(self, more_after: int = 0) -> Padding:
        before, after = self.zeros[0] + self.pads[0], self.zeros[1] + self.pads[1]
        return "same" if self.is_same else (before, after + more_after)

    def results(self, draft: Draft) -> list[Array]:
        y = self._run.add(draft).swapaxes(1, 2)
        lengths = [-1 if axis == self._axis else 1 for axis in range(len(self._shape) - 2)]
        return [y.reshape(*y.shape[:2], *lengths)]


def convolution(run: Run, node: Node, x: Array, w: Array, b: Array | None = None) -> list[Array]:
    window = _Window(run, node, x, w.shape[2:])
    settings = {"stride": window.stride, "dilation": window.dilation, "padding": window.padding()}
    kernel, groups = w.reshape(*w.shape[:2], -1).T, node.attributes.get("group", 1)
    return window.results(window.draft.convolve(kernel, b, groups, **settings))


def pool(run: Run, node: Node, x: Array) -> list[Array]:
    window, is_max = _Window(run, node, x, node.attributes["kernel_shape"]), "Max" in node.operator
    includes_pads = bool(node.attributes.get("count_include_pad"))
    leaves_out_pads = any(window.pads) and not includes_pads
    counts = any(window.zeros) or (includes_pads and (any(window.pads) or window.is_same))
    # To round the number of windows up is to pad the end with what is never counted.
    overhang = (window.stride - 1) * bool(node.attributes.get("ceil_mode"))
    refused = {
        "dilations": window.dilation != 1,
        "its indices": any(node.outputs[1:]),
        "a Pad before it": any(window.zeros) and (is_max or leaves_out_pads),
        "ceil_mode": overhang and (counts or overhang + window.pads[1] >= window.size),
    }
    if what := next((what for what, applies in refused.items() if applies), None):
        raise unsupported(f"the ONNX operator {node.operator} with {what}")
    settings = window.size, window.stride, window.padding(overhang)
    layer = MaxPool1D(*settings) if is_max else AveragePool1D(*settings, counts)
    return window.results(window.draft.add(layer))


def reduce(run: Run, node: Node, x: Array, axes: Any = None) -> list[Array]:
    is_global = node.operator.startswith("Global")
    axes = range(2, x.ndim) if is_global else node.attributes.get("axes", axes)
    axes = sorted(int(axis) % x.ndim for axis in (range(x.ndim) if axes is None else axes))
    x, draft = run.source(x)
    groups = np.moveaxis(x, axes, range(len(axes)))
    groups = groups.reshape(-1, *groups.shape[len(axes) :])  # (pooled, ...)
    is_one_unit = all((groups[name] == groups[name][:1]).all() for name in ("sample", "unit"))
    kept = tuple(axes) if node.attributes.get("keepdims", 1) else ()
    if len(groups) == 2 and not is_one_unit and node.operator in _MERGES:  # the two directions?
        merged = run.merge(groups[0], groups[1], _MERGES[node.operator])
        if merged is not None:
            return [np.expand_dims(merged, kept)]
    steps = np.sort(groups["step"].reshape(len(groups), -1), axis=0).T
    is_every_step = draft.has_steps and len(groups) == draft.shape[0]
    if not (axes and is_one_unit and is_every_step and (steps == range(len(groups))).all()):
        raise unsupported(f"the ONNX operator {node.operator} over anything but all the steps")
    draft = draft.read_out(REDUCTIONS[node.operator])
    if node.operator == "ReduceSum":
        draft = draft.normalise(0, len(groups), 0)
    y = run.advance(groups[0], draft)
    y["step"] = 0
    return [np.expand_dims(y, kept)]
