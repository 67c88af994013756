"""Each kind of layer, in both engines, against PyTorch or arithmetic by hand."""

import tracemalloc

import numpy as np
import pytest

import lstmcli
from lstmcli.engine import plain, tuned, tuned_conv2d
from lstmcli.network.layers import (
    Bidirectional,
    ColumnsToSteps,
    Conv2D,
    DepthToSpace,
    LastStep,
    MaxPool2D,
    Skip,
    SpaceToDepth,
    Upsample,
)
from lstmcli.network.model import Input, Model
from lstmcli.network.scores import scores
from tests.networks import RandomLayers, line_reader, u_net


def noise(*shape):
    return np.random.default_rng(1).normal(size=shape).astype(np.float32)


def check(layers, batch, expected):
    takes = (Input.page if batch.ndim == 4 else Input.sequence)(batch.shape[-1])
    if any(isinstance(layer, ColumnsToSteps) for layer in layers):
        takes = Input.line(batch.shape[1], batch.shape[3])
    model = Model(layers, takes)
    for outputs in (
        plain.outputs(model, batch),
        np.stack([plain.outputs(model, item) for item in batch]),
        tuned.run_batch(model, batch),
        np.stack([tuned.run(model, item) for item in batch]),
        np.stack(tuned.run_ragged(model, list(batch))),
    ):
        assert (outputs.dtype, outputs.shape) == (np.float32, np.shape(expected))
        np.testing.assert_allclose(outputs, expected, atol=1e-5, rtol=0)


@pytest.mark.parametrize("seed", range(30))
def test_convolution_matches_pytorch(seed, monkeypatch):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(tuned_conv2d, "_BAND_BYTES", int(rng.choice([1, 2000, 10**6])))
    size, stride = rng.choice([1, 3, 3, 5], 2).tolist(), rng.integers(1, 4, 2).tolist()
    activation = ("relu", "tanh", "linear")[seed % 3]
    layer = RandomLayers(seed).conv(*rng.integers(1, 5, 2), size, stride, activation)
    batch = noise(2, *rng.integers(1, 12, 2), layer.inputs)
    sums = torch.nn.functional.conv2d(
        torch.tensor(batch).permute(0, 3, 1, 2),
        torch.tensor(layer.kernel).permute(3, 2, 0, 1),
        torch.tensor(layer.bias),
        stride,
        [side // 2 for side in size],
    )
    expected = sums if activation == "linear" else getattr(torch, activation)(sums)
    check([layer], batch, expected.permute(0, 2, 3, 1).numpy())


@pytest.mark.parametrize("window", [(2, 2), (2, 1), (1, 3), (3, 2)])
def test_max_pooling_matches_pytorch(window):
    torch = pytest.importorskip("torch")
    batch = noise(2, 7, 9, 3)
    expected = torch.nn.functional.max_pool2d(torch.tensor(batch).permute(0, 3, 1, 2), window)
    check([MaxPool2D(window)], batch, expected.permute(0, 2, 3, 1).numpy())


def test_folding_upsampling_and_columns_by_hand():
    image = np.arange(16, dtype=np.float32).reshape(1, 2, 4, 2)  # each pixel is [2n, 2n + 1]
    folded = [[[[0, 1, 2, 3, 8, 9, 10, 11], [4, 5, 6, 7, 12, 13, 14, 15]]]]
    check([SpaceToDepth()], image, folded)
    check([DepthToSpace()], np.float32(folded), image)
    check([ColumnsToSteps()], image[:, :, :2], [[[0, 1, 8, 9], [2, 3, 10, 11]]])
    check([Upsample()], np.float32([[[[1], [2]]]]), [[[[1], [1], [2], [2]]] * 2])


def test_nested_skips_by_hand():
    double = Conv2D([[[[2]]]], [0])
    halve_size = Conv2D([[[[1]]]], [0], stride=(2, 2))
    layers = [Skip([halve_size, Skip([double]), Upsample()])]
    check(layers, np.float32([[[[1], [2]], [[3], [4]]]]), [[[[4], [5]], [[6], [7]]]])


def test_a_bidirectional_layer_and_a_softmax_at_every_step_match_pytorch():
    torch = pytest.importorskip("torch")
    make, batch = RandomLayers(), noise(3, 6, 2)
    forward, backward, dense = make.lstm(2, 4), make.lstm(2, 4), make.dense(8, 5, "softmax")
    lstm = torch.nn.LSTM(2, 4, batch_first=True, bidirectional=True).requires_grad_(False)
    for layer, parameters in zip((forward, backward), lstm.all_weights, strict=True):
        arrays = layer.kernel.T, layer.recurrent_kernel.T, layer.bias, 0 * layer.bias
        for parameter, array in zip(parameters, arrays, strict=True):
            parameter.copy_(torch.tensor(array))
    h = lstm(torch.tensor(batch))[0]
    expected = (h @ torch.tensor(dense.kernel) + torch.tensor(dense.bias)).softmax(-1).numpy()
    both = Bidirectional(forward, backward)
    check([both, dense], batch, expected)
    check([both, LastStep(), dense], batch, expected[:, -1])
    first, second = np.split(h.numpy(), 2, axis=-1)
    for merge, merged in ("sum", first + second), ("mul", first * second):
        check([Bidirectional(forward, backward, merge)], batch, merged)
    check([Bidirectional(forward, backward, "ave")], batch, (first + second) / 2)
    recorded = lstmcli.trace(batch[0], Model([both], Input.sequence(2)))
    np.testing.assert_allclose([values.h for values in recorded], [first[0], second[0]], atol=1e-5)


def test_lines_of_different_lengths_read_together_as_they_do_alone():
    model = line_reader()
    widths = np.random.default_rng(0).integers(2, 40, 70)
    lines = [noise(8, width, 1) for width in widths]
    for line, together in zip(lines, tuned.run_ragged(model, lines), strict=True):
        assert together.shape == (line.shape[1] // 2, 4)
        np.testing.assert_allclose(together, plain.outputs(model, line), atol=1e-6, rtol=0)
    assert tuned.run_ragged(model, []) == []


def test_a_u_net_says_what_its_sides_must_be_multiples_of():
    model = u_net()
    assert (model.size_multiple, line_reader().size_multiple) == ((8, 8), (4, 2))
    page = noise(16, 24, 3)
    np.testing.assert_allclose(tuned.run(model, page), plain.outputs(model, page), atol=1e-5)
    assert tuned.run(model, page).shape == (16, 24, 2)


def test_convolution_takes_little_memory_beyond_its_output():
    layer, page = RandomLayers().conv(8, 8), np.zeros((1, 600, 800, 8), np.float32)
    tracemalloc.start()
    tuned_conv2d.convolve(layer, page)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < page.nbytes + 2_000_000


def test_each_channel_of_a_map_is_scored_alone():
    layers = [Conv2D(np.zeros((1, 1, 1, 2)), [0, 2])]
    for temperature, expected in (None, 0.880797), (2, 0.731059):
        model = Model(layers, Input.page(1), "map", labels=("a", "b"), temperature=temperature)
        outputs = tuned.run(model, noise(1, 1, 1))
        np.testing.assert_allclose(scores(model, outputs), [[[0.5, expected]]], atol=1e-6)


MAKE = RandomLayers()


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: MAKE.conv(1, 1, (2, 2)), "must be odd"),
        (lambda: MAKE.conv(1, 1, stride=(0, 1)), "stride must be two whole numbers"),
        (lambda: Upsample(1.5), "size must be a whole number"),
        (lambda: Bidirectional(MAKE.lstm(1, 2), MAKE.dense(1, 2)), "two recurrent layers"),
        (lambda: Bidirectional(MAKE.lstm(1, 2), MAKE.lstm(1, 3), "sum"), "as many units"),
        (lambda: Model([MAKE.lstm(3, 2)], Input.page(3)), "takes a sequence, and is given an im"),
        (lambda: Model([Skip([Upsample()])], Input.page(1)), "a skip cannot add"),
        (lambda: Model([DepthToSpace()], Input.page(3)), "3 channels do not unfold"),
        (lambda: Model([MAKE.lstm(3, 2)], Input.sequence(3), "map"), "cannot be read as map"),
        (lambda: Model([MAKE.lstm(3, 2)], Input.sequence(3), "ctc", labels="ab"), "CTC's blank"),
        (lambda: Model([MAKE.lstm(3, 2)], Input("digit", (28, 3))), "cannot take a digit"),
    ],
)
def test_layers_that_do_not_fit_are_refused(build, cause):
    with pytest.raises(lstmcli.Error, match=cause):
        build()
