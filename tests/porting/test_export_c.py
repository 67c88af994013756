import dataclasses
import re
import subprocess

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.porting.exporters import c_export
from tests.helpers import ARTICLE, random_model
from tests.porting.support import MODELS, needs

pytestmark = needs("gcc", "g++", "make")
STRICT = "-std=c99 -Wall -Wextra -Wdouble-promotion -Werror -pedantic"
SANITIZED = f"{STRICT} -fsanitize=address,undefined -fno-sanitize-recover=all"
CORTEX_M4 = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -Os --specs=nosys.specs"


def shell(command, folder, succeeds=True):
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done.stdout + done.stderr


def export(model, folder, prefix="lstm"):
    for name, text in c_export.write(model, prefix).items():
        (folder / name).write_bytes(text)


@pytest.mark.parametrize("name", MODELS)
def test_it_is_clean_and_gives_what_forward_gives(tmp_path, name):
    model = MODELS[name]
    export(model, tmp_path)
    assert "passed" in shell(f"make all test CFLAGS='{SANITIZED}'", tmp_path)
    pixels = np.random.default_rng(1).integers(0, 256, (28, model.inputs), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "in.pgm")
    outputs = np.array(shell("./lstm_example --outputs in.pgm", tmp_path).split(), float)
    np.testing.assert_allclose(outputs, lstmcli.forward(model, [pixels / 255])[0], atol=1e-4)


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
    assert shell("./a.out", tmp_path) == f"28 1 {c_export.footprint(hostile).state}"


@needs("arm-none-eabi-gcc")
def test_it_builds_for_a_cortex_m4_in_the_flash_reported(tmp_path):
    model = MODELS["deep"]
    export(model, tmp_path)
    shell(f"make lstm_test CC=arm-none-eabi-gcc CFLAGS='{STRICT} {CORTEX_M4}'", tmp_path)
    sizes = dict(
        re.findall(r"^\.(\w+) +(\d+)", shell("arm-none-eabi-size -A lstm.o", tmp_path), re.M)
    )
    assert (sizes["data"], sizes["bss"]) == ("0", "0")
    assert int(sizes["rodata"]) == c_export.footprint(model).weights
    assert "__aeabi_d" not in shell("arm-none-eabi-nm lstm.o", tmp_path)  # no software doubles
