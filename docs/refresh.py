"""Rerun the commands shown in README.md and docs/*.md: `python docs/refresh.py`.

It rewrites each console block that follows a `<!-- refresh -->` line and starts with
`$ lstmcli ...`, with that command's output at 80 columns."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(
    r"(?P<head><!-- refresh -->\n+```console\n\$ lstmcli (?P<command>.*)\n)"
    r"(?P<output>(?:.*\n)*?)(?=```)"
)

_DECIMAL = re.compile(r"(-?\d+\.\d+)")
_GUESS = re.compile(r"\b(\d|none)(?= \d\.\d\d$)", re.MULTILINE)
_UNITS = re.compile(r"(?<=Each strip has units)[\d,\s]+")
_UNIT_LABELS = re.compile(r"^ +unit [\d\s]+", re.MULTILINE)
_BAR = re.compile(r" [█▏▎▍▌▋▊▉]+$", re.MULTILINE)
_CELL = re.compile(r"[·░▒▓█≡=\-▁▂▃▄▅▆▇▀]")


def capture(arguments: list[str], columns: int = 80, **settings: str) -> str:
    """What `lstmcli` writes to stdout, whatever terminal and model the caller has set."""
    unset = "LSTMCLI_MODEL", "NO_COLOR", "FORCE_COLOR", "COLORTERM", "TTY_COMPATIBLE"
    env = {name: value for name, value in os.environ.items() if name not in unset}
    env |= {"COLUMNS": str(columns), "TERM": "xterm-256color", "PYTHONIOENCODING": "utf-8"}
    command = [sys.executable, "-m", "lstmcli", *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=env | settings, encoding="utf-8")


def rerun(block: re.Match[str]) -> str:
    return capture(shlex.split(block["command"]))


def _words(output: str) -> list[str]:
    """What is left without all that rounding can change."""
    output = _BAR.sub("", output)
    for pattern in _GUESS, _UNITS, _UNIT_LABELS, _DECIMAL, _CELL:
        output = pattern.sub("#", output)
    return [" ".join(line.split()) for line in output.splitlines()]


def agree(old: str, new: str) -> bool:
    """Whether two outputs differ by no more than two processors' rounding could make them:
    a number's last digit, and a near-tie between two guesses, shades or units."""

    def changes(pattern: re.Pattern[str]) -> int:
        before, after = (pattern.findall(_BAR.sub("", _DECIMAL.sub("0.00", t))) for t in (old, new))
        return sum(a != b for a, b in zip(before, after, strict=False))

    if _words(old) != _words(new):
        return False
    for a, b in zip(_DECIMAL.findall(old), _DECIMAL.findall(new), strict=False):
        places, new_places = (len(number.partition(".")[2]) for number in (a, b))
        if places != new_places or abs(float(a) - float(b)) > max(1.5 * 10**-places, 2e-6):
            return False
    units = [re.findall(r"\d+", "".join(_UNITS.findall(text))) for text in (old, new)]
    moved = sum(a != b for a, b in zip(*units, strict=False))
    # Units that trade places take their cells with them.
    return changes(_GUESS) <= 1 and moved <= 2 and (moved > 0 or changes(_CELL) <= 3)


def main() -> None:
    for page in PAGES:
        old = page.read_text(encoding="utf-8")
        new = BLOCK.sub(lambda block: block["head"] + rerun(block), old)
        if new != old:
            page.write_text(new, encoding="utf-8")
            print(f"refreshed {page.relative_to(ROOT)}")


if __name__ == "__main__":
    main()
