import dataclasses

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.evaluation import Tally
from lstmcli.inputs.datasets import load_dataset
from lstmcli.training.comparison import Comparison
from lstmcli.training.drawn import drawn_digits
from lstmcli.training.samples import Sample, counts_by_class, line_samples
from tests.drawing import sheet, write
from tests.helpers import random_model, run

torch = pytest.importorskip("torch", reason="training needs PyTorch, from lstmcli[train]")
ONE_THREAD = {"OMP_NUM_THREADS": "1"}


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    torch.set_num_threads(1)


def tuned(start, samples, epochs=None):
    from lstmcli.training.tuning import Tuner

    tuner = Tuner(start, samples, epochs, seed=0)
    list(tuner.steps())
    return tuner.best()


def as_samples(images, labels):
    pairs = enumerate(zip(images, labels, strict=True))
    return [Sample(None, place, str(label), (image,)) for place, (image, label) in pairs]


def test_a_few_images_with_wrong_labels_among_them_do_no_harm(tmp_path):
    rng = np.random.default_rng(0)
    images, labels = drawn_digits(1000, rng)
    ones = np.flatnonzero(labels == 1)[:25]  # one class alone, and a fifth labelled wrongly
    np.savez(tmp_path / "a.npz", images=images[ones], labels=[1, 1, 1, 1, 4] * 5)
    done = run("train", "a.npz", "--init", "default", "-o", "b.npz", cwd=tmp_path, env=ONE_THREAD)
    assert "by class: 0: 0, 1: 20, 2: 0, 3: 0, 4: 5," in done.stderr
    assert "On 5 held-out images" in done.stdout
    old, new = lstmcli.load_model(), lstmcli.load_model(tmp_path / "b.npz")
    assert (new.temperature, new.min_confidence) == (old.temperature, old.min_confidence)
    assert (old.takes_second_opinion, new.takes_second_opinion) == (True, False)
    others = labels != 1

    def sure_and_right(model):
        results = lstmcli.predict_many(images[others], model, raw=True)
        pairs = zip(results, labels[others], strict=True)
        return sum(result.status == "ok" and result.digit == label for result, label in pairs)

    assert sure_and_right(new) > 0.95 * sure_and_right(old)


def test_enough_images_set_the_calibration_afresh():
    start = random_model(temperature=7.0, min_confidence=0.6)
    rng = np.random.default_rng(0)
    samples = as_samples(rng.random((3000, 28, 28), np.float32), rng.integers(10, size=3000))
    few, enough = (tuned(start, part, epochs=1) for part in (samples[:-1], samples))
    assert (few.temperature, few.min_confidence) == (7, 0.6)
    assert enough.temperature != 7
    assert enough.min_confidence > 0.9


def test_only_labels_that_contradict_the_model_both_ways_rename_a_class():
    from lstmcli.training.digit_tuning import renamed_classes

    guesses = torch.tensor([3] * 10 + [8] * 10 + [7] * 30 + [4] * 9 + [9] * 9)
    labels = torch.tensor([8] * 10 + [3] * 10 + [1] * 30 + [9] * 9 + [4] * 9)
    assert renamed_classes(guesses, labels) == [3, 8]


def test_the_weights_go_part_of_the_way():
    from lstmcli.training.tuning import between

    old, new = random_model(0), random_model(1)
    expected = 0.6 * old.lstms[0].bias + 0.4 * new.lstms[0].bias
    np.testing.assert_allclose(between(old, new, 0.4).lstms[0].bias, expected, atol=1e-6)


def test_the_number_reader_is_the_same_function_in_pytorch_and_back():
    from lstmcli.training.module import Network

    model = lstmcli.load_model("numbers")
    lines = np.random.default_rng(0).random((2, 32, 40), np.float32)
    expected, network = lstmcli.forward(model, lines[..., None]), Network(model)
    scores = network(torch.tensor(lines[..., None])).softmax(-1).detach()
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    np.testing.assert_array_equal(lstmcli.forward(network.to_model(), lines[..., None]), expected)
    with pytest.raises(lstmcli.Error, match="cannot train its bidirectional layer"):
        Network(dataclasses.replace(model, layers=summed(model.layers)))


def summed(layers):
    """With the two directions added, and so half as many inputs to the last layer."""
    *body, both, head = layers
    half = head.kernel[: len(head.kernel) // 2]
    return *body, dataclasses.replace(both, merge="sum"), dataclasses.replace(head, kernel=half)


def cell(text, size, width):
    page = sheet(size=(150, 70))
    for index, shape in enumerate(text):
        write(
            page, shape if shape.isalpha() else int(shape), 20 + 40 * index, 12, size, width=width
        )
    return page


def test_the_number_reader_learns_a_writers_own_sign_and_keeps_the_rest(tmp_path):
    rows = ["path,label", "empty.png,", "empty.png,5"]
    Image.new("L", (150, 70), 255).save(tmp_path / "empty.png")
    for index, text in enumerate(["2W", "W7", "W4", "0W", "W", "27"] * 2):
        cell(text, 34 + index, 2 + index % 2).save(tmp_path / f"{index}.png")
        rows.append(f"{index}.png,{text.replace('W', '3')}.")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    old, problems = lstmcli.load_model("numbers"), []
    samples = line_samples(
        load_dataset(str(tmp_path)), old, "auto", lambda _, e: problems.append(e)
    )
    assert [error.reason for error in problems if error] == ["no mark found (line 3)"]
    assert counts_by_class(samples) == "0: 2, 1: 0, 2: 4, 3: 10, 4: 2, 5: 0, 6: 0, 7: 4, 8: 0, 9: 0"
    new = tuned(old, samples * 40, epochs=3)
    assert lstmcli.read(cell("7W", 38, 3), old).text != "73"
    assert [lstmcli.read(cell(text, 38, 3), new).text for text in ("7W", "50")] == ["73", "50"]
    assert (new.temperature, new.min_confidence) == (old.temperature, old.min_confidence)


def test_a_number_readers_temperature_is_fitted_to_the_labels():
    from lstmcli.training.number_tuning import NumberTuning

    model, rng = lstmcli.load_model("numbers"), np.random.default_rng(0)
    line = lstmcli.read(cell("27", 40, 3)).image
    right, mixed = (
        NumberTuning(model, 4, rng).calibrated(model, as_samples([line] * 4, labels)).temperature
        for labels in (["27"] * 4, ["27", "27", "21", "29"])
    )
    assert right < 0.8
    assert mixed >= right


@pytest.mark.parametrize(
    ("new", "warnings"),
    [
        ((81, 60, 1, 40), []),
        ((80, 70, 1, 30), []),
        ((80, 60, 1, 40), ["no better than the old one on the 100 held-out images"]),
        ((79, 90, 0, 10), ["no better"]),
        ((85, 90, 5, 10), ["more wrong readings pass"]),
        ((85, 20, 0, 80), ["less than half as often"]),
    ],
)
def test_the_warnings(new, warnings):
    given = Comparison(Tally(100, 80, 60, 1, 40), Tally(100, *new)).warnings
    assert len(given) == len(warnings)
    assert all(part in whole for part, whole in zip(warnings, given, strict=True))


def test_what_cannot_be_tuned_is_refused_before_the_work(tmp_path):
    (tmp_path / "a.csv").write_text("path,label\na.png,12\n")
    arguments = "train", "a.csv", "-o", "a.npz", "--init"
    assert "use the model `numbers`" in run(*arguments, "default", cwd=tmp_path, code=1).stderr
    run(*arguments, "numbers", "--raw", cwd=tmp_path, code=2)
