"""What the porting tests share."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import lstmcli
from lstmcli.porting.importers.importing import Choices, import_model
from tests.helpers import random_model

FIXTURES = Path(__file__).parent / "fixtures"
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


def needs(*programs):
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


def check_fixture(maker, name, path=None, **choices):
    """Import a fixture, and compare with what the framework that saved it computed."""
    recorded = json.loads((FIXTURES / f"{maker}.json").read_text(encoding="utf-8"))
    model = import_model(path or FIXTURES / name, Choices(**choices))
    outputs = lstmcli.forward(model, recorded["batch"])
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
