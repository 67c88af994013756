"""What people see: the table, the Dense step, the arithmetic and the plot."""

import io
import math
import re

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.render.glyphs import TO_ASCII
from lstmcli.render.tracing.pages import every_step, one_step
from lstmcli.render.tracing.plot import plot, plotted_steps
from lstmcli.render.tracing.table import shown_steps
from lstmcli.tracing.recording import trace_layer
from tests.helpers import ARTICLE, random_model
from tests.trace.support import decimals

CASE = ARTICLE["cases"][0]
PIXELS = np.array(CASE["pixels"], np.float32).reshape(28, 28) / 255
ARTICLE_MODEL = lstmcli.load_model("article")


def traced(model, sequence, layer=0):
    return trace_layer(model, sequence, layer, shown_steps(model, len(sequence)))


def view(model, sequence, width=80, unit=None):
    return every_step(traced(model, sequence), "in", unit, width).plain


def noise(steps, features):
    return np.random.default_rng(0).normal(size=(steps, features)).astype(np.float32)


def step_lines(text):
    return re.findall(r"^ +\d+ *│.*", text, re.MULTILINE)


@pytest.mark.parametrize(("width", "tables"), [(80, 2), (140, 1)])
def test_a_small_model_shows_the_articles_numbers(width, tables):
    lines = step_lines(view(ARTICLE_MODEL, PIXELS, width))
    assert len(lines) == 28 * tables
    cells = np.hstack(np.split(np.array([decimals(line)[:-1] for line in lines]), tables))
    np.testing.assert_allclose(cells[:, [4, 10]], CASE["c"], atol=0.0051)
    np.testing.assert_allclose(cells[:, [5, 11]], CASE["h"], atol=0.0051)


def test_each_line_draws_its_row_and_labels_its_guess():
    text = view(ARTICLE_MODEL, PIXELS, unit=0)
    lines = step_lines(text)
    ink = [[cell != " " for cell in line.split("│")[1]] for line in lines]
    assert np.array_equal(ink, PIXELS > 1 / 8)
    weights = ARTICLE["coefficients"]
    sums = np.array(CASE["h"]) @ weights["dense_weights"] + weights["dense_bias"]
    assert [int(line.split()[-2]) for line in lines] == sums.argmax(axis=1).tolist()
    assert "not the model's belief" in " ".join(text.split())


def test_the_dense_step_adds_up_to_the_articles_outputs():
    rows = view(ARTICLE_MODEL, PIXELS).splitlines()[-10:]
    products, bias, sums, outputs = np.array([decimals(row) for row in rows]).T
    np.testing.assert_allclose(products + bias, sums, atol=2e-4)
    np.testing.assert_allclose(bias, ARTICLE["coefficients"]["dense_bias"], atol=1e-4)
    np.testing.assert_allclose(outputs, CASE["outputs"], atol=1e-4)


def test_calibrated_scores_follow_the_stated_formula():
    *rows, formula = view(random_model(last="softmax", temperature=0.5), PIXELS).splitlines()[-11:]
    _, _, sums, _, scores = np.array([decimals(row) for row in rows]).T
    assert formula.startswith("score = softmax(sum / 0.5)")
    np.testing.assert_allclose(scores, np.exp(2 * sums) / np.exp(2 * sums).sum(), atol=2e-4)


@pytest.mark.parametrize(("width", "count"), [(80, 5), (140, 10)])
def test_strips_can_be_read_from_the_legend_without_colour(width, count):
    model = random_model(units=(40,))
    text = view(model, PIXELS, width)
    units = re.search(
        r"has units ([\d,\s]+), written .*: the top (\d+) of 40, by", " ".join(text.split())
    )
    assert int(units[2]) == count
    lines = text.splitlines()
    top = next(n for n, line in enumerate(lines) if line.lstrip().startswith("unit "))
    first = step_lines(text)[0].rindex("│") + 2
    for start in range(first, first + 6 * (count + 1), count + 1):
        above = [
            int(lines[top].ljust(width)[n] + lines[top + 1][n]) for n in range(start, start + count)
        ]
        assert above == [int(unit) for unit in units[1].split(",")]
    (values,) = lstmcli.trace(PIXELS, model, raw=True)
    strips = zip(*(line.split("│")[2].split()[:6] for line in step_lines(text)), strict=True)
    for name, strip in zip("ifgoch", strips, strict=True):
        low, key, high = re.search(rf"^ ?(\S+) (\S+) (\d) .*\b{name} \w", text, re.M).groups()
        levels = np.linspace(float(low), float(high), len(key))
        read = [[levels[key.index(cell)] for cell in row] for row in strip]
        actual = getattr(values, name)[:, [int(unit) for unit in units[1].split(",")]]
        assert np.abs(read - actual.clip(-3, 3)).max() <= (levels[1] - levels[0]) / 2 + 1e-6


@pytest.mark.parametrize(
    ("shape", "scale"),
    [
        ({"units": (9, 2), "dense": (12, 3, 11), "last": "softmax", "temperature": 2}, 1),
        ({"inputs": 1, "units": (1,), "dense": ()}, 1),
        ({"inputs": 6, "units": (4,), "dense": (1,)}, 1e-3),
        ({"inputs": 300, "units": (30,), "dense": (500,)}, 1),
        ({"inputs": 9, "units": (20,), "dense": (), "activations": ("hard_sigmoid_keras3",)}, 0),
        ({"activations": ("sigmoid", "linear", "linear")}, 1e25),
        ({"units": (8,), "activations": ("sigmoid", "relu", "relu")}, 1e25),
    ],
)
def test_any_model_fits_80_columns_in_ascii(shape, scale):
    model = random_model(**shape)
    sequence = noise(5, model.inputs) * np.float32(scale)
    trace = traced(model, sequence)
    texts = [view(model, sequence, unit=unit) for unit in (None, 0)]
    for text in *texts, one_step(trace, "in", None, 3, 80).plain:
        assert text.translate(TO_ASCII).isascii()
        assert max(map(len, text.splitlines())) <= 80, text
        assert not re.search(r"\b(nan|inf)\b", text)
    assert Image.open(io.BytesIO(plot(trace, "数字.csv", None))).size == (1920, 1080)


def test_a_narrow_terminal_loses_no_number():
    rows = [decimals(line) for line in step_lines(view(ARTICLE_MODEL, PIXELS, 20, unit=1))]
    np.testing.assert_allclose([row[5] for row in rows], np.array(CASE["h"])[:, 1], atol=0.0051)


def test_a_long_table_is_shortened_and_says_so():
    model, sequence = random_model(inputs=8, units=(1,), dense=(1,)), noise(1200, 8)
    text = view(model, sequence)
    assert "steps 16 to 1,185 left out" in text
    limit = f"{np.abs(np.vstack([sequence[:15], sequence[-15:]])).max():.3g}"
    assert f"-{limit} ≡=-·░▒█ {limit} input" in text
    assert re.findall(r"^ *(\d+) *│", text, re.M)[14:16] == ["15", "1186"]
    output = lstmcli.forward(model, sequence[None])[0, 0]
    assert decimals(text.splitlines()[-1])[-1] == pytest.approx(output, abs=1e-4)


@pytest.mark.parametrize(("layer", "unit", "step"), [(0, 7, 1), (0, 39, 12), (1, 2, 28)])
def test_a_calculator_gets_the_same_results(layer, unit, step):
    model = random_model(units=(40, 3), mean=0.1, std=0.3)
    weights, values = model.lstms[layer], lstmcli.trace(PIXELS, model, raw=True)[layer]
    text = one_step(traced(model, PIXELS, layer), "in", unit, step, 80).plain

    def row(label):
        return np.array(decimals(re.search(rf"^{label}.*", text, re.M)[0]))

    def close(actual, expected):
        np.testing.assert_allclose(actual, expected, atol=2e-4)

    for name, total in ("kernel", "input part"), ("recurrent_kernel", "recurrent part"):
        head, *terms = re.search(rf"^{name} .*?(?=\n{total})", text, re.M | re.S)[0].splitlines()
        columns = [int(n) for n in re.findall(r"col (\d+)", head)]
        assert columns == list(range(unit, 4 * weights.units, weights.units))
        part = np.zeros(4)
        for term in terms:
            cells = np.array(decimals(term))
            if index := re.match(r"[xh]\[(\d+)\]", term):
                close(cells[1:], getattr(weights, name)[int(index[1]), columns])
            part += cells[0] * cells[1:] if index else cells
        close(row(total), part)
    z = row("z =")
    close(row("input part") + row("recurrent part") + row("bias"), z)
    gates = 1 / (1 + np.exp(-z))
    gates[2] = math.tanh(z[2])
    close([row(f"{name} =") for name in "ifgo"], np.column_stack([z, gates]))
    for_c, inside, for_h = map(decimals, re.findall(r"^  = .*", text, re.M))
    old_c, (i, f, g, o) = for_c[1], gates
    c = f * old_c + i * g
    close(for_c, [f, old_c, i, g, c])
    close(inside + for_h, [o, c, o, math.tanh(c), o * math.tanh(c)])
    close([c, for_h[-1]], [values.c[step - 1, unit], values.h[step - 1, unit]])


def test_the_plot_shows_the_image_and_the_signs_of_h():
    picture = np.asarray(Image.open(io.BytesIO(plot(traced(ARTICLE_MODEL, PIXELS), "in", None))))
    image = picture[166 : 160 + 336 : 12, 103 : 96 + 392 : 14, 0]  # the middle of each cell
    np.testing.assert_allclose(image, 255 - 235 * PIXELS, atol=1)
    h = picture[636 : 630 + 336 : 12, [1024 + 98, 1024 + 294]].astype(int)
    assert np.array_equal(np.sign(h[..., 0] - h[..., 2]), np.sign(CASE["h"]))  # red less blue


def test_a_long_plot_keeps_both_ends():
    steps = sorted(plotted_steps(100_000))
    assert (steps[0], steps[-1], len(steps)) == (1, 100_000, 336)
