import functools
import signal
import subprocess
import time

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.network.modelfile import save_model
from lstmcli.training.synthetic import letterforms, pen_paths
from tests.drawing import sheet, write
from tests.helpers import ENV, LSTMCLI, random_model, run

torch = pytest.importorskip("torch", reason="training needs PyTorch, from lstmcli[train]")
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


def drawn(labels, seed):
    rng = np.random.default_rng(seed)
    return np.stack(
        [
            pen_paths.fitted(pen_paths.write(rng.choice(letterforms.DIGIT_PATHS[d]), rng), rng)
            for d in labels
        ]
    )


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    path, labels = tmp_path_factory.mktemp("data") / "digits.npz", np.arange(200) % 10
    np.savez(path, images=drawn(labels, 0), labels=labels)
    return path


def train(*arguments, output, **how):
    done = run("train", *arguments, "-o", output, env=ONE_THREAD, **how)
    return done, lstmcli.load_model(output)


def test_the_articles_recipe_is_recorded_and_repeatable(data, tmp_path):
    done, model = train(data, "--recipe", "article", "--seed", 3, output=tmp_path / "a.npz")
    assert "validation loss" in done.stderr
    assert [layer.kernel.shape for layer in (*model.lstms, *model.denses)] == [(28, 8), (2, 10)]
    assert (model.output_activation, model.mean, model.std) == ("sigmoid", 0, 1)
    assert (model.provenance["recipe"], model.provenance["seed"]) == ("article", 3)
    assert model.provenance["steps"]["done"] == 160 / 20
    assert model.provenance["data"][0]["name"] == "digits.npz"
    train(data, "--recipe", "article", "--seed", 3, output=tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()


def test_the_default_recipe_learns_and_agrees_with_pytorchs_lstm(data, tmp_path):
    _, model = train(data, "--units", 32, "--epochs", 80, output=tmp_path / "a.npz")
    labels = np.arange(100) % 10
    images = drawn(labels, 1)
    outputs = lstmcli.forward(model, images)
    assert (outputs[:, :10].argmax(axis=1) == labels).mean() > 0.6
    assert model.temperature is not None

    lstm = torch.nn.LSTM(28, 32, 2, batch_first=True).requires_grad_(False)
    for layer, parameters in zip(model.lstms, lstm.all_weights, strict=True):
        arrays = layer.kernel.T, layer.recurrent_kernel.T, layer.bias, 0 * layer.bias
        for parameter, array in zip(parameters, arrays, strict=True):
            parameter.copy_(torch.tensor(array))
    h = lstm(torch.tensor((images - model.mean) / model.std))[0][:, -1]
    logits = h @ torch.tensor(model.denses[0].kernel) + torch.tensor(model.denses[0].bias)
    np.testing.assert_allclose(outputs, logits.softmax(1), atol=1e-4, rtol=0)


@pytest.mark.parametrize("dense", [(), (5, 10)])
def test_any_model_is_the_same_function_in_pytorch(dense):
    from lstmcli.training.module import Network

    activations = "hard_sigmoid_keras2", "relu", "tanh"
    model = random_model(units=(4, 10), dense=dense, activations=activations, mean=0.2, std=0.5)
    images = np.random.default_rng(0).random((3, 28, 28), np.float32)
    logits = Network(model)(torch.tensor(images)).detach()
    np.testing.assert_allclose(logits, lstmcli.forward(model, images), atol=1e-5)


def test_fine_tuning_teaches_a_swap(tmp_path):
    labels = np.array([3, 8, 1, 7] * 60)
    swapped = np.array([8, 3, 1, 7] * 60)
    np.savez(tmp_path / "swap.npz", images=drawn(labels, 0), labels=swapped)
    _, model = train(tmp_path / "swap.npz", "--init", "default", output=tmp_path / "a.npz")
    guesses = lstmcli.forward(model, drawn(labels, 1)).argmax(axis=1)
    assert (guesses == swapped).mean() > 0.93
    assert model.provenance["init"]["name"] == "default"


def test_folders_go_through_the_locator(tmp_path):
    from lstmcli.inputs.datasets import load_dataset
    from lstmcli.training.samples import digit_examples, digit_samples

    for name, image in {"2/a.png": sheet(2), "7/a.png": sheet(7), "7/blank.png": sheet()}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        image.save(tmp_path / name)
    dataset, problems = load_dataset(str(tmp_path)), []
    examples = digit_examples(
        digit_samples(dataset, False, "auto", lambda _, e: problems.append(e))
    )
    assert examples.labels.tolist() == [2, 7]
    expected = lstmcli.predict(Image.open(tmp_path / "2/a.png")).image
    np.testing.assert_array_equal(examples.images[0], expected)
    assert str(problems[-1]).endswith("blank.png: no mark found")


def test_a_labels_file_is_trained_on_and_its_classes_are_counted(tmp_path):
    write(sheet(2, size=(400, 200)), 7, left=250).save(tmp_path / "a.png")
    rows = ["a.png,2,0 0 200 200", "a.png,7,200 0 400 200", "a.png,7,210 0 400 200"]
    (tmp_path / "labels.csv").write_text("\n".join(["path,label,box", *rows]))
    done, model = train(tmp_path / "labels.csv", "--recipe", "article", output=tmp_path / "a.npz")
    assert "0: 0, 1: 0, 2: 1, 3: 0, 4: 0, 5: 0, 6: 0, 7: 2, 8: 0, 9: 0\n" in done.stderr
    assert model.provenance["data"][0]["images"] == 3


def endless_training(data, output):
    command = [LSTMCLI, "train", data, "--units", "8", "--epochs", "99999", "-o", output]
    # A shell's background job ignores Ctrl-C, and its children would never end.
    heed_ctrl_c = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    env = ENV | ONE_THREAD
    return subprocess.Popen(command, stderr=subprocess.PIPE, env=env, preexec_fn=heed_ctrl_c)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_signals_however_many_keep_the_best_weights(data, tmp_path, number):
    with endless_training(data, tmp_path / "a") as process:
        assert any(b"epoch 1/" in line for line in process.stderr)
        while process.poll() is None:
            process.send_signal(number)
            time.sleep(0.005)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode == -number
    steps = lstmcli.load_model(tmp_path / "a").provenance["steps"]
    assert 0 < steps["kept"] <= steps["done"] < steps["planned"]
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_ctrl_c_keeps_the_best_weights_and_another_runs_output_too(data, tmp_path):
    with endless_training(data, tmp_path / "a.npz") as process:
        assert any(b"epoch 1/" in line for line in process.stderr)
        (tmp_path / "a.npz").write_bytes(b"another run's")
        process.send_signal(signal.SIGINT)
        assert b"ours is in" in process.communicate(timeout=60)[1]
    assert (tmp_path / "a.npz").read_bytes() == b"another run's"
    assert lstmcli.load_model(tmp_path / "a-2.npz").provenance["steps"]["done"] > 0


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("listed/labels.csv", "listed/0.png"),
        ("listed", "listed/labels.csv"),
        ("listed", "link.png"),
        ("folders", "folders/0/a.png"),
        ("idx", "idx/train-labels-idx1-ubyte"),
        ("idx/train-images-idx3-ubyte", "idx/train-labels-idx1-ubyte"),
    ],
)
def test_not_even_force_replaces_what_it_learns_from(tmp_path, source, output):
    for folder in "listed", "folders/0", "idx":
        (tmp_path / folder).mkdir(parents=True)
    for image in "listed/0.png", "folders/0/a.png":
        sheet(0).save(tmp_path / image)
    (tmp_path / "link.png").symlink_to("listed/0.png")
    (tmp_path / "listed/labels.csv").write_text("path,label\n0.png,0\n")
    images = np.array([0x803, 1, 28, 28], ">u4").tobytes() + bytes(784)
    (tmp_path / "idx/train-images-idx3-ubyte").write_bytes(images)
    (tmp_path / "idx/train-labels-idx1-ubyte").write_bytes(b"\0\0\x08\x01\0\0\0\x01\0")
    before = (tmp_path / output).read_bytes()
    done = run("train", source, "-o", output, "--force", cwd=tmp_path, code=1)
    assert "is the input too" in done.stderr
    assert (tmp_path / output).read_bytes() == before


def test_it_refuses_before_it_starts(data, tmp_path):
    save_model(random_model(dense=(3,)), taken := tmp_path / "taken.npz")
    assert "--force" in run("train", data, "-o", taken, code=1).stderr
    assert "folder does not exist" in run("train", data, "-o", tmp_path / "a/b", code=1).stderr
    run("train", data, "-o", tmp_path / "a", "--init", "default", "--units", 3, code=2)
    assert (
        "not the digits" in run("train", data, "-o", tmp_path / "a", "--init", taken, code=1).stderr
    )
    (tmp_path / "torch.py").write_text("raise ImportError")
    done = run("train", data, "-o", tmp_path / "a", env={"PYTHONPATH": str(tmp_path)}, code=1)
    assert "lstmcli[train]" in done.stderr
    assert '-m pip install "torch>=' in done.stderr
