"""Each kind of layer, in both engines, against PyTorch or arithmetic by hand."""

import tracemalloc

import numpy as np
import pytest

import lstmcli
from lstmcli.engine import plain, tuned, tuned_conv2d, tuned_lstm, winograd
from lstmcli.network.layers import (
    KINDS,
    Bidirectional,
    ColumnsToSteps,
    Conv2D,
    DepthToSpace,
    LastStep,
    Skip,
    SpaceToDepth,
    Upsample,
    load_kind,
)
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.global_pool import MaxOfSteps, MeanOfSteps
from lstmcli.network.layers.gru import GRU
from lstmcli.network.layers.max_pool2d import MaxPool2D
from lstmcli.network.layers.pool1d import AveragePool1D, MaxPool1D
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.scale import Scale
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


@pytest.fixture(params=[0, 10**9], ids=["in place", "copied"])
def windows(request, monkeypatch):
    monkeypatch.setattr(tuned_conv2d, "_COPIED_VALUES", request.param)


@pytest.mark.parametrize("seed", range(30))
def test_convolution_matches_pytorch(seed, monkeypatch, windows):
    torch = pytest.importorskip("torch")
    rng = np.random.default_rng(seed)
    for name in "_PADDED_VALUES", "_LEAST_ROWS", "_BAND_VALUES":
        monkeypatch.setattr(tuned_conv2d, name, int(rng.choice([1, 2, 10**6])))
    monkeypatch.setattr(tuned_conv2d, "_LEAST_BAND", 40)
    size, stride = rng.choice([1, 3, 3, 5], 2).tolist(), rng.integers(1, 4, 2).tolist()
    activation = ("relu", "tanh", "linear", "sigmoid")[seed % 4]
    layer = RandomLayers(seed).conv(*rng.integers(1, 5, 2), size, stride, activation)
    batch = noise(2, *rng.integers(1, 12, 2), layer.inputs)
    sums = torch.nn.functional.conv2d(  # in float32, AVX-512 gets an image of one column wrong
        torch.tensor(batch).double().permute(0, 3, 1, 2),
        torch.tensor(layer.kernel).double().permute(3, 2, 0, 1),
        torch.tensor(layer.bias).double(),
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
    check([Upsample((1, 3))], np.float32([[[[1], [2]]]]), [[[[1], [1], [1], [2], [2], [2]]]])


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


def test_a_gru_that_resets_after_its_product_matches_pytorch():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    gru, batch = torch.nn.GRU(2, 4, batch_first=True).requires_grad_(False), noise(3, 6, 2)
    order = np.r_[4:8, 0:4, 8:12]  # PyTorch has r, z, n
    kernel, recurrent, bias, second = (x.numpy()[order].T for x in gru.all_weights[0])
    layer = GRU(kernel, recurrent, bias + np.r_[second[:8], np.zeros(4)], second[8:])
    h = gru(torch.tensor(batch))[0].numpy()
    check([layer], batch, h)
    check([layer, LastStep()], batch, h[:, -1])


def test_both_forms_of_gru_by_hand():
    """z is 0.25 and r is 0.5, so that h = 0.75 n + 0.25 h."""
    weights = [[0, 0, 1]], [[0, 0, 2]], [0.25, 0.5, 0], [4]
    batch = np.float32([[[2], [1]]])
    check([GRU(*weights, True, "linear", "linear")], batch, [[[3], [5.25]]])
    check([GRU(*weights, False, "linear", "linear")], batch, [[[4.5], [8.25]]])


@pytest.mark.parametrize("seed", range(20))
def test_convolution_and_pooling_over_steps_match_pytorch(seed):
    torch = pytest.importorskip("torch")
    functional, make = torch.nn.functional, RandomLayers(seed)
    taps, stride, dilation = make.rng.integers(1, 5, 3).tolist()
    padding, batch = make.rng.integers(0, 4, 2).tolist(), noise(2, 13 + seed, 3)
    x = torch.tensor(batch).mT
    conv = Conv1D(make.weights(taps, 3, 2), make.weights(2), stride, dilation, padding, "tanh")
    kernel, bias = torch.tensor(conv.kernel.T), torch.tensor(conv.bias)
    sums = functional.conv1d(functional.pad(x, padding), kernel, bias, stride, 0, dilation)
    check([conv], batch, sums.tanh().mT.numpy())
    pad = seed % (taps // 2 + 1)
    pooled = functional.max_pool1d(x, taps, stride, pad)
    check([MaxPool1D(taps, stride, (pad, pad))], batch, pooled.mT.numpy())
    for counts in False, True:
        pooled = functional.avg_pool1d(x, taps, stride, pad, count_include_pad=counts)
        check([AveragePool1D(taps, stride, (pad, pad), counts)], batch, pooled.mT.numpy())


def test_same_padding_depends_on_the_length_as_in_keras():
    ramp = np.arange(1, 6, dtype=np.float32).reshape(1, 5, 1)
    conv = Conv1D(np.ones((3, 1, 1)), [0], stride=2, padding="same")
    check([conv], ramp, [[[3], [9], [9]]])
    check([conv], ramp[:, :4], [[[6], [7]]])
    check([AveragePool1D(2, 2, "same")], ramp, [[[1.5], [3.5], [5]]])


def test_read_outs_scaling_and_reversal_by_hand():
    batch = np.float32([[[1, 8], [5, 4], [3, 0]]])
    check([Reverse(), LastStep()], batch, [[1, 8]])
    check([FinalStates(1)], batch, [[3, 8]])
    check([FinalStates(1, "mul")], batch, [[24]])
    check([MeanOfSteps()], batch, [[3, 4]])
    check([MaxOfSteps()], batch, [[5, 8]])
    check([Flatten(3)], batch, [[1, 8, 5, 4, 3, 0]])
    check([Scale([1, 4], [2, 0.5], [0, 1])], batch, [[[0, 3], [8, 1], [4, -1]]])
    check([Activation("log_softmax")], np.log([[[1, 3]]], dtype="f"), np.log([[[0.25, 0.75]]]))


def test_a_backward_layer_is_recorded_in_the_input_s_order():
    counter = GRU([[0, 0, 1]], [[0, 0, 1]], [0, 1, 0], [0], True, "linear", "linear")  # sums x
    model = Model([Reverse(), counter, Bidirectional(counter, counter)], Input.sequence(1))
    assert model.reads_backward == (True, True, False)
    recorded = plain.record(model, np.float32([[1], [2], [4]]))
    assert [x["h"].ravel().tolist() for x in recorded] == [[7, 6, 4], [17, 10, 4], [7, 13, 17]]


def test_each_kind_is_listed_under_its_type():
    assert [load_kind(name).TYPE for name in KINDS] == list(KINDS)


def test_lines_of_different_lengths_read_together_as_they_do_alone():
    model = line_reader()
    widths = np.random.default_rng(0).integers(2, 40, 70)
    lines = [noise(8, width, 1) for width in widths]
    for line, together in zip(lines, tuned.run_ragged(model, lines), strict=True):
        assert together.shape == (line.shape[1] // 2, 4)
        np.testing.assert_allclose(together, plain.outputs(model, line), atol=1e-6, rtol=0)
    assert tuned.run_ragged(model, []) == []


@pytest.mark.parametrize("form", [tuned_lstm.BY_TANH, tuned_lstm.BY_EXP])
def test_sequences_of_different_lengths_share_an_lstm_s_steps(form, monkeypatch):
    monkeypatch.setattr(tuned_lstm, "batch_form", lambda: form)
    layer, lengths = RandomLayers().lstm(3, 5), np.array([4, 1, 9, 4, 2])
    each = [noise(length, 3) for length in lengths]
    together = tuned_lstm.TunedLSTM(layer).run_ragged(np.concatenate(each), lengths)
    np.testing.assert_allclose(together, np.concatenate([layer.apply(x) for x in each]), atol=1e-6)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 7), (1, 4, 2), (2, 9, 1301), (1, 403, 61)])
def test_winograd_s_products_give_the_convolution_s_sums(shape, windows):
    layer, x = Conv2D(noise(3, 3, 5, 16) / 7, noise(16), activation="relu"), noise(*shape, 5)
    assert winograd.WinogradConv2D.suits(layer)
    np.testing.assert_allclose(winograd.WinogradConv2D(layer).apply(x), layer.apply(x), atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 7), (2, 4, 8), (1, 8, 1301), (2, 2, 515)])
@pytest.mark.parametrize("down", [1, 2, 3])
def test_so_do_those_along_a_line(shape, down, windows):
    layer, x = Conv2D(noise(3, 3, 16, 5) / 12, noise(5), (down, 1), "relu"), noise(*shape, 16)
    assert winograd.LineWinogradConv2D.suits(layer)
    found = winograd.LineWinogradConv2D(layer).apply(x)
    np.testing.assert_allclose(found, layer.apply(x), atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 5, 3)])
def test_a_kernel_of_one_pixel_is_a_product_at_each(shape, windows):
    kernel, bias, x = noise(4, 3), noise(3), noise(*shape, 4)
    check([Conv2D(kernel[None, None], bias)], x, x @ kernel + bias)


@pytest.mark.parametrize("stride", [(1, 1), (2, 1), (2, 2)])
@pytest.mark.parametrize("side", [1, 3, 5])
def test_a_low_and_very_wide_image_has_the_same_sums_in_its_top_row(stride, side, windows):
    layer, x = Conv2D(noise(side, side, 2, 32) / 7, noise(32), stride), noise(1, 4, 2003, 2)
    np.testing.assert_allclose(tuned_conv2d.TunedConv2D(layer).apply(x), layer.apply(x), atol=1e-5)


def test_a_u_net_says_what_its_sides_must_be_multiples_of():
    model = u_net()
    assert (model.size_multiple, line_reader().size_multiple) == ((8, 8), (4, 2))
    page = noise(16, 24, 3)
    np.testing.assert_allclose(tuned.run(model, page), plain.outputs(model, page), atol=1e-5)
    assert tuned.run(model, page).shape == (16, 24, 2)


def test_convolution_takes_little_memory_beyond_its_output():
    layer, page = RandomLayers().conv(8, 8), np.zeros((1, 600, 800, 8), np.float32)
    tracemalloc.start()
    tuned_conv2d.TunedConv2D(layer).apply(page)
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
        (lambda: MaxPool1D(2, 2, (2, 0)), "padding must be shorter"),
        (lambda: Model([MaxPool1D(4)], Input.sequence(1, 3)), "do not fill a max_pool1d"),
        (lambda: Model([Flatten(4)], Input.sequence(1, 3)), "flattens exactly 4 steps"),
        (lambda: MAKE.gru(1, 2, True, "log_softmax"), "log_softmax inside"),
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
