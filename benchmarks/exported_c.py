"""The time that exported C takes for one image, over ONNX Runtime's on one thread."""

import ctypes
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

import lstmcli
from lstmcli.network.model import Model
from lstmcli.porting.exporters import onnx_export
from lstmcli.porting.exporters.c.export import Export

Run = Callable[[np.ndarray], np.ndarray]
ROUNDS, IMAGES = 21, 40


def in_c(model: Model, folder: Path) -> Run:
    for name, text in Export(model).library().items():
        (folder / name).write_text(text)
    build = "cc -O3 -march=native -shared -fPIC -o lstm.so lstm.c -lm"
    subprocess.run(build.split(), cwd=folder, check=True)
    read_image = ctypes.CDLL(str(folder / "lstm.so")).lstm_run
    work = ctypes.create_string_buffer(Export(model).footprint.state)
    y = np.empty((1, model.outputs), np.float32)

    def run(image: np.ndarray) -> np.ndarray:
        read_image(work, image.ctypes, y.ctypes)
        return y

    return run


def in_onnx_runtime(model: Model) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    session = onnxruntime.InferenceSession(onnx_export.write(model), options)
    return lambda image: session.run(None, {"input": image})[0]


def seconds(run: Run, images: np.ndarray) -> float:
    start = time.process_time()
    for image in images:
        run(image)
    return time.process_time() - start


def measure() -> dict[str, float]:
    """{label: C's CPU time / ONNX Runtime's}, the median of rounds that alternate the two."""
    images = np.random.default_rng(0).random((IMAGES, 1, 28, 28), np.float32)
    ratios = {}
    for name in ("default", "article"):
        model = lstmcli.load_model(name)
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = in_c(model, Path(folder)), in_onnx_runtime(model)
            np.testing.assert_allclose(ours(images[0]), theirs(images[0]), atol=1e-4)
            rounds = [seconds(ours, images) / seconds(theirs, images) for _ in range(ROUNDS)]
        ratios[f"Time of the exported C, against ONNX Runtime, for `{name}`"] = statistics.median(
            rounds
        )
    return ratios
