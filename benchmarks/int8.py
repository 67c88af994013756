"""The int8 exports' figures: `python benchmarks/int8.py MNIST_FOLDER [MODEL...]`.

It needs cc, arm-none-eabi-gcc and qemu-system-arm. The exports are calibrated on MNIST's training
digits, and their C is run on its test digits."""

import ctypes
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import lstmcli
from lstmcli.inputs.datasets import load_dataset

# With -icount, QEMU's clock moves 1 ns an instruction. The micro:bit's timer counts microseconds.
COUNTER = """
#include <stdint.h>
#include <stdio.h>
#include "lstm.h"
#define TIMER(offset) (*(volatile uint32_t *)(0x40008000 + (offset)))
static const VALUE image[LSTM_STEPS * LSTM_INPUTS] = {IMAGE};
int main(void)
{
    static lstm_state state;
    TIMER(0x508) = 3; /* 32 bits */
    TIMER(0x510) = 4; /* 1 MHz */
    TIMER(0x000) = 1; /* start */
    for (int row = 0; row < LSTM_STEPS; row++)
        lstm_step(&state, image + LSTM_INPUTS * row);
    TIMER(0x040) = 1; /* capture */
    printf("%lu\\n", (unsigned long)TIMER(0x540));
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
    link = "-nostartfiles -Wl,--gc-sections,-e,lstm_run --specs=nano.specs -o alone.elf lstm.c"
    shell(f"arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -O2 {link}", folder)
    return int(shell("arm-none-eabi-size alone.elf", folder).split()[6])


def instructions_a_step(folder: Path, image: np.ndarray) -> int:
    value = "int16_t" if image.dtype == np.int16 else "float"
    source = COUNTER.replace("VALUE", value).replace("IMAGE", ",".join(map(str, image.ravel())))
    (folder / "lstm_test.c").write_text(source)  # in the self-test's place, for `make qemu`
    return int(shell("make -s qemu QEMU_FLAGS='-icount shift=0'", folder)) * 1000 // len(image)


def main(mnist: Path, names: list[str]) -> None:
    test = load_dataset(str(mnist / "t10k-images-idx3-ubyte.gz"))
    calibration = "--int8", "--calibrate", str(mnist / "train-images-idx3-ubyte.gz")
    for name in names:
        floats = lstmcli.forward(name, test.squares / np.float32(255))
        digits, image = floats[:, :10].argmax(axis=1), test.squares[0]
        with tempfile.TemporaryDirectory() as temporary:
            folder = export(name, Path(temporary, "int8"), *calibration)
            ours = digits_in_c(folder, test.squares, floats.shape[1])
            flash = flash_bytes(folder)
            fast = instructions_a_step(folder, image.astype(np.int16) * 128)
            slow = instructions_a_step(export(name, Path(temporary, "float")), image / 255)
        print(name)
        print(f"  MNIST right, float           {np.mean(digits == test.labels):.2%}")
        print(f"  MNIST right, int8            {np.mean(ours == test.labels):.2%}")
        print(f"  the float model's digit      {np.mean(ours == digits):.2%}")
        print(f"  int8 flash, with its code    {flash:,} bytes")
        print(f"  instructions a step, float   {slow:,}")
        print(f"  instructions a step, int8    {fast:,} (1/{slow / fast:.1f})")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or ["tiny", "default"])
