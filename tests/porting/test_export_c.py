import dataclasses
import json
import re

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.network.model import Input
from lstmcli.porting.exporters.c.export import Export
from tests.helpers import ARTICLE, random_model
from tests.porting.support import (
    COMBINATIONS,
    MODELS,
    SANITIZED,
    STRICT,
    invoke,
    needs,
    run_in_c,
    saved,
    shell,
)

pytestmark = needs("gcc", "g++", "make")
CORTEX_M4 = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os --specs=nosys.specs"


def export(model, folder, prefix="lstm"):
    for name, text in Export(model, prefix).files().items():
        (folder / name).write_text(text)


@pytest.mark.parametrize("name", ["default", "article", "deep"])
def test_a_digit_model_is_clean_and_gives_what_forward_gives(tmp_path, name):
    model = MODELS[name]
    export(model, tmp_path)
    assert "passed" in shell(f"make all test CFLAGS='{SANITIZED}'", tmp_path)
    pixels = np.random.default_rng(1).integers(0, 256, (28, model.inputs), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.pgm")
    outputs = np.array(shell("./lstm_example --outputs in.pgm", tmp_path).split(), float)
    np.testing.assert_allclose(outputs, lstmcli.forward(model, [pixels / 255])[0], atol=1e-4)


@pytest.mark.parametrize("name", [*COMBINATIONS, "bare"])
def test_a_sensor_model_is_clean_and_gives_what_forward_gives(tmp_path, name):
    model = (COMBINATIONS | MODELS)[name]
    path = saved(model, tmp_path)
    said = invoke("export", "--to", "c", "-m", path, "--steps", 13, "-o", tmp_path)
    said += invoke("info", path) + "".join(each.read_text() for each in tmp_path.glob("*.[ch]"))
    assert not re.search(r"pixel|image|digit\b|pgm", said.replace(str(tmp_path), ""), re.I)
    assert "passed" in shell(f"make all test CFLAGS='{SANITIZED}'", tmp_path)
    shell(f"gcc {STRICT} -O3 -c -o optimised.o lstm.c", tmp_path)  # which warns of more

    batch = np.random.default_rng(1).normal(size=(2, 13, model.inputs)).astype(np.float32)
    expected = lstmcli.forward(model, batch).reshape(2, -1)
    np.testing.assert_allclose(run_in_c(tmp_path, batch), expected, atol=1e-5)

    header = ",".join("abc"[: model.inputs])
    np.savetxt(tmp_path / "in.csv", batch[0], delimiter=",", header=header, comments="")
    shell("./lstm_example --dump in.csv > dump && ./lstm_example --outputs in.csv > y", tmp_path)
    files = tmp_path / "dump", tmp_path / "in.csv", "--outputs", tmp_path / "y"
    assert invoke("verify", *files, "-m", path).startswith("Match")


def test_a_whole_sequence_needs_a_number_of_steps(tmp_path):
    def header(name, *options, code=0):
        model = dataclasses.replace(COMBINATIONS[name], takes=Input.sequence(3))
        options = "-m", saved(model, tmp_path), "-o", tmp_path, "--force", *options
        said = invoke("export", "--to", "c", *options, code=code)
        return said if code else (tmp_path / "lstm.h").read_text()

    assert "give --steps" in header("final-states", code=1)
    assert "lstm_step" not in header("final-states", "--steps", 7)
    assert "lstm_run" not in header("every-step")
    assert "LSTM_RESULTS 14 " in header("every-step", "--steps", 7)
    assert "do not fill" in header("causal", "--steps", 1, code=1)


@pytest.fixture(scope="module")
def sensor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sensor")
    export(random_model(inputs=2, dense=(1,)), folder)
    shell(f"make lstm_example CFLAGS='{SANITIZED}'", folder)
    return folder


@pytest.mark.parametrize(
    "text",
    [
        "0,1\n1,0",
        "\ufeffMy log\r\n\r\nheat;speed\r\n0;1\r\n1;0\r\n;\r\n",
        '"heat","speed"\n"0.0", "1.0"\n1\t0\n',
    ],
)
def test_the_example_reads_a_csv_as_people_save_it(sensor, text):
    (sensor / "in.csv").write_bytes(text.encode())
    [[expected]] = lstmcli.forward(random_model(inputs=2, dense=(1,)), [[[0.0, 1], [1, 0]]])
    assert float(shell("./lstm_example in.csv", sensor)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("a,b\n", "no rows"),
        ("0,1\n0.5,2\n", "line 1 counts the columns"),
        ("nan,1\n1,2\n", "line 1 is not"),
        ("1,2\nlow,high\n", "line 2 is not"),
        ("1,2\n1,2,3\n", "line 2 is not"),
        ("1,2\n,3\n", "line 2 is not"),
        ("0,5;\n", "line 1 is not"),
    ],
)
def test_the_example_explains_a_bad_csv(sensor, text, named):
    (sensor / "bad.csv").write_text(text)
    assert named in shell("./lstm_example bad.csv", sensor, succeeds=False)


def test_the_example_does_not_skip_a_gap_in_one_column(tmp_path):
    export(MODELS["bare"], tmp_path)
    (tmp_path / "in.csv").write_text("level\n\n0.5\n\n0.25\n")
    command = "make lstm_example CFLAGS= && ./lstm_example in.csv"
    assert "a line is empty" in shell(command, tmp_path, succeeds=False)


def test_info_counts_what_the_c_needs(tmp_path):
    def cost(model):
        return json.loads(invoke("info", model, "-f", "json"))["c"]

    # Weights of 4 bytes; then h and c, the scaled row, and four sums, for each of the 64 units.
    kernels, biases = 28 * 256 + 64 * 256 + 64 * 10, 256 + 10
    assert cost("tiny")["float"] == {"flash": 4 * (kernels + biases), "ram": 4 * (128 + 28 + 256)}
    assert cost("tiny")["multiply_adds"] == 28 * (28 + 64) * 256 + 64 * 10
    # 13 windows of the convolution, which pooling halves for the LSTM.
    causal = cost(saved(COMBINATIONS["causal"], tmp_path))
    assert causal["multiply_adds"] == 13 * 3 * 3 * 4 + 6 * (4 + 2) * 8
    assert cost(saved(COMBINATIONS["averaged"], tmp_path))["int8"] is None
    assert cost("numbers") is None
    assert "660,096 multiply-adds" in invoke("info", "tiny")


@pytest.fixture(scope="module")
def article(tmp_path_factory):
    folder = tmp_path_factory.mktemp("article")
    export(MODELS["article"], folder)
    shell(f"make CFLAGS='{STRICT} -O3'", folder)
    return folder


@pytest.mark.parametrize("case", ARTICLE["cases"], ids=lambda case: case["name"])
def test_the_dump_has_the_articles_numbers(article, case):
    text = " ".join(map(str, np.ravel(case["pixels"])))
    (article / "in.pgm").write_text(f"P2\r\n# a comment\r\n28 28\r\n255\r\n{text}")
    header, *rows = shell("./lstm_example --dump in.pgm", article).splitlines()
    assert header == "step,layer,unit,c,h"
    dump = np.loadtxt(rows, delimiter=",")
    np.testing.assert_allclose(dump[:, 3:].T, [np.ravel(case[name]) for name in "ch"], atol=1e-5)


@pytest.mark.parametrize(
    ("data", "named"),
    [(b"", "not a PGM"), (b"P5 27 28 255 ", "width 28"), (b"P5 28 28 255 abc", "cut short")],
)
def test_the_example_explains_a_bad_image(article, data, named):
    (article / "bad.pgm").write_bytes(data)
    assert named in shell("./lstm_example bad.pgm", article, succeeds=False)


def test_floats_survive_exactly_and_little_is_needed(article):
    source = (article / "lstm.c").read_text()
    written = re.findall(r"(-?\d\.\d+(?:e-\d+)?)f", source[source.index("\nconst float lstm_") :])
    expected = np.concatenate([np.ravel(array) for array in ARTICLE["coefficients"].values()])
    assert np.float32(written).tolist() == np.float32(expected).tolist()
    assert re.findall(r"#include (.*)", source) == ['"lstm.h"', "<math.h>", "<string.h>"]
    symbols = [line.split()[-2:] for line in shell("nm lstm.o", article).splitlines()]
    assert not [name for kind, name in symbols if kind in "bBdDC" or "alloc" in name]


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("-0.126862213f", "-0.226862213f", "after step 1, c[0]"),
        ("-0.126862213f", "-0.126862243f", "lstm_layer0_kernel is not as it was exported"),
        ("-0.0842086", "-0.0942086", "y[0]"),
        ("memset(state, 0, sizeof *state)", "memset(state->h, 0, sizeof state->h)", "c[0]"),
    ],
)
def test_the_self_test_fails_when_something_is_wrong(tmp_path, old, new, named):
    export(MODELS["article"], tmp_path)
    source = (tmp_path / "lstm.c").read_text()
    assert source.count(old) == 1
    (tmp_path / "lstm.c").write_text(source.replace(old, new))
    assert named in shell("make test CFLAGS=", tmp_path, succeeds=False)


def test_two_models_in_one_cpp_program(tmp_path):
    labels = ("*/ #error", "??/", "\\\n", *"abcdefg")
    hostile = dataclasses.replace(random_model(), name="*/\n#error", labels=labels)
    export(hostile, tmp_path, "one")
    export(MODELS["bare"], tmp_path, "two")
    (tmp_path / "main.cpp").write_text(
        '#include "one.h"\n#include "two.h"\n#include <cstdio>\n'
        "int main() { one_state a; two_state b; one_reset(&a); two_reset(&b);\n"
        'std::printf("%d %d %zu", ONE_INPUTS, TWO_INPUTS, sizeof a); }\n'
    )
    shell(f"gcc {STRICT} -c one.c two.c && g++ -Wall -Werror -pedantic main.cpp *.o", tmp_path)
    assert shell("./a.out", tmp_path) == f"28 1 {Export(hostile).footprint.state}"


@needs("arm-none-eabi-gcc")
def test_it_builds_for_a_cortex_m4_in_the_flash_reported(tmp_path):
    model = MODELS["deep"]
    export(model, tmp_path)
    shell(f"make lstm_test CC=arm-none-eabi-gcc CFLAGS='{STRICT} {CORTEX_M4}'", tmp_path)
    sizes = dict(
        re.findall(r"^\.(\w+) +(\d+)", shell("arm-none-eabi-size -A lstm.o", tmp_path), re.M)
    )
    assert (sizes["data"], sizes["bss"]) == ("0", "0")
    assert int(sizes["rodata"]) == Export(model).footprint.weights
    assert "__aeabi_d" not in shell("arm-none-eabi-nm lstm.o", tmp_path)  # no software doubles
