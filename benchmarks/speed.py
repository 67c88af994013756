"""The tables in docs/speed.md: `python benchmarks/speed.py DATA [SECTION...]`. Linux only.

Every figure is the median ratio over rounds that run the two sides one after the other."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import exported_c
import numpy as np
import onnxruntime
from data_sets import labelled, unpacked
from PIL import Image
from threadpoolctl import threadpool_limits
from whole_numbers import is_right

import lstmcli
from lstmcli.inputs.datasets import load_dataset
from lstmcli.network.model import Model
from lstmcli.porting.exporters import onnx_export

LSTMCLI = str(Path(sys.executable).with_name("lstmcli"))
IMPORTS = "import numpy, PIL.Image, click, rich.console, rich.table"
Figures = Iterator[tuple[str, str]]
Job = Callable[[], object]


def seconds(job: Job) -> float:
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def ratio(first: Job, second: Job, rounds: int) -> str:
    """The first's time over the second's."""
    times = [(seconds(first), seconds(second)) for _ in range(rounds)]
    a, b = (statistics.median(side) for side in zip(*times, strict=True))
    return f"{statistics.median(a / b for a, b in times):.2f}× ({a:.3f} s, {b:.3f} s)"


def command(*arguments: object) -> Job:
    return partial(subprocess.run, list(map(str, arguments)), stdout=subprocess.DEVNULL, check=True)


@contextmanager
def one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def in_pytorch(model: Model, images: np.ndarray, threads: int) -> Callable[[int], np.ndarray]:
    import torch

    torch.set_num_threads(threads)
    torch.set_grad_enabled(False)
    lstm = torch.nn.LSTM(28, model.lstms[0].units, len(model.lstms), batch_first=True)
    for layer, parameters in zip(model.lstms, lstm.all_weights, strict=True):
        arrays = layer.kernel.T, layer.recurrent_kernel.T, layer.bias, 0 * layer.bias
        for parameter, array in zip(parameters, arrays, strict=True):
            parameter.copy_(torch.tensor(array))
    kernel, bias = torch.tensor(model.denses[0].kernel), torch.tensor(model.denses[0].bias)

    def run(batch: int) -> np.ndarray:
        parts = torch.from_numpy(model.scale(images)).split(batch)
        return (
            torch.cat([lstm(part)[0][:, -1] @ kernel + bias for part in parts]).softmax(1).numpy()
        )

    return run


def in_onnx_runtime(model: Model, images: np.ndarray, threads: int) -> Callable[[int], np.ndarray]:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(onnx_export.write(model), options)

    def run(batch: int) -> np.ndarray:
        parts = np.split(images, range(batch, len(images), batch))
        return np.concatenate([session.run(None, {"input": part})[0] for part in parts])

    return run


def forward(data: Path) -> Figures:
    model = lstmcli.load_model("default")
    images = load_dataset(str(data / "mnist/t10k-images-idx3-ubyte.gz")).squares / np.float32(255)
    for threads in 1, 2:
        ours = partial(lstmcli.forward, model, images, threads)
        for name, prepare in ("PyTorch", in_pytorch), ("ONNX Runtime", in_onnx_runtime):
            trial = prepare(model, images[:2048], threads)
            np.testing.assert_allclose(trial(256), lstmcli.forward(model, images[:2048]), atol=1e-4)
            best = min((16, 32, 64, 128, 256, 1024), key=lambda size: seconds(partial(trial, size)))
            with threadpool_limits(1, user_api="blas"):
                figure = ratio(partial(prepare(model, images, threads), best), ours, 9)
            yield f"`forward` against {name} (batches of {best}), threads: {threads}", figure


def peer(data: Path) -> Figures:
    from ppocr import Recogniser

    recogniser = Recogniser()

    def race(name: str, theirs: Callable[[Path], str], labels: dict[Path, str], folder: Path):
        answers: dict[Path, str] = {}
        with one_core():
            figure = ratio(
                lambda: answers.update({path: theirs(path) for path in labels}),
                command(LSTMCLI, name, folder, "-f", "tsv", "-j", 1),
                3,
            )
        right = np.mean([is_right(answers[path], label) for path, label in labels.items()])
        return f"`{name}` on {folder.name}, against PP-OCR (which is {right:.1%} right)", figure

    for name in "photos", "scans":
        labels = {path: path.parent.name for path in labelled(data, name)[0]}
        yield race("predict", recogniser.read_digit, labels, data / "dev" / name)
    with unpacked(data, "logbook") as rows:
        yield race("read", recogniser.read_number, dict(rows), rows[0][0].parent)


def jobs(data: Path) -> Figures:
    predict = LSTMCLI, "predict", data / "dev/photos", "-f", "tsv", "--jobs"
    alone = one_core()(command(*predict, 1))
    yield "`predict` on two cores, against one", ratio(alone, command(*predict, 2), 31)


def start(data: Path) -> Figures:
    sample = Path(__file__).parent.parent / "samples" / "7-ruled.jpg"
    ours, bare = command(LSTMCLI, "predict", sample), command(sys.executable, "-c", IMPORTS)
    yield "Time to read one image, against importing the libraries alone", ratio(ours, bare, 41)
    ours, bare = command(LSTMCLI, "--help"), command(sys.executable, "-c", "import click")
    yield "Time for `--help`, against `import click`", ratio(ours, bare, 41)


def peak_and_time(path: Path) -> tuple[float, float]:
    """MiB of the largest process, and seconds. GNU time, since a child of ours would count our
    own memory as its peak."""
    timed = ["time", "-f", "%M %e", LSTMCLI, "predict", path, "-f", "tsv"]
    done = subprocess.run(timed, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    kibibytes, elapsed = map(float, done.stderr.split())
    return kibibytes / 1024, elapsed


def scale(data: Path) -> Figures:
    scans, figures = sorted(data.glob("dev/scans/*/*")), []
    for count in 10_000, 100_000:
        with tempfile.TemporaryDirectory() as folder:
            for index in range(count):
                shutil.copyfile(scans[index % len(scans)], Path(folder, f"scan-{index}.png"))
            figures.append(peak_and_time(Path(folder)))
    for what, unit, few, many in zip(("Peak memory", "Time"), ("MiB", "s"), *figures, strict=True):
        yield (
            f"{what} for 100,000 scans, against 10,000",
            f"{many / few:.2f}× ({many:.0f} {unit}, {few:.0f} {unit})",
        )


def memory(data: Path) -> Figures:
    """With a digit so small that the closer look decodes the photo again."""
    page = Image.new("RGB", (4000, 3000), (250, 250, 248))
    page.paste(
        Image.open(Path(__file__).parent.parent / "samples/0-marker.png").reduce(3), (900, 700)
    )
    with tempfile.TemporaryDirectory() as folder:
        page.save(path := Path(folder, "page.jpg"))
        yield "Peak memory on a 12-megapixel JPEG", f"{peak_and_time(path)[0]:.0f} MiB"


def c(data: Path) -> Figures:
    for label, figure in exported_c.measure().items():
        yield label, f"{figure:.2f}×"


SECTIONS = {job.__name__: job for job in (start, memory, c, jobs, peer, forward, scale)}

if __name__ == "__main__":
    for section in sys.argv[2:] or SECTIONS:
        for label, figure in SECTIONS[section](Path(sys.argv[1])):
            print(f"| {label} | {figure} |", flush=True)
