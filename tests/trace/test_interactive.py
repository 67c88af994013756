"""`draw` and `trace --interactive`, driven by Textual's pilot."""

import asyncio
import os
import pty
import re
import select
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

import lstmcli
from lstmcli.cli.main import cli
from lstmcli.interactive.app import FullScreenApp
from lstmcli.interactive.drawing import Drawing, DrawingScreen
from lstmcli.interactive.stepping import Stepper, SteppingScreen
from lstmcli.network.layers import Bidirectional
from lstmcli.network.model import Input, Model
from lstmcli.readers.digits import DigitReader
from lstmcli.render.reading.drawing import reading_line
from lstmcli.tracing.changes import Change
from tests.helpers import ARTICLE, ENV, LSTMCLI, SEVEN, run
from tests.networks import RandomLayers
from tests.trace.support import sigmoid

CASE = ARTICLE["cases"][0]
PIXELS = np.array(CASE["pixels"], np.float32).reshape(28, 28) / 255
SEVEN_STROKE = (10, 5), (20, 5), (30, 5), (25, 11), (18, 19)


def drive(screen, script, size=(80, 24)):
    async def session():
        async with FullScreenApp(screen).run_test(size=size) as pilot:
            await script(pilot)

    asyncio.run(session())


def shown(pilot, widget="#view"):
    return pilot.app.screen.query_one(widget).content.plain


def labelled(text, label):
    return float(re.search(rf"\b{label} (-?\d\.\d+)", text)[1])


@pytest.mark.parametrize("size", [(80, 24), (140, 45)])
def test_the_arrows_reach_the_articles_numbers(size):
    async def script(pilot):
        await pilot.press("up")
        assert "Step 1 of 28    Unit 0" in shown(pilot)
        await pilot.press("pagedown", "up", "up", "down", "right")
        text = shown(pilot)
        assert "Step 10 of 28    Unit 1" in text
        assert labelled(text, "c =") == pytest.approx(CASE["c"][9][1], abs=6e-4)
        assert labelled(text, "h =") == pytest.approx(CASE["h"][9][1], abs=6e-4)
        f, i, g = (labelled(text, gate) for gate in "fig")
        assert f * CASE["c"][8][1] + i * g == pytest.approx(CASE["c"][9][1], abs=2e-3)
        assert "Guess so far" in text
        lines = text.splitlines()
        assert len(lines) < size[1]
        assert max(map(len, lines)) <= size[0]
        [marked] = [n for n, line in enumerate(lines) if line.startswith(">")]
        assert marked == (8 if size == (80, 24) else 14)  # two rows to a line, or one
        await pilot.press("enter")
        assert "Unit 1 at step 10" in shown(pilot)
        await pilot.press("escape", "end", "right")
        assert "Step 28 of 28    Unit 0" in shown(pilot)
        await pilot.press("q")
        assert pilot.app.return_code == 0

    drive(
        SteppingScreen(Stepper("7", lstmcli.load_model("article"), PIXELS, Change(0))), script, size
    )


def test_a_key_changes_the_layer_of_a_long_two_way_sequence():
    make = RandomLayers()
    gru = make.gru(3, 2)
    model = Model([Bidirectional(gru, make.lstm(3, 5))], Input.sequence(3))
    steps = make.weights(70, 3)

    async def script(pilot):
        assert "Unit 4 (0 to 4)    LSTM layer 1, backward" in shown(pilot)
        assert shown(pilot).startswith("[red]\\x1b through")
        await pilot.press("l")
        text = shown(pilot)
        assert "Unit 1 (0 to 1)    GRU layer 0, forward" in text
        z = sigmoid(steps[0] @ gru.kernel[:, 1] + gru.bias[1])
        assert labelled(text, "z") == pytest.approx(z, abs=6e-4)
        await pilot.press("end")
        assert re.search(r"^> +70", shown(pilot), re.M)

    drive(SteppingScreen(Stepper("[red]\x1b", model, steps, Change(1), unit=4)), script)
    with pytest.raises(lstmcli.Error, match="long: has 5,001 steps, past the limit of 5,000"):
        Stepper("long", model, np.zeros((5001, 3), np.float32), Change(1))


def test_a_number_stays_upright_in_a_small_terminal():
    model, line = lstmcli.load_model("numbers"), np.zeros((32, 160, 1), np.float32)
    line[:, 120:124] = 1  # the four columns of step 31

    async def script(pilot):
        lines = shown(pilot).splitlines()
        [marker] = [each.index("^^") for each in lines if "^^" in each]
        assert [each[marker - 1 : marker + 3] for each in lines[4:12]] == [" ██ "] * 8
        assert "its previous step is the one after this" in lines[2]

    drive(SteppingScreen(Stepper("line", model, line, Change(1), step=31)), script)


def test_every_view_says_when_the_second_opinion_changed_the_answer(monkeypatch):
    result = lstmcli.Result(
        status="ok", digit=7, confidence=0.98, scores=[0.0] * 10, image=PIXELS, first_guess=1
    )
    said = "This model's likeliest digit is 1, but predict's second opinion makes it 7."
    monkeypatch.setattr(DigitReader, "read", lambda reader, source: result)
    for options in ["--step", "3"], ["--set", "f=1"], ["-f", "csv"]:
        assert said in CliRunner().invoke(cli, ["trace", str(SEVEN), *options]).stderr

    async def script(pilot):
        await pilot.click(offset=(9, 9))
        await reading(pilot, "likeliest digit is 1")
        await pilot.press("t")
        assert said in shown(pilot)

    drive(DrawingScreen(Drawing(DigitReader(lstmcli.load_model()))), script)


def test_what_is_no_digit_is_not_shown_as_one():
    result = lstmcli.Result(
        status="unsure", digit=2, confidence=0.001, scores=[0.0001] * 10, not_a_digit=0.998
    )
    assert reading_line(result).plain == "unsure  none at 0.998"


async def reading(pilot, pattern):
    """The panel, once the reading that follows the pen has reached it."""
    async with asyncio.timeout(60):
        while not re.search(pattern, str(pilot.app.screen.query_one("#reading").content)):
            await pilot.pause(0.02)
    return shown(pilot, "#reading")


def test_a_drawing_is_read_saved_traced_and_undone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drawing.png").write_bytes(b"mine")

    async def script(pilot):
        await pilot.hover(offset=(3, 3))
        assert not shown(pilot, "Canvas").strip()
        await pilot.mouse_down(offset=SEVEN_STROKE[0])
        for point in SEVEN_STROKE[1:]:
            await pilot.hover(offset=point)
        await reading(pilot, r"^ ok +7 at")  # with the button still down
        await pilot.mouse_up(offset=SEVEN_STROKE[-1])
        assert set(shown(pilot, "Canvas").splitlines()[4][9:30]) == {"█"}
        await pilot.press("s")
        headline = f"7 at {lstmcli.predict('drawing-2.png').confidence:.3f}"
        *_, bars, labels = (await reading(pilot, headline)).splitlines()
        assert bars[labels.index("7")] == "█"
        await pilot.press("t")
        assert "your drawing through default\nStep 1 of 28" in shown(pilot)
        await pilot.press("escape", "c")
        await reading(pilot, "^ blank")
        await pilot.press("u")
        await reading(pilot, headline)
        await pilot.press("u")
        assert not shown(pilot, "Canvas").strip()

    drive(DrawingScreen(Drawing(DigitReader(lstmcli.load_model()))), script)
    assert (tmp_path / "drawing.png").read_bytes() == b"mine"


def output_until(terminal, wanted, process):
    output = b""
    while wanted not in output:
        if not select.select([terminal], [], [], 120)[0]:
            process.kill()
            pytest.fail(f"{wanted} never came")
        output += os.read(terminal, 65536)
    return output


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_q_prints_the_reading_and_saves_in_a_terminal_without_colour(tmp_path):
    ours, theirs = pty.openpty()
    command, env = [LSTMCLI, "draw", "-o", "7.png"], ENV | {"TERM": "xterm", "NO_COLOR": "1"}
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, **streams, env=env, cwd=tmp_path) as process:
        os.close(theirs)
        screen = output_until(ours, b"one digit", process)
        (x, y), *rest = SEVEN_STROKE
        drags = "".join(f"\x1b[<32;{x};{y}M" for x, y in rest)
        os.write(ours, f"\x1b[<0;{x};{y}M{drags}\x1b[<0;18;19m".encode())
        screen += output_until(ours, b"7 at", process)
        os.write(ours, b"q")
        screen += output_until(ours, b"wrote 7.png", process)
        assert re.match(rb"ok +7 at", process.stdout.read())
    os.close(ours)
    assert process.returncode == 0
    assert not re.search(rb"\x1b\[(\d+;)*(3[0-8]|4[0-8])[;m]", screen)
    assert lstmcli.predict(tmp_path / "7.png").digit == 7


@pytest.mark.parametrize("arguments", [["draw"], ["trace", SEVEN, "--interactive"]])
def test_without_a_terminal_it_says_so(arguments):
    [line] = run(*arguments, code=1).stderr.splitlines()
    assert "needs a terminal" in line


def test_predict_imports_nothing_that_is_for_learners():
    blocked = "textual", "lstmcli.interactive", "lstmcli.tracing.recording"
    code = f"import sys; sys.modules |= dict.fromkeys({blocked})\n"
    code += "from lstmcli.cli.main import run; run()"
    assert b"7 at" in subprocess.check_output(
        [sys.executable, "-c", code, "predict", SEVEN], env=ENV
    )
