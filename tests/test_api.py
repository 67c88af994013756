import inspect
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import lstmcli
from tests.drawing import sheet
from tests.helpers import ARTICLE, ROOT, SAMPLE_IMAGES, SEVEN, random_model
from tests.networks import line_reader, u_net


def test_every_sample_is_read():
    assert {path.name[0] for path in SAMPLE_IMAGES} == set("0123456789")
    results = [(r.path, r.status, r.digit) for r in lstmcli.predict_many(SAMPLE_IMAGES)]
    assert results == [(str(path), "ok", int(path.name[0])) for path in SAMPLE_IMAGES]


def test_a_path_an_image_and_arrays_read_alike(tmp_path):
    image = sheet(2)
    image.save(tmp_path / "2.png")
    expected = lstmcli.predict(tmp_path / "2.png")
    assert expected.digit == 2
    assert expected.confidence == expected.scores[2] == max(expected.scores)
    assert len(expected.scores) == 10
    for source in image, np.asarray(image), np.asarray(image) / 255:
        result = lstmcli.predict(source)
        assert (result.path, result.scores, result.box) == (None, expected.scores, expected.box)


def test_the_articles_model_reads_its_own_seven_as_a_one():
    result = lstmcli.predict(np.uint8(ARTICLE["cases"][0]["pixels"]), "article", raw=True)
    assert (result.digit, result.status) == (1, "unsure")
    assert sum(result.scores) == pytest.approx(4.88, abs=0.005)


def test_logits_become_a_softmax_and_a_temperature_divides_them():
    pixels = np.uint8(ARTICLE["cases"][1]["pixels"])
    logits = lstmcli.forward(random_model(), [pixels / 255])[0]
    for last, temperature in ("linear", None), ("linear", 2), ("softmax", 2), ("sigmoid", 2):
        powers = np.exp(logits / (temperature or 1))
        result = lstmcli.predict(pixels, random_model(last=last, temperature=temperature), raw=True)
        np.testing.assert_allclose(result.scores, powers / powers.sum(), atol=1e-6)


def test_raw_floats_are_not_rounded():
    pixels = np.random.default_rng(0).random((28, 28), np.float32)
    result = lstmcli.predict(pixels, "article", raw=True)
    np.testing.assert_allclose(result.scores, lstmcli.forward("article", [pixels])[0], atol=1e-6)


@pytest.mark.parametrize("jobs", [1, 2])
def test_predict_many_yields_errors_in_place(jobs):
    sources = [SEVEN, "missing.png", sheet(0), np.zeros(3), sheet(), Image.open(SEVEN)]
    results = list(lstmcli.predict_many(iter(sources), jobs=jobs))
    assert [r.status for r in results] == ["ok", "error", "ok", "error", "blank", "ok"]
    assert [r.digit for r in results] == [7, None, 0, None, None, 7]


def test_predict_many_takes_only_a_bounded_number_ahead():
    taken = []
    results = lstmcli.predict_many((taken.append(0) or SEVEN for _ in range(5000)), jobs=2)
    assert [next(results).digit for _ in range(5)] == [7] * 5
    results.close()
    assert len(taken) < 50


def test_a_script_needs_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    results = f"lstmcli.predict_many([{str(SEVEN)!r}] * 3, jobs=2)"
    script.write_text(f"import lstmcli\nprint([result.digit for result in {results}])")
    assert subprocess.check_output([sys.executable, script], text=True) == "[7, 7, 7]\n"


def test_an_error_names_its_file_and_survives_pickling():
    with pytest.raises(lstmcli.Error) as raised:
        lstmcli.predict("missing.png")
    assert str(pickle.loads(pickle.dumps(raised.value))).startswith("missing.png: no such file")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lstmcli.predict(np.full((9, 9), 200.0)), "floats from 0 to 1"),
        (lambda: lstmcli.predict(np.full((9, 9), np.nan)), "floats from 0 to 1"),
        (lambda: lstmcli.predict(7), "not int"),
        (lambda: lstmcli.predict(SEVEN, raw=True), "240×300"),
        (lambda: lstmcli.predict(SEVEN, ink="blue"), "ink must be"),
        (lambda: lstmcli.predict(SEVEN, min_confidence=90), "from 0 to 1"),
        (lambda: lstmcli.predict(SEVEN, random_model(dense=(4,))), "not the digits"),
        (lambda: lstmcli.predict_many(str(SEVEN)), "in a list"),
        (lambda: lstmcli.predict_many([], jobs=0), "jobs"),
        (lambda: lstmcli.forward(np.zeros((2, 28, 28)), "article"), "order of the arguments"),
        (lambda: lstmcli.predict("article", np.zeros((28, 28))), "order of the arguments"),
        (lambda: lstmcli.load_model(np.zeros(3)), "name or path"),
        (lambda: lstmcli.forward(u_net(), np.zeros((1, 8, 8))), r"\(N, height, width, 3\)"),
        (lambda: lstmcli.forward(u_net(), np.zeros((1, 8, 12, 3))), "its width of 8"),
        (lambda: lstmcli.forward(line_reader(), np.zeros((1, 9, 8, 1))), r"\(N, 8, width, 1\)"),
        (lambda: lstmcli.trace(SEVEN, line_reader()), "takes a line of writing 8 pixels high"),
        (lambda: lstmcli.predict(SEVEN, u_net()), "takes a page"),
        (lambda: lstmcli.forward("article", np.zeros((28, 28))), r"\(N, steps, 28\)"),
        (lambda: lstmcli.forward("article", np.full((1, 2, 28), np.inf)), "infinity"),
    ],
)
def test_misuse_is_named(call, cause):
    with pytest.raises(lstmcli.Error, match=cause):
        call()


def test_forward_keeps_the_eleventh_class_and_takes_an_empty_batch():
    assert lstmcli.forward("default", np.zeros((0, 28, 28))).shape == (0, 11)


def test_forward_gives_an_output_at_every_step():
    outputs = lstmcli.forward(line_reader(), np.zeros((3, 8, 10, 1)))
    np.testing.assert_allclose(outputs.sum(axis=2), np.ones((3, 5)), atol=1e-6)


def test_the_types_of_what_is_given_can_be_imported():
    assert isinstance(lstmcli.load_model("article"), lstmcli.Model)
    assert isinstance(lstmcli.predict(SEVEN), lstmcli.Result)
    assert isinstance(lstmcli.trace(SEVEN)[0], lstmcli.LSTMValues)


@pytest.mark.parametrize(("steps", "low"), [(100, 0), (5, -1), (28, -1)])
def test_an_array_is_a_sequence_for_a_model_of_28_inputs_that_reads_no_digits(steps, low):
    sequence = np.random.default_rng(0).uniform(low, 1, (steps, 28)).astype(np.float32)
    [layer] = lstmcli.trace(sequence, random_model(dense=(4,)))
    np.testing.assert_array_equal(layer.x, sequence)


@pytest.mark.parametrize("count", [1, 3])
def test_forward_reports_an_overflow_as_trace_does(count):
    model = random_model(inputs=2, activations=("linear", "linear", "linear"))
    sequence = np.full((9, 2), 1e20)
    with pytest.raises(lstmcli.Error, match="overflow float32"):
        lstmcli.trace(sequence, model)
    with pytest.raises(lstmcli.Error, match="overflow float32"):
        lstmcli.forward(model, [sequence] * count)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_forward_warns_of_pixels_that_were_not_divided_by_255(dtype):
    with pytest.warns(UserWarning, match="divide it by 255"):
        lstmcli.forward("article", np.array([ARTICLE["cases"][0]["pixels"]], dtype))


@pytest.mark.filterwarnings("error")
def test_forward_takes_masks_and_a_sensors_counts_without_a_word():
    for model, batch in ("article", np.ones((1, 28, 28))), (random_model(inputs=1), [[[200.0]]]):
        expected = lstmcli.forward(model, batch)
        np.testing.assert_array_equal(lstmcli.forward(model, np.uint8(batch)), expected)


@pytest.mark.parametrize("raw", [False, True])
def test_an_array_of_0s_and_1s_is_a_mask(raw):
    mask = np.array(ARTICLE["cases"][0]["pixels"]) > 127
    result = lstmcli.predict(mask.astype(np.uint8), raw=raw)
    assert (result.status, result.digit) == ("ok", 7)
    assert result.scores == lstmcli.predict(mask * np.uint8(255), raw=raw).scores


@pytest.mark.parametrize("level", [0, 255])
def test_a_raw_image_of_one_shade_is_blank_and_is_traced_as_it_is(level):
    image = np.full((28, 28), level, np.uint8)
    result = lstmcli.predict(image, raw=True)
    assert (result.status, result.digit) == ("blank", None)
    np.testing.assert_array_equal(lstmcli.trace(image, "article", raw=True)[0].x, image / 255)


def test_the_docs_give_each_functions_parameters_their_names():
    page = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")
    shown = dict(re.findall(r"^\| `(\w+)\((.*?)\)` \|", page, re.MULTILINE))
    functions = {name for name in lstmcli.__all__ if name.islower()}
    assert set(shown) == functions
    for name in functions:
        parameters = inspect.signature(getattr(lstmcli, name)).parameters
        assert shown[name].replace("*, ", "").split(", ") == list(parameters)
