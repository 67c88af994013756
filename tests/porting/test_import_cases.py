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
    "keras3-attention": ["branches", "Attention", "GlobalAveragePooling1D"],
    "keras3-repeat-vector": ["RepeatVector", "TimeDistributed", "every step"],
    "torch-encoder-decoder": ["latent", "a decoder", "torch.onnx.export"],
    "torch-linear-named-attention": ["attention", "torch.onnx.export"],
    "torch-loose-head": ["the tensor W", "torch.onnx.export"],
}
# These want a match, but have layers that no importer reads, so they must be refused too.
MISSING_LAYERS = {
    "keras2-bigru-sum": ["Bidirectional"],
    "keras2-causal-dilated-conv-gru": ["Conv1D", "GRU"],
    "keras2-conv-strided-maxpool-lstm": ["Conv1D", "MaxPooling1D"],
    "keras2-flatten": ["Flatten"],
    "keras2-gru-reset-before": ["GRU"],
    "keras2-gru-then-lstm": ["GRU"],
    "keras2-time-distributed": ["TimeDistributed", "every step"],
    "keras3-bilstm-stacked": ["'bidirectional'", "'bidirectional_1'"],
    "keras3-conv-same-batchnorm-avgpool-bilstm": ["Conv1D", "BatchNorm", "Pooling", "Bidirect"],
    "keras3-dense-before-lstm": ["before a recurrent layer"],
    "keras3-global-average": ["GlobalAveragePooling1D"],
    "keras3-go-backwards": ["go_backwards"],
    "keras3-gru-reset-after": ["GRU"],
    "keras3-normalization": ["Normalization"],
    "onnx-bilstm-last-step": ["bidirectional"],
    "onnx-conv-batchnorm-maxpool-lstm": ["Conv", "BatchNormalization", "MaxPool"],
    "onnx-every-step": ["last step"],
    "onnx-gru": ["GRU"],
    "onnx-log-softmax": ["LogSoftmax"],
    "torch-gru-two-layers": ["GRU"],
    "torch-linear-lstm-linear": ["a Linear before an LSTM (project)"],
}


@pytest.mark.parametrize("name", CASES)
def test_case(tmp_path, name):
    folder, output = FIXTURES / "cases" / name, tmp_path / "model.npz"
    case = json.loads((folder / "case.json").read_text(encoding="utf-8"))
    arguments = [str(folder / case["file"]), "-o", str(output), *case["options"]]
    done = CliRunner().invoke(command, arguments)
    if case["want"] == "match" and name not in MISSING_LAYERS:
        assert done.exit_code == 0, done.exception
        outputs = lstmcli.forward(lstmcli.load_model(output), np.load(folder / "input.npy"))
        np.testing.assert_allclose(outputs, np.load(folder / "expected.npy"), 0, 1e-4, strict=True)
    else:
        assert isinstance(done.exception, lstmcli.Error), done.output
        named = (OBSTACLES | MISSING_LAYERS)[name]
        assert all(words in done.exception.reason for words in named), done.exception
        assert not output.exists()
