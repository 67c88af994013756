"""Models that are more than a stack of LSTMs."""

import re

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.network.layers import Bidirectional, LastStep
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.global_pool import MeanOfSteps
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.pool1d import MaxPool1D
from lstmcli.network.layers.repeat import Repeat
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.scale import Scale
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import Input, Model
from lstmcli.tracing import recording
from tests.networks import RandomLayers
from tests.trace.support import columns, decimals, flat, saved, sigmoid, trace

make = RandomLayers()
STEPS = np.random.default_rng(3).normal(size=(12, 3)).astype(np.float32)
CONVOLUTION = Conv1D(make.weights(3, 3, 8), make.weights(8))
UNSCALING = Scale(np.zeros(2), np.array([10, 100]), np.array([5, -5]))
LAYERS = {
    "bidirectional": [
        Bidirectional(make.lstm(3, 6), make.gru(3, 6)),
        FinalStates(6),
        make.dense(12, 2),
    ],
    "backward": [Reverse(), make.lstm(3, 2), LastStep(), make.dense(2, 2), UNSCALING],
    "convolution": [CONVOLUTION, MaxPool1D(2, 2), make.gru(8, 5), MeanOfSteps(), make.dense(5, 2)],
    "every step": [
        make.dense(3, 4, "relu"),
        make.lstm(4, 2),
        make.dense(2, 2),
        Activation("log_softmax"),
    ],
    "flatten": [make.gru(3, 2, False), make.dense(2, 3), Flatten(12), make.dense(36, 2)],
    "mixed": [make.gru(3, 5), MaxPool1D(2, 2), make.lstm(5, 2), LastStep()],
    "skip": [InputSkip([make.lstm(3, 2), LastStep(), make.dense(2, 2)], 1), UNSCALING],
    "decoder": [make.gru(3, 2), LastStep(), Repeat(4), make.lstm(2, 2)],
    "sub-windows": [SubWindows([CONVOLUTION, Flatten(2)], 4), make.lstm(16, 2), LastStep()],
    "bare": [make.lstm(3, 2)],
}
MODELS = {name: Model(layers, Input.sequence(3)) for name, layers in LAYERS.items()}


@pytest.mark.parametrize("name", MODELS)
def test_every_view_fits_and_the_trace_ends_in_the_models_outputs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = MODELS[name]
    arguments = saved(tmp_path.relative_to(tmp_path), model, STEPS)
    outputs = lstmcli.forward(model, STEPS[None]).reshape(-1, 2)[-1]
    for layer in range(len(model.recurrent_layers)):
        views = [
            trace(*arguments, "--layer", layer, *options)
            for options in ([], ["--unit", 1], ["--step", 2], ["--zero-unit", 0])
        ]
        shown = [decimals(line)[-1] for line in views[0].splitlines()[-2:]]
        np.testing.assert_allclose(shown, outputs, atol=1e-4)
        for view in views:
            assert max(map(len, view.splitlines())) <= 80, view
            assert not re.search(r"pixel|image|digit\b|\bnan\b", view)
    trace(*arguments, "--plot", "plot.png", "--format", "csv")
    assert Image.open("plot.png").size == (1920, 1080)


def test_a_backward_layer_starts_at_the_last_row(tmp_path):
    model = MODELS["backward"]
    arguments, [layer] = saved(tmp_path, model, STEPS), model.recurrent_layers
    i, _, g, _ = np.split(STEPS[-1] @ layer.kernel + layer.bias, 4)
    c = sigmoid(i) * np.tanh(g)
    np.testing.assert_allclose(columns(*arguments, "--step", 12)["c"], c, atol=1e-6)
    table = trace(*arguments, "--unit", 0)
    assert decimals(re.search(r"^  12.*", table, re.M)[0])[-2] == pytest.approx(c[0], abs=1e-3)
    assert "from the bottom up" in table
    assert "so far" not in table
    working = trace(*arguments, "--unit", 0, "--step", 11)
    assert "h after step 12" in flat(working)
    assert decimals(re.findall(r"^  = .*", working, re.M)[0])[1] == pytest.approx(c[0], abs=1e-5)


@pytest.mark.parametrize("reset_after", [True, False])
def test_a_calculator_follows_a_gru(reset_after, tmp_path):
    layer = make.gru(3, 2, reset_after)
    model = Model([layer, LastStep()], Input.sequence(3))
    text = trace(*saved(tmp_path, model, STEPS), "--unit", 1, "--step", 3)
    [values] = lstmcli.trace(STEPS, model)
    assert isinstance(values, lstmcli.GRUValues)

    def row(label):
        return decimals(re.search(rf"^{re.escape(label)}.*", text, re.M)[0])

    x_part, h_part, bias = row("input part"), row("recurrent part"), row("bias")
    np.testing.assert_allclose(x_part, STEPS[2] @ layer.kernel[:, 1::2], atol=1e-4)
    z, r = (sigmoid(x_part[n] + h_part[n] + bias[n]) for n in (0, 1))
    [second_bias] = row("recurrent_bias")
    from_h = r * (h_part[2] + second_bias) if reset_after else row("reset part")[0] + second_bias
    n = np.tanh(x_part[2] + bias[2] + from_h)
    h = (1 - z) * n + z * values.h[1, 1]
    results = [row("z =")[-1], row("r =")[-1], row("  = tanh")[-1], row("  = 0")[-1]]
    np.testing.assert_allclose(results, [z, r, n, h], atol=1e-4)
    np.testing.assert_allclose([each[2, 1] for each in values[1:]], [z, r, n, h], atol=1e-4)


def test_records_of_unlike_layers_share_one_header(tmp_path):
    cells = columns(*saved(tmp_path, MODELS["mixed"], STEPS))
    assert list(cells) == ["step", "layer", "unit", *"zrnhifgoc"]
    is_gru = cells["layer"] == 0
    assert (cells["step"][is_gru].max(), cells["step"][~is_gru].max()) == (12, 6)
    assert np.array_equal(np.isnan(cells["c"]), is_gru)
    assert np.array_equal(np.isnan(cells["z"]), ~is_gru)
    outputs = lstmcli.forward(MODELS["mixed"], STEPS[None])[0]
    np.testing.assert_allclose(cells["h"][~is_gru][-2:], outputs, atol=1e-6)


def test_the_output_so_far_is_that_of_a_shorter_input(tmp_path):
    model = Model([make.gru(3, 2), MeanOfSteps(), make.dense(2, 1)], Input.sequence(3))
    lines = re.findall(r"^ +\d+ .*", trace(*saved(tmp_path, model, STEPS), "--unit", 0), re.M)
    shorter = [lstmcli.forward(model, STEPS[None, :n])[0, 0] for n in range(1, 13)]
    np.testing.assert_allclose([decimals(line)[-1] for line in lines[:12]], shorter, atol=0.0051)


def test_fewer_steps_than_rows_are_explained_and_bound_the_step(tmp_path):
    arguments = saved(tmp_path, MODELS["convolution"], STEPS)
    assert "make 5 steps of the input's 12 rows" in flat(trace(*arguments))
    assert "go from 1 to 5" in flat(trace(*arguments, "--step", 6, code=2))


def test_what_cannot_be_traced_is_named(tmp_path, monkeypatch):
    with pytest.raises(lstmcli.Error, match=r"steps\.npy: .*12"):
        trace(*saved(tmp_path, MODELS["flatten"], STEPS[:7]))
    with pytest.raises(lstmcli.Error, match="no recurrent layer"):
        trace(*saved(tmp_path, Model([make.dense(3, 2)], Input.sequence(3)), STEPS))
    monkeypatch.setattr(recording, "_MOST_HELD_VALUES", 100)
    with pytest.raises(lstmcli.Error, match="180 values, past the limit of 100"):
        trace(*saved(tmp_path, MODELS["bare"], STEPS), "-f", "csv")
