"""Small models that the frameworks themselves saved and ran, each held to its case.json."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

import lstmcli
from lstmcli.cli.import_ import command
from tests.porting.support import FIXTURES

CASES = sorted(folder.name for folder in (FIXTURES / "cases").iterdir())
# What a refusal must name.
OBSTACLES = {
    "fault-custom-dense": ["custom code", "ONNX"],
    "fault-own-relu": ["custom activation relu", "ONNX"],
    "fault-tflite": ["TensorFlow Lite"],
    "keras2-embedding": ["Embedding"],
    "keras2-layernorm": ["LayerNormalization"],
    "keras3-attention": ["branches", "Attention", "in place of attention"],
    "keras3-repeat-vector": ["RepeatVector"],
    "torch-encoder-decoder": ["a decoder", "torch.onnx.export"],
    "torch-linear-named-attention": ["attention", "torch.onnx.export"],
    "torch-loose-head": ["the tensor W", "torch.onnx.export"],
}


@pytest.mark.parametrize("name", CASES)
def test_case(tmp_path, name):
    folder, output = FIXTURES / "cases" / name, tmp_path / "model.npz"
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    arguments = [str(folder / case["file"]), "-o", str(output), *case["options"]]
    done = CliRunner().invoke(command, arguments)
    if case["want"] == "match":
        assert done.exit_code == 0, done.exception
        outputs = lstmcli.forward(lstmcli.load_model(output), np.load(folder / "input.npy"))
        np.testing.assert_allclose(outputs, np.load(folder / "expected.npy"), 0, 1e-4, strict=True)
    else:
        assert isinstance(done.exception, lstmcli.Error), done.output
        named = OBSTACLES[name]
        assert all(words in done.exception.reason for words in named), done.exception
        assert not output.exists()
