"""The exports for boards: in QEMU, and as an Arduino library."""

import dataclasses

import numpy as np
import pytest

from lstmcli.network.model import Input
from tests.helpers import random_model
from tests.porting.support import COMBINATIONS, STRICT, invoke, needs, saved, shell

in_qemu = needs("make", "arm-none-eabi-gcc", "qemu-system-arm")
MAKE_QEMU = f"make qemu ARM_CFLAGS='{STRICT} -O2' QEMU='timeout 100 qemu-system-arm'"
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
