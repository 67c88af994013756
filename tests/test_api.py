import pickle
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import lstmcli
from tests.drawing import sheet
from tests.helpers import ARTICLE, SAMPLE_IMAGES, SEVEN, random_model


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
        (lambda: lstmcli.forward("article", np.zeros((28, 28))), r"\(N, steps, 28\)"),
        (lambda: lstmcli.forward("article", np.full((1, 2, 28), np.inf)), "infinity"),
    ],
)
def test_misuse_is_named(call, cause):
    with pytest.raises(lstmcli.Error, match=cause):
        call()


def test_forward_keeps_the_eleventh_class_and_takes_an_empty_batch():
    assert lstmcli.forward("default", np.zeros((0, 28, 28))).shape == (0, 11)
