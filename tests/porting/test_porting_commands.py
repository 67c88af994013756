import os
import re
import shutil
import subprocess

import pytest

import lstmcli
from lstmcli.cli import import_
from lstmcli.network.activations import ACTIVATIONS
from lstmcli.porting.importers.importing import import_model
from tests.helpers import ENV, ROOT, SAMPLES, SEVEN, run
from tests.porting.support import FIXTURES, STRICT, needs, refusal, shell

DECIMAL = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?")


def follow(page, folder):
    """Run a page's commands, and hold each to the output that is shown, but for rounding."""
    steps = re.findall(r"^\$ (.*)\n((?:(?![$`]).*\n)*)", page, re.MULTILINE)
    assert len(steps) == page.count("\n$ ") > 0
    for command, shown in steps:
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(command, shell=True, cwd=folder, env=ENV, **pipes)
        assert done.returncode == shown.startswith("lstmcli: "), done.stdout
        printed = done.stdout
        assert DECIMAL.sub("#", printed).split() == DECIMAL.sub("#", shown).split()
        ours, theirs = (list(map(float, DECIMAL.findall(text))) for text in (printed, shown))
        assert ours == pytest.approx(theirs, rel=1e-5, abs=1e-4)


@needs("cc", "make", "arm-none-eabi-gcc", "qemu-system-arm")
def test_the_porting_page(tmp_path):
    page = (ROOT / "docs" / "porting.md").read_text(encoding="utf-8")
    folder = shutil.copytree(ROOT / "docs" / "sensor", tmp_path / "sensor")
    follow(page, folder)
    [firmware] = re.findall(r"```c\n(.*?)```", page, re.DOTALL)
    (folder / "m0" / "firmware.c").write_text(firmware)
    shell(f"arm-none-eabi-gcc {STRICT} -c m0/firmware.c", folder)


@needs("cc", "make")
def test_the_page_on_verify(tmp_path, monkeypatch):
    pytest.importorskip("torch", reason="the page starts from a PyTorch model")
    page = (ROOT / "docs" / "verify.md").read_text(encoding="utf-8")
    (tmp_path / "samples").symlink_to(SAMPLES)
    [script] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    monkeypatch.chdir(tmp_path)
    exec(script, {})
    follow(page, tmp_path)


def test_out_to_coef_and_in_again_with_no_extra(tmp_path):
    for module in ("h5py", "onnx", "safetensors", "torch"):
        (tmp_path / f"{module}.py").write_text("raise ImportError")
    bare = {"cwd": tmp_path, "env": {"PYTHONPATH": str(tmp_path)}}
    run("export", "--to", "coef", "-m", "article", "-o", "coef.h", **bare)
    said = run("import", tmp_path / "coef.h", "-o", "m.npz", **bare).stdout
    assert "the outputs are sigmoids (--output-activation)" in said
    model = lstmcli.load_model(tmp_path / "m.npz")
    assert model.provenance["source"] == "coef.h"
    assert lstmcli.predict(SEVEN, model).scores == lstmcli.predict(SEVEN, "article").scores
    for command in ["import", FIXTURES / "keras3.onnx"], ["export", "--to", "onnx"]:
        assert "lstmcli[convert]" in run(*command, "-o", "other", code=1, **bare).stderr


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        (["import", FIXTURES / "keras3.weights.h5", "--unchecked"], "out"),
        (["export", "--to", "onnx", "-m", "article"], "out"),
        (["export", "--to", "c", "-m", "article"], "out/Makefile"),
    ],
)
def test_nothing_is_replaced_unasked(tmp_path, command, kept):
    path = tmp_path / kept
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(b"mine")
    assert "--force" in run(*command, "-o", "out", cwd=tmp_path, code=1).stderr
    assert (os.listdir(path.parent), path.read_bytes()) == ([path.name], b"mine")
    run(*command, "-o", "out", "--force", cwd=tmp_path)
    assert path.read_bytes() != b"mine"


@pytest.mark.parametrize(("target", "prefix"), [("c", "../x"), ("c", "2x"), ("onnx", "x")])
def test_a_bad_prefix_is_wrong_usage(tmp_path, target, prefix):
    run("export", "--to", target, "--prefix", prefix, "-o", "out", cwd=tmp_path, code=2)
    assert not os.listdir(tmp_path)


def test_files_that_are_no_models(tmp_path):
    (tmp_path / "empty").touch()
    (tmp_path / "pointer.h5").write_text("version https://git-lfs.github.com/spec/v1\n")
    assert "empty" in refusal(tmp_path / "empty")
    assert "git lfs pull" in refusal(tmp_path / "pointer.h5")
    assert "no such file" in refusal(tmp_path / "absent")
    assert "not a regular file" in refusal(tmp_path)
    assert "not a Keras" in refusal(SEVEN)
    assert "already" in refusal(ROOT / "weights" / "article.npz")


def test_only_a_model_of_rows_gets_the_digits_as_labels():
    assert import_model(FIXTURES / "keras3.weights.h5").labels == ()


def test_the_options_offer_every_activation():
    assert sorted(import_.ACTIVATIONS) == sorted(ACTIVATIONS)


@pytest.mark.parametrize(
    ("name", "start", "named"),
    [
        ("model.bin", b"\x1c\0\0\0TFL3", "TensorFlow Lite"),
        ("model.ort", b"\x14\0\0\0ORTM", "ONNX Runtime"),
        ("saved_model.pb", b"\x08\x01\x12\0", "SavedModel"),
        ("frozen.pb", b"\x0a\x02\x0a\0", "TensorFlow graph"),
        ("model.ckpt.index", b"\0\0\x06\x08", "TensorFlow checkpoint"),
        ("model.json", b'{"class_name": "Sequential"}', "without its weights"),
    ],
)
def test_other_formats_are_named(tmp_path, name, start, named):
    (tmp_path / name).write_bytes(start)
    assert named in refusal(tmp_path / name)
    assert ("SavedModel" in refusal(tmp_path)) == (name == "saved_model.pb")
