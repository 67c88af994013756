"""The what-ifs and --why, against arithmetic by hand."""

import math
import re

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.network.layers import LSTM, Bidirectional, Dense
from lstmcli.network.layers.flatten import Flatten
from lstmcli.network.model import DIGITS, Input, Model
from lstmcli.tracing.occlusion import weigh_pixels
from lstmcli_samples import make_toy
from tests.helpers import SAMPLES, SEVEN
from tests.networks import RandomLayers
from tests.trace.support import TOY, columns, decimals, flat, saved, sigmoid, trace

MEMORY = SAMPLES / "memory.csv", "--model", SAMPLES / "memory.npz"
STEPS = np.random.default_rng(4).normal(size=(5, 3)).astype(np.float32)


def toy_by_hand(erased=(), zeroed=(), **held):
    h, c, rows = np.zeros(2), np.zeros(2), []
    for step, x in enumerate(np.loadtxt(TOY[0], delimiter=",", skiprows=1), 1):
        x = x * (step not in erased)
        z = (x @ make_toy.KERNEL + h @ make_toy.RECURRENT_KERNEL + make_toy.BIAS).reshape(4, 2)
        gates = {"i": sigmoid(z[0]), "f": sigmoid(z[1]), "g": np.tanh(z[2]), "o": sigmoid(z[3])}
        i, f, g, o = (np.full(2, held.get(name, value)) for name, value in gates.items())
        c = f * c + i * g
        h = o * np.tanh(c)
        h[list(zeroed)] = 0
        rows.append([i, f, g, o, c, h])
    return np.array(rows)  # (steps, names, units)


@pytest.mark.parametrize(
    ("options", "change"),
    [
        ("--erase-rows 1-2,4", {"erased": (1, 2, 4)}),
        ("--set f=1", {"f": 1}),
        ("--set f=0 --set o=0.3 --set g=-0.5", {"f": 0, "o": 0.3, "g": -0.5}),
        ("--zero-unit 0", {"zeroed": (0,)}),
        ("--zero-unit 1 --set i=1 --erase-rows 3", {"zeroed": (1,), "i": 1, "erased": (3,)}),
    ],
)
def test_a_change_gives_what_the_equations_give(options, change):
    cells, expected = columns(*TOY, *options.split()), toy_by_hand(**change)
    for index, name in enumerate("ifgoch"):
        np.testing.assert_allclose(cells[name], expected[:, index].ravel(), atol=1e-6)
    plain, changed = (sigmoid(run[-1, 5] @ [2, 1] - 1) for run in (toy_by_hand(), expected))
    *_, outputs, moved = trace(*TOY, *options.split()).splitlines()
    np.testing.assert_allclose(decimals(outputs), [plain, changed, changed - plain], atol=1e-4)
    most = np.abs(expected - toy_by_hand())[-1, 5].max()
    assert decimals(moved) == [pytest.approx(most, abs=1e-4)]


def test_a_gate_at_either_end_is_exactly_there():
    cells = columns(*TOY, "--set", "f=1", "--set", "i=0", "--set", "g=-1")
    assert [set(cells[name]) for name in "figc"] == [{1}, {0}, {-1}, {0}]


def test_the_memory_toy_without_its_gates_is_a_plain_unit_that_forgets():
    h, plain_unit = 0, []
    for value in np.loadtxt(MEMORY[0], delimiter=",", skiprows=1)[:, 0]:
        plain_unit.append(h := math.tanh(value + 0.9 * h))
    lines = re.findall(r"^   \d .*", trace(*MEMORY, "--set", "i=1", "--set", "f=0"), re.M)
    gated, ungated = np.array([decimals(line) for line in lines])[:, [4, 9]].T
    np.testing.assert_allclose(ungated, plain_unit, atol=1e-3)
    np.testing.assert_allclose(gated, math.tanh(0.8), atol=0.006)


def test_a_change_stays_in_its_direction_of_a_bidirectional_gru(tmp_path):
    make = RandomLayers()
    model = Model([Bidirectional(make.gru(3, 2), make.gru(3, 2))], Input.sequence(3))
    arguments = saved(tmp_path, model, STEPS)
    plain, changed = columns(*arguments), columns(*arguments, "--set", "z=0.5", "--set", "n=0.8")
    is_forward = plain["layer"] == 0
    assert np.array_equal(changed["h"][is_forward], plain["h"][is_forward])
    halving_the_gap = np.repeat([0.775, 0.75, 0.7, 0.6, 0.4], 2)
    np.testing.assert_allclose(changed["h"][~is_forward], halving_the_gap, atol=1e-6)


def test_the_arithmetic_is_the_changed_runs():
    text = trace(*TOY, "--set", "f=1", "--zero-unit", 0, "--unit", 0, "--step", 2)
    assert "f = sigmoid(20.00000) = 1.00000" in text
    assert re.search(r"^h\[0\] +0\.00000", text, re.M)
    assert "its h then becomes 0" in text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--set c=1", "gates are i, f, g, o"),
        ("--set if=1", "gates are i, f, g, o"),
        ("--set f=nan", "not GATE=NUMBER"),
        ("--set f=2", "sigmoid, which never gives 2"),
        ("--erase-rows 0-2", "count from 1"),
        ("--erase-rows 3-2", "count from 1"),
        ("--erase-rows 2-999999999", "rows go from 1 to 4"),
        ("--zero-unit 2", "units go from 0 to 1"),
        ("--why --unit 0", "leave out"),
        ("--why --format csv", "no csv format"),
    ],
)
def test_a_question_that_makes_no_sense_is_wrong_usage(options, message):
    assert message in flat(trace(*TOY, *options.split(), code=2))


def two_pixel_model():
    """The sum for 3 is 8 times the pixel at (4, 6), and for 5 it is 4 times that at (20, 22)."""
    kernel = np.zeros((28, 8))
    kernel[6, 4] = kernel[22, 5] = 1
    bias = [1, 1, 0, 0, 0, 0, 1, 1]  # h = g
    passing = LSTM(kernel, np.zeros((2, 8)), bias, "linear", "linear", "linear")
    weights = np.zeros((28, 2, 10))
    weights[4, 0, 3], weights[20, 1, 5] = 8, 4
    layers = passing, Flatten(28), Dense(weights.reshape(56, 10), np.zeros(10), "softmax")
    return Model(layers, Input.digit(), "classes", labels=DIGITS)


def three_blots():
    image = np.zeros((28, 28), np.float32)
    image[4, 6:8] = image[20, 22] = image[12, 14] = 1
    return image


def test_why_gives_each_pixel_the_lead_that_its_patches_lose():
    evidence = weigh_pixels(two_pixel_model(), three_blots())
    assert (evidence.answer, evidence.rival, evidence.lead) == (3, 5, pytest.approx(4))
    expected = np.zeros((28, 28))
    expected[4, 6], expected[20, 22] = 8, -4
    expected[4, 7] = 8 * 12 / 16  # 12 of its 16 patches cover its neighbour too
    np.testing.assert_allclose(evidence.effects, expected, atol=1e-4)


def test_why_maps_them_and_says_how(tmp_path):
    arguments = saved(tmp_path, two_pixel_model(), three_blots())
    text = trace(*arguments, "--why", "--plot", tmp_path / "why.png")
    assert re.search("speaks for 3 .* speaks for 5", text)
    answer, rival = zip(*(line.split("│")[1::2] for line in re.findall("│.*", text)), strict=True)
    assert [answer[2][6:8], answer[6][14], answer[10][22]] == ["█▓", "·", "·"]
    assert [rival[2][6:8], rival[6][14], rival[10][22]] == ["··", "·", "▒"]
    assert "A 4 x 4 patch of blank paper covered the ink in 52 places" in flat(text)
    picture = np.asarray(Image.open(tmp_path / "why.png")).astype(int)
    orange, blue = picture[200 + 85, 694 + 123], picture[200 + 389, 1292 + 427]
    assert orange[0] - orange[2] > 50 < blue[2] - blue[0]


def test_why_fits_a_small_terminal_and_needs_a_digit(monkeypatch):
    monkeypatch.chdir(SAMPLES)
    lines = trace(SEVEN.name, "--why").splitlines()
    assert lines[1].startswith("The answer is 7 at")
    assert max(map(len, lines)) <= 80
    with pytest.raises(lstmcli.Error, match="--why needs one digit"):
        trace(*TOY, "--why")
