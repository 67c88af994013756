"""The integer export, held to the float model that it was made from."""

import json
import re

import numpy as np
import pytest

import lstmcli
from lstmcli.network.layers import LastStep
from lstmcli.network.layers.activation import Activation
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
        "wide": [make.dense(3, 700), make.gru(700, 2), Activation("sigmoid")],
    }
    made = {name: Model(each, Input.sequence(3, 13)) for name, each in layers.items()}
    return made | {name: COMBINATIONS[name] for name in ("scaled", "every-step")}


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
    said = export(model, tmp_path, readings=READINGS[:15])
    windows = np.array([READINGS[start : start + 13] for start in range(3)])
    errors = np.abs(run_in_c(tmp_path, windows) - lstmcli.forward(model, windows))
    assert "3 window(s) of 13 rows" in said
    assert f"{errors.max():.2g} at most and {errors.mean():.2g} on average" in said


def test_a_large_steady_reading_beside_a_small_one(tmp_path):
    mean, std = np.array([101325, 20, 0]), np.array([900, 300, 0.5])
    scaler = Scale(mean, 1 / std, 0 * std)
    model = Model([scaler, *MODELS["gru-relu"].layers[1:]], Input.sequence(3, 13))
    assert "coarse for feature(s) 2," in export(model, tmp_path, readings=READINGS * std + mean)
    assert "LSTM_INPUT_SCALE 4.0" in (tmp_path / "lstm.h").read_text()  # 32,767 of them: 131,068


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
    assert all(words in said for words in ("conv1d", "bidirectional", "without --int8"))
    model = MODELS["scaled"]
    options = "export", "--to", "c", "-m", tmp_path / "scaled" / "model.npz", "-o", tmp_path / "c"
    (tmp_path / "scaled").mkdir()
    assert "takes 3 value(s)" in export(model, tmp_path / "scaled", readings=BATCH[0].T, code=1)
    assert "give --calibrate" in invoke(*options, "--int8", code=1)
    assert "only with --int8" in invoke(*options, "--calibrate", "x.csv", code=2)
    assert not list(tmp_path.rglob("*.c"))
