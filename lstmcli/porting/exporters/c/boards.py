"""What a C export needs besides, to run on a board."""

from typing import NamedTuple

from lstmcli import __version__
from lstmcli.errors import Error
from lstmcli.porting.exporters.c import self_test
from lstmcli.porting.exporters.c.export import Export

_KB = 1024
# Beside the model and its test data: the code and the C library, and its heap and the stack.
_SPARE_FLASH, _SPARE_FLASH_FOR_FLOATS, _SPARE_RAM = 16 * _KB, 48 * _KB, 6 * _KB
_LARGEST_AVR_RAM = 8 * _KB  # an Arduino Mega's
_ARDUINOS_OF_32_BITS = "sam,samd,mbed,mbed_nano,renesas_uno,esp32,esp8266,rp2040,stm32,nrf52"


class Board(NamedTuple):
    machine: str  # QEMU's name for it
    flags: str
    flash: int
    ram: int
    resizing: str = ""  # QEMU's options that give it more memory, if it has any


BOARDS = {
    "cortex-m0": Board(
        "microbit",
        "-mcpu=cortex-m0 -mthumb",
        256 * _KB,
        16 * _KB,
        " -global nrf51-soc.flash-size={flash} -global nrf51-soc.sram-size={ram}",
    ),
    "cortex-m4": Board(
        "mps2-an386",
        "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16",
        4096 * _KB,
        4096 * _KB,
    ),
}


def sized_board(export: Export, target: str) -> Board:
    """The target's board, with more memory if the self-test needs that."""
    board, size = BOARDS[target], export.footprint
    test_data = sum(values.nbytes for values in export.test_data.values())
    spare = _SPARE_FLASH if export.quantised else _SPARE_FLASH_FOR_FLOATS
    needed = (
        size.weights + test_data + spare,
        size.state + size.stack + 4 * export.results + _SPARE_RAM,
    )
    flash, ram = (1 << (count - 1).bit_length() for count in needed)
    sized = board._replace(flash=max(flash, board.flash), ram=max(ram, board.ram))
    if sized != board and not board.resizing:
        raise Error(
            f"with its self-test it does not fit the {board.flash // _KB:,} KB of flash and of RAM "
            f"that QEMU's {board.machine} has; use --int8, or leave out --target",
            export.model.name,
        )
    return sized


def cortex_files(export: Export, board: Board) -> dict[str, str]:
    resizing = "" if board in BOARDS.values() else board.resizing.format(**board._asdict())
    return export.files() | {
        name: export.fill(name, board=board, resizing=resizing)
        for name in ("Makefile", "startup.c", "board.ld")
    }


def fits_an_avr(export: Export) -> bool:
    """One copies its constants into RAM."""
    return sum(export.footprint) <= _LARGEST_AVR_RAM


def arduino_files(export: Export) -> dict[str, str]:
    model, quantised, name = export.model, export.quantised, f"{export.prefix}_example"
    inputs = self_test.inputs(model, quantised, export.steps or self_test.STEPS)
    expected = self_test.results(model, quantised, inputs)
    expected = expected if export.steps else expected[-model.outputs :]
    tolerance = 1e-4 * max(model.output_size, abs(expected).max())
    sketch = export.fill("sketch.ino", inputs=inputs, expected=expected, tolerance=tolerance)
    boards = "*" if fits_an_avr(export) else _ARDUINOS_OF_32_BITS
    return {
        "library.properties": export.fill("library.properties", version=__version__, boards=boards),
        **{f"src/{file}": text for file, text in export.library().items()},
        f"examples/{name}/{name}.ino": sketch,
    }
