"""The integer export, held to the float model that it was made from."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

import lstmcli
from lstmcli.network.layers import LSTM, Bidirectional, Dense, LastStep
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.pool1d import AveragePool1D
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.scale import Scale
from lstmcli.network.model import Input, Model
from tests.helpers import ARTICLE, random_model
from tests.networks import RandomLayers
from tests.porting.support import COMBINATIONS, SANITIZED, invoke, needs, run_in_c, saved, shell

pytestmark = needs("gcc", "make")
RNG = np.random.default_rng(0)
READINGS, BATCH = RNG.normal(size=(200, 3)), RNG.normal(size=(8, 13, 3))
SEVEN = np.reshape(ARTICLE["cases"][0]["pixels"], (1, 28, 28)) / 255


def _models():
    make, hard = RandomLayers(), "hard_sigmoid_keras3"
    layers = {
        "unbounded": [make.lstm(3, 6, hard, "relu", "relu"), LastStep(), make.dense(6, 2)],
        "gru-relu": [Activation("tanh"), make.gru(3, 5, True, "sigmoid", "relu"), LastStep()],
        "two-way": [
            Reverse(),
            Conv1D(make.weights(3, 3, 4), make.weights(4), 2, 1, (2, 1), "tanh"),
            AveragePool1D(3, 1, (1, 1)),
            Bidirectional(make.lstm(4, 3), make.gru(4, 2, False)),
            FinalStates(3),
        ],
        "wide": [make.dense(3, 700), make.gru(700, 2), Activation("sigmoid")],
    }
    made = {name: Model(each, Input.sequence(3, 13)) for name, each in layers.items()}
    others = "scaled", "every-step", "causal", "skip", "decoder", "windows"
    return made | {name: COMBINATIONS[name] for name in others}


MODELS = _models()


def export(model, folder, *options, readings=READINGS, code=0):
    np.savetxt(folder / "readings.csv", readings, delimiter=",")
    options = "-m", saved(model, folder), "--calibrate", folder / "readings.csv", *options
    return invoke("export", "--to", "c", "--int8", "-o", folder, *options, code=code)


@pytest.mark.parametrize("name", MODELS)
def test_it_is_clean_and_close_to_the_float_model(tmp_path, name):
    model = MODELS[name]
    export(model, tmp_path)
    assert "passed" in shell(f"make test CFLAGS='{SANITIZED}'", tmp_path)
    assert not re.search(r"float|double|math\.h", (tmp_path / "lstm.c").read_text())
    # On data that it was not calibrated on, and then on the largest integers, for the sanitizer.
    outputs = run_in_c(tmp_path, np.vstack([BATCH, BATCH * 1e6]), SANITIZED)[: len(BATCH)]
    expected = lstmcli.forward(model, BATCH).reshape(len(BATCH), -1)
    assert np.abs(outputs - expected).max() < 0.02 * np.ptp(expected)


def test_the_error_that_it_prints_is_that_of_the_c(tmp_path):
    model = MODELS["scaled"]
    said = export(model, tmp_path, readings=READINGS[:33])
    windows = np.array([READINGS[start : start + 13] for start in range(21)])
    errors = np.abs(run_in_c(tmp_path, windows) - lstmcli.forward(model, windows))
    assert "on 21 window(s) of 13 rows" in said
    assert f"{errors.max():.2g} at most and {errors.mean():.2g} on average" in said


@pytest.mark.parametrize("first", ["scaler", "lstm", "padded", "skip"])
def test_a_large_steady_reading_beside_a_small_one(tmp_path, first):
    mean, std, make = np.array([101325, 20, 0]), np.array([900, 300, 0.5]), RandomLayers()
    scaler, lstm = Scale(mean, 1 / std, 0 * std), make.lstm(3, 5)
    kernel, taps = lstm.kernel / std[:, None], make.weights(2, 3, 3) * [[0.02], [1], [1]]
    layers = {
        "scaler": [scaler, lstm],
        "lstm": [replace(lstm, kernel=kernel, bias=lstm.bias - mean @ kernel)],
        "padded": [Conv1D(taps / std[:, None], np.zeros(3), padding=(1, 0)), lstm],
        "skip": [InputSkip([scaler, lstm], 2)],
    }
    model, batch = Model(layers[first], Input.sequence(3, 13)), BATCH * std + mean
    assert "a scale of its own" in export(model, tmp_path, readings=READINGS * std + mean)
    assert "LSTM_INPUT_SCALE" not in (tmp_path / "lstm.h").read_text()
    expected = lstmcli.forward(model, batch).reshape(len(batch), -1)
    assert np.abs(run_in_c(tmp_path, batch) - expected).max() < 0.02 * np.ptp(expected)


def test_a_program_that_divides_by_the_one_scale_still_works(tmp_path):
    export(MODELS["scaled"], tmp_path)
    (tmp_path / "main.c").write_text(
        '#include "lstm.h"\n#include <math.h>\n#include <stdio.h>\n'
        "int main(void) { float row[] = {-1.2345f, 1e9f, NAN}; int16_t x[3];\n"
        "int clipped = lstm_quantise(row, x);\n"
        'printf("%d %d %ld", clipped, x[1], x[0] - lroundf(row[0] / LSTM_INPUT_SCALE)); }\n'
    )
    assert shell(f"gcc {SANITIZED} main.c -lm && ./a.out", tmp_path) == "2 32767 0"


def test_the_cell_state_keeps_count_far_past_its_calibration(tmp_path):
    """Open gates make c the sum of tanh(x): 3,000 steps up, then down until it is -tanh(1)."""
    counter = LSTM([[0, 0, 1, 0]], np.zeros((1, 4)), [20, 20, 0, 20])
    model = Model([counter, LastStep()], Input.sequence(1, 5))
    export(model, tmp_path, readings=READINGS[:, :1])
    header = tmp_path / "lstm.h"
    header.write_text(header.read_text().replace("LSTM_STEPS 5", "LSTM_STEPS 6001"))
    streams = [np.repeat([1.0, -1], [ups, 6001 - ups]) for ups in (3000, 4000)]
    [[below], [above]] = run_in_c(tmp_path, np.array(streams)[..., None], SANITIZED)
    assert (np.sign(below), above) == (-1, pytest.approx(1, abs=0.001))


def test_an_export_that_disagrees_is_refused_and_names_the_layer(tmp_path):
    """The last layer takes the small difference of two values that the one before makes large."""
    lstm, twins = RandomLayers().lstm(3, 2), Dense([[1, 1], [0, 1]], [5000, 5000])
    model = Model([lstm, LastStep(), twins, Dense([[1], [-1]], [0])], Input.sequence(3, 13))
    said = export(model, tmp_path, code=3)
    assert "to blame is the layer Dense 0" in said
    assert not list(tmp_path.glob("*.[ch]"))
    export(model, tmp_path, "--max-error", 1)
    assert "limit is 0.001%" in export(MODELS["scaled"], tmp_path, "--max-error", 1e-5, code=3)


def test_one_short_recording_is_compared_at_every_step(tmp_path):
    model = replace(MODELS["scaled"], takes=Input.sequence(3))
    outputs = [lstmcli.forward(model, [READINGS[:end]]) for end in range(1, 31)]
    assert f"range is {np.ptp(outputs):.3g}" in export(model, tmp_path, readings=READINGS[:30])


def test_a_classifier_is_refused_if_its_answers_change(tmp_path):
    """Two of its logits are nearly the same, beside a third that sets their range."""
    head = Dense([[1, 1, 0], [0, 1e-4, 0]], [0, 0, -9], "softmax")
    model = Model([RandomLayers().lstm(3, 2), LastStep(), head], Input.sequence(3, 13))
    assert "of the answers change" in export(model, tmp_path, code=3)


def test_tiny_gives_its_logits_from_pixels(tmp_path):
    np.savez(tmp_path / "digits.npz", images=np.uint8(SEVEN * 255), labels=[7])
    np.save(tmp_path / "digits.npy", np.uint8(SEVEN * 255))
    sources = []
    for data in "digits.npz", "digits.npy":
        options = "--int8", "--calibrate", tmp_path / data, "-o", tmp_path, "--force"
        assert "same answer for 1 of 1" in invoke("export", "--to", "c", "-m", "tiny", *options)
        sources.append((tmp_path / "lstm.c").read_text())
    assert sources[0] == sources[1]
    [logits], [expected] = run_in_c(tmp_path, SEVEN), np.log(lstmcli.forward("tiny", SEVEN))
    assert logits.argmax() == 7
    np.testing.assert_allclose(logits - logits.max(), expected - expected.max(), atol=0.05)


def test_28_features_that_are_not_pixels(tmp_path):
    model, readings = random_model(dense=(2,)), np.random.default_rng(0).normal(0, 2, (40, 28))
    export(model, tmp_path, readings=readings)
    expected = lstmcli.forward(model, readings[None, :28])
    np.testing.assert_allclose(run_in_c(tmp_path, readings[None, :28]), expected, atol=0.02)


def test_verify_reports_on_its_dump(tmp_path):
    export(MODELS["scaled"], tmp_path, readings=READINGS[:13])
    shell("make lstm_example CFLAGS= && ./lstm_example --dump readings.csv > dump", tmp_path)
    verify = "verify", tmp_path / "dump", tmp_path / "readings.csv", "-m", tmp_path / "model.npz"
    assert "if the port is quantised, use --report" in invoke(*verify, code=3)
    record = json.loads(invoke(*verify, "--tolerance", 0.02, "--report", "-f", "json"))
    assert [row["step"] for row in record["report"]["by_step"]] == list(range(1, 14))


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [("z * (h[j] - n)", "z * (n - h[j])", "the state"), ("y[j] = apply", "y[j] = -apply", "y[")],
)
def test_the_self_test_fails_when_something_is_wrong(tmp_path, old, new, named):
    export(MODELS["scaled"], tmp_path)
    (tmp_path / "lstm.c").write_text((tmp_path / "lstm.c").read_text().replace(old, new))
    assert named in shell("make test CFLAGS=", tmp_path, succeeds=False)


def test_what_it_cannot_do_is_named(tmp_path):
    said = export(COMBINATIONS["averaged"], tmp_path, code=1)
    assert all(words in said for words in ("a softmax before", "merged by ave", "without --int8"))
    model = MODELS["scaled"]
    options = "export", "--to", "c", "-m", tmp_path / "scaled" / "model.npz", "-o", tmp_path / "c"
    (tmp_path / "scaled").mkdir()
    assert "takes 3 value(s)" in export(model, tmp_path / "scaled", readings=BATCH[0].T, code=1)
    assert "give --calibrate" in invoke(*options, "--int8", code=1)
    assert "only with --int8" in invoke(*options, "--calibrate", "x.csv", code=2)
    assert not list(tmp_path.rglob("*.c"))
