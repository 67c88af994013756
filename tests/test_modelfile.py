import copy
import json
import pickle

import numpy as np
import pytest

import lstmcli
from lstmcli.engine import plain, tuned
from lstmcli.network.layers import Dense
from lstmcli.network.layers.base import walk
from lstmcli.network.model import Input
from lstmcli.network.modelfile import model_header, save_model
from tests.helpers import ARTICLE, FIXTURES, ROOT, SEVEN, random_model, run
from tests.networks import line_reader, u_net

VERSION_1 = FIXTURES / "model-v1.npz"
VERSION_2 = FIXTURES / "model-v2.npz"


def test_a_version_1_file_opens_whole():
    model = lstmcli.load_model(VERSION_1)
    [lstm], [dense] = model.lstms, model.denses
    assert lstm.kernel.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]
    assert lstm.recurrent_kernel.tolist() == [[0.5, 0.25, -0.5, -0.25]]
    assert lstm.bias.tolist() == [0, 1, 0, -1]
    assert lstm.activations == ("hard_sigmoid_keras2", "relu", "tanh")
    assert (dense.kernel.tolist(), dense.bias.tolist()) == ([[2, -2]], [0.5, 0])
    assert dense.activation == "softmax"
    assert (model.mean, model.std, model.temperature, model.min_confidence) == (0.25, 2, 0.8, 0.7)
    assert (model.labels, model.provenance) == (("no", "yes"), {"source": "a test fixture"})


def test_a_version_1_file_keeps_its_keys_in_info():
    header = json.loads(run("info", VERSION_1, "--format", "json").stdout)
    written = json.loads(np.load(VERSION_1)["header"].tobytes())
    for key in "format", "layers", "labels", "calibration", "provenance":
        assert header[key] == written[key]
    assert header["input"] == written["input"] | {"kind": "sequence", "shape": [None, 2]}
    assert header["output"] == {"kind": "classes"}
    assert header["read_out"] == {"type": "last_step", "position": 1}


def test_a_version_2_file_opens_whole():
    model, stored = lstmcli.load_model(VERSION_2), dict(np.load(VERSION_2))
    written = json.loads(stored.pop("header").tobytes())
    assert json.loads(json.dumps(model_header(model))) == written
    assert (model.takes, model.gives, model.labels) == (Input.line(4), "classes", ("no", "yes"))
    assert " ".join(layer.TYPE for layer in walk(model.layers)) == (
        "space_to_depth skip conv2d upsample depth_to_space max_pool2d columns_to_steps "
        "bidirectional lstm lstm last_step dense"
    )
    arrays = [array for layer in walk(model.layers) for array in layer.weights.values()]
    np.testing.assert_equal(arrays, list(stored.values()))
    line = np.arange(32, dtype=np.float32).reshape(4, 8, 1) / 32
    for engine in plain.outputs, tuned.run:
        np.testing.assert_allclose(engine(model, line), model.provenance["pytorch"], atol=1e-6)


def test_a_version_3_file_opens_whole():
    """It is the article's model, imported from a file that divides its input by 255."""
    model = lstmcli.load_model(FIXTURES / "model-v3.npz")
    assert (model.white, model.std, model_header(model)["version"]) == (255, 255, 3)
    case = ARTICLE["cases"][0]
    outputs = lstmcli.forward(model, np.reshape(case["pixels"], (1, 28, 28)))
    np.testing.assert_allclose(outputs[0], case["outputs"], atol=1e-5)


STACK = random_model(units=(3, 2), dense=(5, 11), mean=0.1, std=0.3, temperature=0.9)


@pytest.mark.parametrize("model", [STACK, u_net(), line_reader()])
def test_saving_loses_nothing(tmp_path, model):
    save_model(model, tmp_path / "any name")
    assert [path.name for path in tmp_path.iterdir()] == ["any name"]
    loaded = pickle.loads(pickle.dumps(lstmcli.load_model(tmp_path / "any name")))
    assert model_header(loaded) == model_header(model)
    for before, after in zip(walk(model.layers), walk(loaded.layers), strict=True):
        assert after.settings == before.settings
        np.testing.assert_equal(after.weights, before.weights)


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda model: model])
def test_a_models_arrays_cannot_be_changed(duplicate):
    model = lstmcli.load_model("article")
    lstmcli.forward(model, np.zeros((1, 28, 28)))
    kernel = duplicate(model).layers[0].kernel
    with pytest.raises(ValueError, match="read-only"):
        kernel[:] = 0
    with pytest.raises(ValueError, match="WRITEABLE"):
        kernel.flags.writeable = True


def test_a_layer_does_not_share_the_array_that_it_was_given():
    kernel = np.ones((1, 1), np.float32)
    layer = Dense(kernel, [0])
    kernel[:] = 2
    assert layer.kernel.tolist() == [[1]]


MAY_BE_TRAINED_ON = "mnist", "swiss", "bhmsds", "copiste", "french-inline", "lectaurep", "pendigits"


def test_the_bundled_models():
    article = lstmcli.load_model("article")
    kernel = np.float32(ARTICLE["coefficients"]["lstm_weights"])
    np.testing.assert_array_equal(article.lstms[0].kernel, kernel)
    for name, limit in (
        ("default", 1_000_000),
        ("ink", 500_000),
        ("numbers", 4_700_000),
        ("layout", 1_500_000),
    ):
        assert (ROOT / "weights" / f"{name}.npz").stat().st_size <= limit
        sources = lstmcli.load_model(name).provenance["generated_from"]
        assert {"mnist", "swiss.zip", "bhmsds.zip"} <= set(sources)
        assert all(source.startswith(MAY_BE_TRAINED_ON) for source in sources)
    assert sum(path.stat().st_size for path in (ROOT / "weights").glob("*.npz")) < 8_000_000


def altered(path, header=None, **changes):
    arrays = dict(np.load(VERSION_1)) | changes
    text = json.dumps(json.loads(arrays["header"].tobytes()) | (header or {}))
    arrays["header"] = np.frombuffer(text.encode(), np.uint8)
    np.savez(path, **{name: array for name, array in arrays.items() if array is not None})


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"header": {"version": 4}}, "upgrade lstmcli"),
        ({"header": {"format": "other"}}, "lstmcli import"),
        ({"header": {"input": {"mean": 0, "std": 0}}}, "std"),
        ({"header": {"labels": ["one"]}}, "1 labels do not fit 2 outputs"),
        ({"header": {"layers": []}}, "no LSTM layer"),
        ({"0.bias": np.float32([0, np.nan, 0, 0])}, "not finite"),
        ({"0.bias": np.zeros(5, np.float32)}, r"shape \(5,\)"),
        ({"0.bias": None}, "0.bias"),
        ({"0.bias": np.array([print] * 4, object)}, "damaged"),
        ({"1.kernel": np.zeros((3, 2), np.float32)}, "1 units feeds one of 3"),
    ],
)
def test_a_bad_model_is_named_with_its_cause(tmp_path, change, cause):
    altered(tmp_path / "bad.npz", **change)
    with pytest.raises(lstmcli.Error, match=f"bad.npz: .*{cause}"):
        lstmcli.load_model(tmp_path / "bad.npz")


def test_random_damage_gives_an_error_or_the_same_model(tmp_path):
    whole, rng = VERSION_1.read_bytes(), np.random.default_rng(0)
    expected = lstmcli.forward(VERSION_1, np.ones((1, 2, 2)))
    refused = 0
    for trial in range(400):
        data = bytearray(whole[: rng.integers(len(whole))] if trial % 4 == 0 else whole + b"\0")
        for position in rng.integers(len(data) or 1, size=2 if data else 0):
            data[position] = rng.integers(256)
        (tmp_path / "m.npz").write_bytes(data)
        try:
            model = lstmcli.load_model(tmp_path / "m.npz")
        except lstmcli.Error:
            refused += 1
        else:
            np.testing.assert_array_equal(lstmcli.forward(model, np.ones((1, 2, 2))), expected)
    assert refused > 200


@pytest.mark.parametrize(
    ("model", "cause"),
    [("nowhere.npz", "no such model"), (SEVEN, "not an lstmcli model"), (VERSION_1, "2 values")],
)
def test_the_command_says_it_in_one_line(model, cause):
    done = run("predict", SEVEN, "--model", model, code=1)
    [line] = done.stderr.splitlines()
    assert str(model) in line
    assert cause in line
    assert done.stdout == ""


def test_info_shows_every_kind_of_layer():
    text = run("info", VERSION_2).stdout
    for fact in "line of writing 4 pixels high", "  Conv2D 0", "3 x 3 x 4 x 4", "stride: 2 x 2":
        assert fact in text
    for fact in "Skip", "window: 2 x 1", "merge: concat", "  LSTM 1", "LastStep", "of 4 x 4":
        assert fact in text


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["predict", SEVEN], "takes a line of writing"),
        (["trace", SEVEN], "takes a line of writing"),
        (["verify", "dump.csv", SEVEN], "`verify` needs a recurrent model"),
        *((["export", "--to", to, "-o", "out"], "`export` needs") for to in ("c", "coef", "onnx")),
    ],
)
def test_a_command_refuses_a_model_that_it_cannot_use(tmp_path, arguments, cause):
    [line] = run(*arguments, "--model", VERSION_2, code=1, cwd=tmp_path).stderr.splitlines()
    assert line.startswith(f"lstmcli: {VERSION_2}: {cause}")
    assert not list(tmp_path.iterdir())


def test_info_shows_the_layout_and_the_lack_of_calibration():
    text = run("info", env={"LSTMCLI_MODEL": "article"}).stdout
    for fact in "278 float32", "28 x 8", "2 x 8", "2 x 10", "4 to 5", "calibration  none":
        assert fact in text
    assert json.loads(run("info", "article", "--format", "json").stdout)["parameters"] == 278
