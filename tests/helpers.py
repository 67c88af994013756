"""What tests share: the command, the article's numbers, and small random models."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from lstmcli.network.layers import LSTM, Dense
from lstmcli.network.model import digit_labels, stack

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "samples"
FIXTURES = ROOT / "tests" / "fixtures"
SAMPLE_IMAGES = sorted(SAMPLES.glob("[0-9]-*"))
SEVEN = SAMPLES / "7-ruled.jpg"
ARTICLE = json.loads((FIXTURES / "article.json").read_text(encoding="utf-8"))

BIN = Path(sys.executable).parent
LSTMCLI = str(BIN / "lstmcli")
_SETTINGS = ("LSTMCLI_MODEL", "COLUMNS", "LINES", "NO_COLOR", "FORCE_COLOR", "PYTHONIOENCODING")
ENV = {name: value for name, value in os.environ.items() if name not in _SETTINGS}
ENV |= {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", "PYTHONUTF8": "1"}


def run(*arguments, code=0, stdin=b"", env=None, cwd=None, encoding="utf-8"):
    """Run the installed command, and check its exit code and that it left no traceback."""
    done = subprocess.run(
        [LSTMCLI, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        env=ENV | (env or {}),
        cwd=cwd,
        timeout=300,
    )
    done.stdout, done.stderr = done.stdout.decode(encoding), done.stderr.decode(encoding)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == code, done.stderr
    return done


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


def random_model(seed=0, inputs=28, units=(3,), dense=(10,), activations=(), last="linear", **rest):
    """`activations` go to every LSTM layer, `last` to the last Dense, and relu to the others."""
    rng = np.random.default_rng(seed)

    def weights(*shape):
        return rng.normal(0, 0.7 / np.sqrt(shape[0]), shape).astype(np.float32)

    lstms, denses = [], []
    for width in units:
        arrays = weights(inputs, 4 * width), weights(width, 4 * width), weights(1, 4 * width)[0]
        lstms.append(LSTM(*arrays, *activations))
        inputs = width
    for index, width in enumerate(dense, 1):
        activation = last if index == len(dense) else "relu"
        denses.append(Dense(weights(inputs, width), weights(1, width)[0], activation))
        inputs = width
    return stack(lstms, denses, digit_labels(inputs), **rest)


def to_rounding(value):
    """Equal to the same record from another group of pages, whose products round differently."""
    if isinstance(value, dict):
        return {key: to_rounding(each) for key, each in value.items()}
    if isinstance(value, list):
        return [to_rounding(each) for each in value]
    return pytest.approx(value, abs=1e-5) if isinstance(value, float) else value
