"""The exports for boards: in QEMU, and as an Arduino library."""

import dataclasses
import re

import numpy as np
import pytest

from lstmcli.network.model import Input
from tests.helpers import random_model
from tests.porting.support import (
    COMBINATIONS,
    MAKE_QEMU,
    STRICT,
    in_qemu,
    invoke,
    needs,
    saved,
    shell,
)

# As much of Arduino's core as a sketch of ours needs.
ARDUINO = """
#include <iostream>
struct {
    void begin(long) {}
    template <class Value> void println(Value value) { std::cout << value << std::endl; }
} Serial;
void delay(int) {}
#include "examples/net_example/net_example.ino"
int main() { setup(); loop(); }
"""


def export(model, target, folder, *options, code=0):
    model = model if isinstance(model, str) else saved(model, folder)
    arguments = "export", "--to", "c", "-m", model, "--target", target, "-o", folder, *options
    return invoke(*arguments, code=code)


@in_qemu
@pytest.mark.parametrize(
    ("target", "machine"), [("cortex-m0", "microbit"), ("cortex-m4", "mps2-an386")]
)
def test_the_self_test_passes_and_fails_on_the_board(tmp_path, target, machine):
    export(COMBINATIONS["averaged"], target, tmp_path)
    said = shell(MAKE_QEMU, tmp_path)
    assert f"-machine {machine} -display" in said
    assert "passed" in said
    source = tmp_path / "lstm.c"
    source.write_text(source.read_text().replace("/ 2.0f", "/ 3.0f"))
    assert "y[0] is " in shell(MAKE_QEMU, tmp_path, succeeds=False)


@in_qemu
@pytest.mark.parametrize(("name", "limit"), [("tiny", 32_000), ("default", 300_000)])
def test_int8_fits_a_cortex_m0_with_no_floating_point(tmp_path, name, limit):
    export(name, "cortex-m0", tmp_path, "--int8")
    said = shell(MAKE_QEMU, tmp_path)
    assert "passed" in said
    assert "-global" not in said  # so the board has only its own memory
    link = "-nostartfiles -Wl,--gc-sections,-e,lstm_run --specs=nano.specs -o alone lstm.c"
    shell(f"arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O2 {link}", tmp_path)
    flash, data, zeros = map(int, shell("arm-none-eabi-size alone", tmp_path).split()[6:9])
    assert (flash < limit, data, zeros) == (True, 0, 0)
    symbols = shell("arm-none-eabi-nm alone", tmp_path)
    assert not [start for start in ("__aeabi_f", "__aeabi_d") if start in symbols]


@in_qemu
def test_a_model_that_outgrows_the_board(tmp_path):
    model = COMBINATIONS["causal"]
    said = export(model, "cortex-m0", tmp_path, "--steps", 600)
    assert "needs more than a microbit's" in said
    assert "passed" in shell(MAKE_QEMU, tmp_path)
    (tmp_path / "m4").mkdir()
    wide = random_model(inputs=300, units=(1,), dense=(1,))
    assert "does not fit" in export(wide, "cortex-m4", tmp_path / "m4", "--steps", 3600, code=1)


@needs("gcc", "g++")
@pytest.mark.parametrize(("steps", "is_int8"), [(13, False), (None, True)])
def test_the_arduino_sketch_runs(tmp_path, steps, is_int8):
    model = dataclasses.replace(COMBINATIONS["every-step"], takes=Input.sequence(3, steps))
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(20, 3)))
    int8 = ["--int8", "--calibrate", tmp_path / "x.npy"] if is_int8 else []
    export(model, "arduino", tmp_path, "--prefix", "net", *int8)
    lines = (tmp_path / "library.properties").read_text().splitlines()
    required = {"name", "version", "author", "maintainer", "sentence", "paragraph", "url"}
    assert required <= {line.partition("=")[0] for line in lines}
    (tmp_path / "main.cpp").write_text(ARDUINO)
    build = f"gcc {STRICT} -c src/net.c && g++ -Wall -Wextra -Werror -Isrc main.cpp net.o"
    assert shell(f"{build} && ./a.out", tmp_path).endswith("passed\n")


@needs("avr-gcc", "avr-g++")
@pytest.mark.parametrize(
    ("name", "is_int8"),
    [("every-step", False), ("mean", False), ("max", False), ("windows", False), ("windows", True)],
)
def test_an_arduino_library_builds_for_an_avr(tmp_path, name, is_int8):
    np.save(tmp_path / "x.npy", np.random.default_rng(0).normal(size=(50, 3)))
    int8 = ["--int8", "--calibrate", tmp_path / "x.npy"] if is_int8 else []
    said = export(COMBINATIONS[name], "arduino", tmp_path, "--prefix", "net", *int8)
    assert "AVR" not in said
    assert "architectures=*" in (tmp_path / "library.properties").read_text()
    (tmp_path / "main.cpp").write_text(re.sub(r"std::cout.*endl|#include <io.*", "", ARDUINO))
    flags = "-mmcu=atmega2560 -Os -Wall -Werror -Isrc"
    shell(f"avr-gcc {flags} -std=gnu11 -Wextra -c src/net.c", tmp_path)
    shell(f"avr-g++ {flags} -std=gnu++11 main.cpp net.o -lm", tmp_path)


def test_a_library_that_is_too_large_for_an_avr_does_not_claim_it(tmp_path):
    assert "too large for an AVR" in export("tiny", "arduino", tmp_path, "--int8")
    [line] = re.findall("architectures=.*", (tmp_path / "library.properties").read_text())
    assert not {"*", "avr"} & set(re.split("[=,]", line))
