import math

import numpy as np
import pytest

import lstmcli
from lstmcli.engine import plain, tuned, tuned_lstm
from lstmcli.network.activations import ACTIVATIONS
from lstmcli.network.layers import LSTM
from lstmcli.network.model import stack
from tests.helpers import ARTICLE, random_model


@pytest.mark.parametrize("case", ARTICLE["cases"], ids=lambda case: case["name"])
def test_both_engines_match_the_articles_c_program(case):
    model, sequence = lstmcli.load_model("article"), np.float32(case["pixels"]) / 255
    [layer] = plain.record(model, sequence)
    np.testing.assert_allclose(layer["h"], case["h"], atol=1e-5, rtol=0)
    np.testing.assert_allclose(layer["c"], case["c"], atol=1e-5, rtol=0)
    np.testing.assert_allclose(lstmcli.forward(model, [sequence])[0], case["outputs"], atol=1e-5)
    result = lstmcli.predict(np.uint8(case["pixels"]), model, raw=True)
    np.testing.assert_allclose(result.scores, case["outputs"], atol=1e-5, rtol=0)
    np.testing.assert_allclose(result.c, case["c"][-1], atol=1e-5, rtol=0)


def test_one_step_by_hand():
    model = stack((LSTM([[1, 2, 3, 4]], [[0, 0, 0, 0]], [0, 0, 0, -1]),), (), mean=0.5, std=2)
    x = (1.5 - 0.5) / 2
    c = math.tanh(3 * x) / (1 + math.exp(-x))
    h = math.tanh(c) / (1 + math.exp(1 - 4 * x))
    assert lstmcli.forward(model, [[[1.5]]])[0, 0] == pytest.approx(h, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("sigmoid", [0, 0.731059, 1]),
        ("hard_sigmoid_keras2", [0, 0.7, 1]),
        ("hard_sigmoid_keras3", [0, 0.666667, 1]),
        ("relu", [0, 1, 500]),
        ("softmax", [0, 0, 1]),
    ],
)
def test_activations(name, expected):
    np.testing.assert_allclose(ACTIVATIONS[name](np.float32([-500, 1, 500])), expected, atol=1e-6)


@pytest.fixture(params=["BY_TANH", "BY_EXP"])
def either_form(request, monkeypatch):
    monkeypatch.setattr(tuned_lstm, "batch_form", lambda: getattr(tuned_lstm, request.param))


@pytest.mark.usefixtures("either_form")
def test_a_batch_matches_the_articles_c_program():
    pixels, expected = ([case[key] for case in ARTICLE["cases"]] for key in ("pixels", "outputs"))
    outputs = lstmcli.forward(lstmcli.load_model("article"), np.float32(pixels) / 255)
    np.testing.assert_allclose(outputs, expected, atol=1e-5, rtol=0)


@pytest.mark.usefixtures("either_form")
def test_gates_far_past_saturation_are_0_and_1():
    model = stack([LSTM([[1, 1, 1, 1]], [[0, 0, 0, 0]], [0, 0, 0, 0])], [])
    outputs = lstmcli.forward(model, [[[500.0], [500]], [[500], [-500]], [[-500], [500]]])
    np.testing.assert_allclose(outputs[:, 0], [math.tanh(2), 0, math.tanh(1)], atol=1e-6)


@pytest.mark.parametrize(
    ("target", "form"),
    [("AVX512_SKX", "BY_TANH"), ("X86_V4", "BY_TANH"), ("AVX2", "BY_EXP"), ("X86_V3", "BY_EXP")],
)
def test_the_form_follows_what_numpy_reports(target, form, monkeypatch):
    report = {"tanh": {"ff": {"current": target, "available": "X86_V4 X86_V3"}}}
    monkeypatch.setattr("numpy.lib.introspect.opt_func_info", lambda *_: report)
    assert tuned_lstm.batch_form.__wrapped__() is getattr(tuned_lstm, form)


@pytest.mark.usefixtures("either_form")
@pytest.mark.parametrize("seed", range(25))
def test_the_tuned_engine_agrees_with_the_plain_one(seed, monkeypatch):
    monkeypatch.setattr(tuned, "_BLOCK_VALUES", 8)
    monkeypatch.setattr(tuned, "CHUNK", 4)
    rng = np.random.default_rng(seed)
    inputs, steps, count = rng.integers(1, 9), rng.integers(1, 12), rng.integers(1, 20)
    activations = [(), (), ("hard_sigmoid_keras2", "relu", "tanh"), ("sigmoid", "tanh", "linear")]
    model = random_model(
        seed,
        inputs,
        units=rng.integers(1, 9, rng.integers(1, 4)),
        dense=rng.integers(1, 6, rng.integers(0, 3)),
        activations=activations[seed % 4],
        last=rng.choice(list(ACTIVATIONS)),
        mean=rng.random(),
        std=rng.uniform(0.5, 2),
    )
    sequences = rng.random((count, steps, inputs), np.float32)
    for sequence in sequences:
        sequence[: rng.integers(0, steps + 1)] = 0
    expected = plain.outputs(model, sequences)
    for jobs in 1, 3:
        outputs = lstmcli.forward(model, sequences, jobs)
        assert outputs.dtype == np.float32
        np.testing.assert_allclose(outputs, expected, atol=1e-5, rtol=0)
    [outputs], states = tuned.run_with_states(model, sequences[:1])
    state = {name: values[0] for name, values in states.items()}
    np.testing.assert_allclose(outputs, expected[0], atol=1e-5, rtol=0)
    recorded = plain.record(model, sequences[0])[-1]
    for name in "hc":
        np.testing.assert_allclose(state[name], recorded[name][-1], atol=1e-5, rtol=0)
