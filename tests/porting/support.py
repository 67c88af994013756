"""What the porting tests share."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import lstmcli
from lstmcli.cli.main import cli
from lstmcli.network.layers import Bidirectional, LastStep
from lstmcli.network.layers.activation import Activation
from lstmcli.network.layers.conv1d import Conv1D
from lstmcli.network.layers.final_states import FinalStates
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.layers.global_pool import MaxOfSteps, MeanOfSteps
from lstmcli.network.layers.input_skip import InputSkip
from lstmcli.network.layers.pool1d import AveragePool1D, MaxPool1D
from lstmcli.network.layers.repeat import Repeat
from lstmcli.network.layers.reverse import Reverse
from lstmcli.network.layers.scale import Scale
from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.network.model import Input, Model
from lstmcli.network.modelfile import save_model
from lstmcli.porting.importers.importing import Choices, import_model
from tests.helpers import random_model
from tests.networks import RandomLayers

FIXTURES = Path(__file__).parent / "fixtures"
STRICT = "-std=c99 -Wall -Wextra -Wdouble-promotion -Werror -pedantic"
SANITIZED = f"{STRICT} -fsanitize=address,undefined -fno-sanitize-recover=all"
MODELS = {  # to export: between them they have every activation
    "default": lstmcli.load_model("default"),
    "article": lstmcli.load_model("article"),
    "deep": random_model(
        units=(5, 9, 2),
        dense=(7, 3, 10),
        activations=("hard_sigmoid_keras2", "relu", "linear"),
        last="hard_sigmoid_keras3",
        mean=-0.3,
        std=0.7,
    ),
    "bare": random_model(inputs=1, units=(1,), dense=(), activations=("hard_sigmoid_keras3",)),
}


def _combinations():
    """Sensor models of 3 features and 13 steps. Between them they have every kind of layer."""
    make = RandomLayers()
    lstm, gru, dense = make.lstm, make.gru, make.dense

    def conv(inputs, units, taps, *settings):
        return Conv1D(make.weights(taps, inputs, units), make.weights(units), *settings)

    def scale(width):
        return Scale(*(3 * make.weights(width) for _ in range(3)))

    def both(inputs, merge="concat"):
        return Bidirectional(lstm(inputs, 4), gru(inputs, 4), merge)

    def skip(*layers):
        return InputSkip(layers)

    hard, encoder = "hard_sigmoid_keras2", [RandomLayers(1).lstm(3, 4), LastStep()]
    layers = {
        "scaled": [scale(3), gru(3, 5), lstm(5, 4), LastStep(), dense(4, 2), scale(2)],
        "every-step": [dense(3, 4, "relu"), gru(4, 5, False, hard), scale(5), dense(5, 2, "tanh")],
        "mean": [lstm(3, 4), Activation("relu"), MeanOfSteps(), dense(4, 3, "log_softmax")],
        "max": [gru(3, 4), dense(4, 5), MaxOfSteps(), Activation("softmax")],
        "backward": [Reverse(), lstm(3, 4), gru(4, 2)],
        "final-states": [both(3, "mul"), both(4), both(8), FinalStates(4), dense(8, 2)],
        "late-states": [both(3), Activation("tanh"), FinalStates(4), dense(8, 2)],
        "late-product": [both(3), Activation("tanh"), FinalStates(4, "mul")],
        "averaged": [conv(3, 2, 4, 2, 1, "same", "softmax"), both(2), FinalStates(4, "ave")],
        "summed": [both(3, "sum"), AveragePool1D(3, 2, (1, 1), True), both(4, "ave"), LastStep()],
        "flatten": [gru(3, 2), AveragePool1D(3, 3, "same"), Flatten(5), dense(10, 3, "sigmoid")],
        "causal": [conv(3, 4, 3, 1, 2, (4, 0)), scale(4), MaxPool1D(3, 2, (1, 0)), lstm(4, 2)],
        "skip": [scale(3), InputSkip([lstm(3, 3), skip(gru(3, 3)), LastStep(), dense(3, 2)], 1)],
        "decoder": [*encoder, Repeat(5), gru(4, 4), skip(both(4), dense(8, 4)), MaxOfSteps()],
        "windows": [
            conv(3, 3, 2),
            SubWindows([conv(3, 4, 2, 1, 1, "same", "relu"), MaxPool1D(), Flatten(2)], 4),
            InputSkip([lstm(8, 4), MeanOfSteps(), dense(4, 2)], 5),
        ],
    }
    takes = Input.sequence(3, 13)
    return {name: Model(each, takes, mean=0.5, std=2.0) for name, each in layers.items()}


COMBINATIONS = _combinations()


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


in_qemu = needs("make", "arm-none-eabi-gcc", "qemu-system-arm")
MAKE_QEMU = f"make qemu ARM_CFLAGS='{STRICT} -O2' QEMU='timeout 100 qemu-system-arm'"


def shell(command, folder, succeeds=True):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def invoke(*arguments, code=0, model_in_environment=None):
    """What a command prints, or its error. It runs in this process, which is quicker."""
    environment = {"LSTMCLI_MODEL": model_in_environment, "COLUMNS": "100"}
    done = CliRunner().invoke(cli, list(map(str, arguments)), env=environment)
    assert isinstance(done.exception, SystemExit | lstmcli.Error | None), done.exception
    assert done.exit_code == code, (done.output, done.exception)
    return done.output + (str(done.exception) if code == 1 else "")


def saved(model, folder):
    save_model(model, folder / "model.npz")
    return folder / "model.npz"


def run_in_c(folder, batch, flags=STRICT):
    """What the `lstm_run` in `folder` gives for each sequence, as real values, and flat."""
    shell(f"gcc {flags} -I. -o run {FIXTURES / 'run_user.c'} lstm.c -lm", folder)
    (folder / "batch").write_bytes(np.float32(batch).tobytes())
    return np.array(shell("./run < batch", folder).split(), float).reshape(len(batch), -1)


def check_fixture(maker, name, path=None, **choices):
    """Import a fixture, and compare with what the framework that saved it computed."""
    recorded = json.loads((FIXTURES / f"{maker}.json").read_text(encoding="utf-8"))
    model = import_model(path or FIXTURES / name, Choices(**choices))
    batch = np.array(recorded["batch"]) * (255 if "rescaling" in name else 1)
    outputs = lstmcli.forward(model, batch)
    np.testing.assert_allclose(outputs, recorded["outputs"][name], atol=1e-5)
    return model


def refusal(path, **choices):
    with pytest.raises(lstmcli.Error) as caught:
        import_model(path, Choices(**choices))
    assert caught.value.path == str(path)
    return caught.value.reason


def assert_same_layers(model, other):
    for ours, theirs in zip(model.layers, other.layers, strict=True):
        np.testing.assert_equal(vars(ours), vars(theirs))
