"""The numbers: against the equations, the article's C program, PyTorch and `predict`."""

import csv
import math
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import lstmcli
from lstmcli.cli.trace import command
from lstmcli.network.layers import LSTM, Dense
from lstmcli.network.model import digit_labels, stack
from lstmcli.network.modelfile import save_model
from lstmcli.tracing.ranking import rank_units
from lstmcli.tracing.recording import trace_layer
from tests.helpers import ARTICLE, SAMPLES, SEVEN, json_lines, random_model, run

TOY = SAMPLES / "toy.csv", "--model", SAMPLES / "toy.npz"
STEPS = np.random.default_rng(1).normal(size=(9, 5)).astype(np.float32)
FUNCTIONS = {
    "sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "hard_sigmoid_keras2": lambda z: np.clip(z / 5 + 0.5, 0, 1),
    "tanh": np.tanh,
    "relu": lambda z: z * (z > 0),
}


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-5)


def check_equations(model, sequence, layers):
    x = (sequence.astype(float) - model.mean) / model.std
    for layer, traced in zip(model.lstms, layers, strict=True):
        gate, candidate, cell = (FUNCTIONS[name] for name in layer.activations)
        old_h, old_c = (np.vstack([0 * v[:1], v[:-1]]).astype(float) for v in (traced.h, traced.c))
        z = np.split(x @ layer.kernel + old_h @ layer.recurrent_kernel + layer.bias, 4, axis=1)
        close(traced.x, x)
        close(traced[1:5], [gate(z[0]), gate(z[1]), candidate(z[2]), gate(z[3])])
        close(traced.c, traced.f * old_c + traced.i * traced.g)
        close(traced.h, traced.o * cell(traced.c))
        x = traced.h.astype(float)


@pytest.mark.parametrize("activations", [(), ("hard_sigmoid_keras2", "relu", "relu")])
def test_values_satisfy_the_gate_equations(activations):
    model = random_model(inputs=5, units=(4, 3), activations=activations, mean=0.2, std=0.5)
    check_equations(model, STEPS, lstmcli.trace(STEPS, model))


def test_the_default_satisfies_them_on_the_image_that_predict_saw():
    check_equations(lstmcli.load_model(), lstmcli.predict(SEVEN).image, lstmcli.trace(SEVEN))


def test_values_agree_with_pytorch():
    torch = pytest.importorskip("torch", reason="PyTorch is not installed")
    model = lstmcli.load_model()
    image = np.random.default_rng(2).random((28, 28), np.float32)
    xs = (torch.tensor(image) - model.mean) / model.std
    for layer, traced in zip(model.lstms, lstmcli.trace(image, raw=True), strict=True):
        cell = torch.nn.LSTMCell(layer.inputs, layer.units).requires_grad_(False)
        cell.weight_ih.copy_(torch.tensor(layer.kernel.T))
        cell.weight_hh.copy_(torch.tensor(layer.recurrent_kernel.T))
        cell.bias_ih.copy_(torch.tensor(layer.bias))
        cell.bias_hh.zero_()
        states = [None]
        for x in xs:
            states.append(cell(x, states[-1]))
        xs, cs = (torch.stack(each) for each in zip(*states[1:], strict=True))
        close(traced.h, xs)
        close(traced.c, cs)


@pytest.mark.parametrize("case", ARTICLE["cases"], ids=lambda case: case["name"])
def test_values_agree_with_the_article(case, tmp_path):
    pixels = np.array(case["pixels"], np.uint8).reshape(28, 28)
    np.save(tmp_path / "rows.npy", pixels / 255)
    for source in pixels, pixels / 255, Image.fromarray(pixels), tmp_path / "rows.npy":
        (traced,) = lstmcli.trace(source, "article", raw=True)
        close(traced.h, case["h"])
        close(traced.c, case["c"])


def test_floats_are_an_image_unless_raw():
    page = np.asarray(Image.open(SEVEN).convert("L")) / 255
    assert lstmcli.trace(page, "article")[0].x.shape == (28, 28)
    assert lstmcli.trace(page[:40, :28], "article", raw=True)[0].x.shape == (40, 28)


def test_the_last_step_is_what_predict_gives():
    (predicted,) = json_lines(run("predict", SEVEN, "--states", "-f", "jsonl").stdout)
    last = json_lines(run("trace", "-", "-f", "jsonl", stdin=SEVEN.read_bytes()).stdout)[-1]
    assert list(last) == ["step", "layer", "x", "i", "f", "g", "o", "c", "h"]
    assert last["step"] == 28
    close([last["h"], last["c"]], [predicted["h"], predicted["c"]])


def test_the_toys_first_step_by_hand():
    header, first, *rest = csv.reader(run("trace", *TOY, "-f", "csv").stdout.splitlines())
    i = f = 1 / (1 + math.exp(-2))
    g, o = math.tanh(2), 1 / (1 + math.e)
    assert header == ["step", "layer", "unit", "i", "f", "g", "o", "c", "h"]
    close([float(cell) for cell in first], [1, 0, 0, i, f, g, o, i * g, o * math.tanh(i * g)])
    assert len(rest) == 7


def test_records_keep_every_bit_and_can_be_narrowed(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = random_model(inputs=5, units=(4, 3))
    save_model(model, tmp_path / "model.npz")
    np.save(tmp_path / "steps.npy", STEPS)
    layers = np.array(lstmcli.trace(STEPS, model)[1][1:])  # (6, steps, units)

    def records(*options):
        return (
            CliRunner().invoke(command, ["steps.npy", "-m", "model.npz", *map(str, options)]).stdout
        )

    rows = np.loadtxt(records("-f", "csv").splitlines()[1:], np.float32, delimiter=",")
    assert rows[:8, :3].tolist() == [
        *([1, 0, unit] for unit in range(4)),
        *([1, 1, unit] for unit in range(3)),
        [2, 0, 0],
    ]
    assert np.array_equal(rows[rows[:, 1] == 1, 3:], layers.reshape(6, -1).T)
    lines = records("-f", "csv", "--layer", 0, "--unit", 3).splitlines()[1:]
    assert [line[:6] for line in lines] == [f"{step},0,3," for step in range(1, 10)]
    (one,) = json_lines(records("-f", "jsonl", "--unit", 2, "--step", 5))
    assert (one["step"], one["layer"], one["unit"], len(one["x"])) == (5, 1, 2, 4)
    assert np.float32(one["h"]).tolist() == [layers[5, 4, 2]]


def test_records_need_no_rich():
    code = "import sys; sys.modules['rich'] = None; from lstmcli.cli.main import run; run()"
    arguments = [sys.executable, "-c", code, "trace", *TOY, "-f", "jsonl"]
    assert len(subprocess.check_output(arguments).splitlines()) == 4


def test_units_are_ranked_by_their_effect():
    # Every unit of a layer behaves alike, so only the weights that leave it set it apart.
    first = LSTM(np.ones((1, 12)), np.zeros((3, 12)), np.zeros(12))
    second = LSTM(np.ones((3, 12)) * [[0.1], [0.9], [0.5]], np.zeros((3, 12)), np.zeros(12))
    kernel = np.zeros((3, 10))
    kernel[0], kernel[1, 4], kernel[2, 4] = 9, 1, 2  # unit 0 lifts every digit, so it sways none
    dense = Dense(kernel, np.zeros(10), "softmax")
    model = stack((first, second), (dense,), labels=digit_labels(10))
    ones = np.ones((2, 1), np.float32)
    assert rank_units(trace_layer(model, ones, 0, {1})).units == [1, 2, 0]
    assert rank_units(trace_layer(model, ones, 1, {1})).units == [2, 1, 0]


def test_an_overflow_is_an_error_that_names_its_step(tmp_path):
    # c and h are 1e30 after step 1, and 1e60 after step 2.
    layer = LSTM([[0, 0, 1e30, 0]], [[0, 0, 1e30, 0]], [9, 9, 0, 9], "sigmoid", "relu", "relu")
    model = stack((layer,), ())
    save_model(model, tmp_path / "model.npz")
    (tmp_path / "steps.csv").write_text("1\n1\n1\n")
    done = run("trace", "steps.csv", "-m", "model.npz", "-f", "jsonl", cwd=tmp_path, code=1)
    assert [line["step"] for line in json_lines(done.stdout)] == [1]
    assert done.stderr.startswith("lstmcli: model.npz: its values overflow float32 at step 2;")
    with pytest.raises(lstmcli.Error, match="overflow"):
        lstmcli.trace(tmp_path / "steps.csv", model)
