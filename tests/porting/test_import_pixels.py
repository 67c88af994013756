"""Which imports read digits, and on what scale each command gives them their pixels."""

import dataclasses

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.porting.exporters import onnx_export
from lstmcli.porting.importers.importing import Choices, import_model
from tests.helpers import ARTICLE, SEVEN, random_model
from tests.porting.support import invoke, needs, run_in_c, saved, shell

PIXELS = np.reshape(ARTICLE["cases"][0]["pixels"], (1, 28, 28)).astype(np.float32)


def through_onnx(model, folder, **choices):
    (folder / "m.onnx").write_bytes(onnx_export.write(model))
    return import_model(folder / "m.onnx", Choices(**choices))


@pytest.fixture
def of_bytes(tmp_path):
    """The article's model, from a file that divides its input by 255."""
    model = dataclasses.replace(lstmcli.load_model("article"), std=255.0)
    return saved(through_onnx(model, tmp_path), tmp_path)


def test_forward_takes_bytes_and_images_are_scaled_to_suit(of_bytes, recwarn):
    expected = lstmcli.forward("article", PIXELS / 255)
    np.testing.assert_allclose(lstmcli.forward(of_bytes, np.uint8(PIXELS)), expected, 0, 1e-6)
    assert not recwarn
    ours, theirs = (lstmcli.predict(SEVEN, model) for model in (of_bytes, "article"))
    np.testing.assert_allclose(ours.scores, theirs.scores, 0, 1e-6)
    [ours], [theirs] = (lstmcli.trace(SEVEN, model) for model in (of_bytes, "article"))
    np.testing.assert_allclose(ours.h, theirs.h, 0, 1e-6)


@needs("gcc", "make")
@pytest.mark.parametrize(("options", "tolerance"), [([], 1e-5), (["--int8"], 0.02)])
def test_the_c_takes_bytes(of_bytes, tmp_path, options, tolerance):
    invoke("export", "--to", "c", "-m", of_bytes, "-o", tmp_path, *options)
    expected = lstmcli.forward("article", PIXELS / 255)
    np.testing.assert_allclose(run_in_c(tmp_path, PIXELS), expected, 0, tolerance)
    Image.fromarray(np.uint8(PIXELS[0])).save(tmp_path / "in.pgm")
    shell("make lstm_example CFLAGS= && ./lstm_example --dump in.pgm > dump", tmp_path)
    files = tmp_path / "dump", tmp_path / "in.pgm"
    for model in of_bytes, "article":
        assert "Match" in invoke("verify", *files, "-m", model, "--tolerance", 10 * tolerance)


def test_coef_h_takes_what_the_articles_program_gives_it(of_bytes, tmp_path):
    for name, model in ("ours.h", of_bytes), ("article.h", "article"):
        invoke("export", "--to", "coef", "-m", model, "-o", tmp_path / name)
    assert (tmp_path / "ours.h").read_text() == (tmp_path / "article.h").read_text()


@pytest.mark.parametrize(
    ("model", "choices", "kind", "white"),
    [
        ({"std": 255.0}, {}, "digit", 255),
        ({"mean": 33.3, "std": 78.6}, {}, "digit", 255),
        ({"mean": 0.13, "std": 0.31}, {}, "digit", 1),
        ({}, {"sample": PIXELS}, "digit", 255),
        ({}, {"sample": PIXELS[:, :15]}, "sequence", 1),
        ({"std": 100.0}, {}, "sequence", 1),
        ({"std": 255.0, "dense": (3,)}, {}, "sequence", 1),
        ({"std": 255.0, "dense": (26,)}, {"takes": "digit"}, "digit", 255),
        ({"std": 255.0}, {"takes": "sequence"}, "sequence", 1),
    ],
)
def test_what_is_taken_for_digits(tmp_path, model, choices, kind, white):
    source = random_model(**model)
    imported = through_onnx(source, tmp_path, **choices)
    assert (imported.takes.kind, imported.white) == (kind, white)
    outputs = lstmcli.forward(imported, PIXELS)
    np.testing.assert_allclose(outputs, lstmcli.forward(source, PIXELS), 0, 1e-5)
