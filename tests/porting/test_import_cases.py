"""Small models that the frameworks themselves saved and ran, each held to its case.json."""

import json

import numpy as np
import onnxruntime
import pytest
from click.testing import CliRunner

import lstmcli
from lstmcli.cli.import_ import command
from tests.porting.support import FIXTURES, invoke, needs, run_in_c

CASES = sorted(folder.name for folder in (FIXTURES / "cases").iterdir())
# What a refusal must name.
OBSTACLES = {
    "fault-custom-dense": ["custom code", "ONNX"],
    "fault-own-relu": ["custom activation relu", "ONNX"],
    "fault-tflite": ["TensorFlow Lite"],
    "keras2-embedding": ["Embedding"],
    "keras2-layernorm": ["LayerNormalization"],
    "keras3-attention": ["branches", "Attention", "in place of attention"],
    "torch-encoder-decoder": ["a decoder", "torch.onnx.export"],
    "torch-linear-named-attention": ["attention", "torch.onnx.export"],
    "torch-loose-head": ["the tensor W", "torch.onnx.export"],
}


@pytest.mark.parametrize("name", CASES)
def test_case(tmp_path, name):
    folder, output = FIXTURES / "cases" / name, tmp_path / "model.npz"
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    arguments = [str(folder / case["file"]), "-o", str(output), "--unchecked", *case["options"]]
    done = CliRunner().invoke(command, arguments)
    if case["want"] == "match" or name not in OBSTACLES:
        assert done.exit_code == 0, done.exception
        outputs = lstmcli.forward(lstmcli.load_model(output), np.load(folder / "input.npy"))
        np.testing.assert_allclose(outputs, np.load(folder / "expected.npy"), 0, 1e-4, strict=True)
    else:
        assert isinstance(done.exception, lstmcli.Error), done.output
        named = OBSTACLES[name]
        assert all(words in done.exception.reason for words in named), done.exception
        assert not output.exists()


@needs("gcc")
@pytest.mark.parametrize("name", [name for name in CASES if name not in OBSTACLES])
def test_its_exports_give_the_frameworks_outputs(tmp_path, name):
    folder, model = FIXTURES / "cases" / name, tmp_path / "model.npz"
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    batch, expected = np.load(folder / "input.npy"), np.load(folder / "expected.npy")
    check = "--check", folder / "input.npy", folder / "expected.npy"
    invoke("import", folder / case["file"], "-o", model, *case["options"], *check)

    invoke("export", "--to", "c", "-m", model, "--steps", batch.shape[1], "-o", tmp_path)
    np.testing.assert_allclose(run_in_c(tmp_path, batch), expected.reshape(len(batch), -1), 0, 1e-4)
    invoke("export", "--to", "onnx", "-m", model, "-o", tmp_path / "model.onnx")
    [outputs] = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, {"input": batch})
    np.testing.assert_allclose(outputs, expected, 0, 1e-4, strict=True)
