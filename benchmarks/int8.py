"""The int8 exports' figures: `python benchmarks/int8.py [MNIST_FOLDER [MODEL...]]`.

It needs cc, arm-none-eabi-gcc and qemu-system-arm. With no folder, it measures the tests' activity
recogniser. Digit models are calibrated on MNIST's training digits, and run on its test digits."""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import lstmcli
from lstmcli.inputs.datasets import load_dataset

SENSOR = Path(__file__).parent.parent / "tests" / "porting" / "fixtures" / "sensors" / "har-int8"

# With -icount, QEMU's clock moves 1 ns an instruction. The micro:bit's timer counts microseconds.
# The stack is painted beforehand, to see how deep the run goes.
COUNTER = """
#include <stdint.h>
#include <stdio.h>
#include "lstm.h"
#define TIMER(offset) (*(volatile uint32_t *)(0x40008000 + (offset)))
static const float real[LSTM_STEPS * LSTM_INPUTS] = {INPUT};
int main(void)
{
    static lstm_work work;
#ifdef LSTM_OUTPUT_SCALE
    static int16_t x[LSTM_STEPS * LSTM_INPUTS], y[LSTM_RESULTS];
    for (int k = 0; k < LSTM_STEPS * LSTM_INPUTS; k += LSTM_INPUTS)
        lstm_quantise(real + k, x + k);
#else
    static float y[LSTM_RESULTS];
    const float *x = real;
#endif
    volatile uint32_t *top;
    int words = 1000;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int n = 1; n <= words; n++)
        top[-n] = 0xdeadbeef;
    TIMER(0x508) = 3; /* 32 bits */
    TIMER(0x510) = 4; /* 1 MHz */
    TIMER(0x000) = 1; /* start */
    lstm_run(&work, x, y);
    TIMER(0x040) = 1; /* capture */
    while (top[-words] == 0xdeadbeef)
        words--;
    printf("%lu %d\\n", (unsigned long)TIMER(0x540), (int)sizeof work + 4 * words);
    return 0;
}
"""


def shell(command: str, folder: Path) -> str:
    return subprocess.check_output(command, shell=True, cwd=folder, text=True)


def export(name: str, folder: Path, *options: str) -> Path:
    command = ["export", "--to", "c", "-m", name, "--target", "cortex-m0", "-o", str(folder)]
    subprocess.check_output([sys.executable, "-m", "lstmcli", *command, *options])
    return folder


def digits_in_c(folder: Path, pixels: np.ndarray, outputs: int) -> np.ndarray:
    shell("cc -O3 -march=native -shared -fPIC -o lstm.so lstm.c", folder)
    run, work = ctypes.CDLL(str(folder / "lstm.so")).lstm_run, ctypes.create_string_buffer(2**16)
    y = np.empty((len(pixels), outputs), np.int16)
    for x, row in zip(pixels.astype(np.int16) * 128, y, strict=True):
        run(work, x.ctypes, row.ctypes)
    return y[:, :10].argmax(axis=1)


def flash_bytes(folder: Path) -> int:
    """The weights, the code, and what it takes from the compiler's and the C library."""
    link = "-nostartfiles -Wl,--gc-sections,-e,lstm_run --specs=nano.specs -o alone.elf lstm.c -lm"
    shell(f"arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O2 {link}", folder)
    return int(shell("arm-none-eabi-size alone.elf", folder).split()[6])


def print_costs(folder: Path, sequence: np.ndarray) -> None:
    source = COUNTER.replace("{INPUT}", "{" + ",".join(map(str, sequence.ravel())) + "}")
    (folder / "lstm_test.c").write_text(source)  # in the self-test's place, for `make qemu`
    thousands, ram = map(int, shell("make -s qemu QEMU_FLAGS='-icount shift=0'", folder).split())
    costs = f"{flash_bytes(folder):,} bytes of flash, {ram:,} of RAM"
    print(f"  {folder.name:5}  {costs}, {1000 * thousands:,} instructions")


def measure_digits(mnist: Path, name: str, folder: Path) -> None:
    test = load_dataset(str(mnist / "t10k-images-idx3-ubyte.gz"))
    calibration = "--int8", "--calibrate", str(mnist / "train-images-idx3-ubyte.gz")
    floats = lstmcli.forward(name, test.squares / np.float32(255))
    digits, int8 = floats[:, :10].argmax(axis=1), export(name, folder / "int8", *calibration)
    ours = digits_in_c(int8, test.squares, floats.shape[1])
    print(name)
    print(f"  MNIST right, float       {np.mean(digits == test.labels):.2%}")
    print(f"  MNIST right, int8        {np.mean(ours == test.labels):.2%}")
    print(f"  the float model's digit  {np.mean(ours == digits):.2%}")
    for each in export(name, folder / "float"), int8:
        print_costs(each, test.squares[0] / 255)


def measure_sensor(folder: Path) -> None:
    name, calibration = str(folder / "model.npz"), str(SENSOR / "calibrate.csv")
    command = ["import", str(SENSOR / "model.keras"), "-o", name]
    subprocess.check_output([sys.executable, "-m", "lstmcli", *command])
    print(SENSOR.name)
    for kind, options in ("float", []), ("int8", ["--int8", "--calibrate", calibration]):
        print_costs(export(name, folder / kind, *options), np.load(SENSOR / "input.npy")[0])


def main(mnist: str | None = None, *names: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if mnist is None:
            return measure_sensor(Path(folder))
        for number, name in enumerate(names or ["tiny", "default"]):
            measure_digits(Path(mnist), name, Path(folder, str(number)))


if __name__ == "__main__":
    main(*sys.argv[1:])
