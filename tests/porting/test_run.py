"""`run`, held to `forward` on the same rows."""

import dataclasses
import json
import subprocess

import numpy as np
import pytest

import lstmcli
from lstmcli.network.model import Input
from tests.helpers import ENV, LSTMCLI, random_model, run
from tests.porting.support import COMBINATIONS, FIXTURES, invoke, saved

ROWS = np.random.default_rng(0).normal(size=(530, 3)).astype(np.float32)  # more than one block


def table(text):
    header, *lines = (line for line in text.splitlines() if not line.startswith("lstmcli:"))
    values = np.loadtxt(lines, delimiter=",", ndmin=2)
    assert header == ",".join(["step", *(f"y{n}" for n in range(values.shape[1] - 1))])
    return values[:, 0].tolist(), values[:, 1:]


def run_on(text, model, folder, *options, code=0):
    (folder / "log.csv").write_bytes(text.encode())
    return invoke("run", folder / "log.csv", "-m", saved(model, folder), *options, code=code)


def as_csv(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize("name", COMBINATIONS)
def test_by_window(tmp_path, name):
    model = COMBINATIONS[name]
    steps, outputs = table(run_on(as_csv(ROWS), model, tmp_path, "--window", 13, "-f", "csv"))
    expected = lstmcli.forward(model, [ROWS[end - 13 : end] for end in range(13, 531)])
    assert steps == list(range(13, 531))
    np.testing.assert_allclose(outputs, expected.reshape(518, -1)[:, -model.outputs :], atol=1e-5)


@pytest.mark.parametrize("name", ["scaled", "every-step", "mean", "max", "final-states", "skip"])
def test_as_one_sequence(tmp_path, name):
    model = COMBINATIONS[name]
    np.save(tmp_path / "log.npy", ROWS)
    said = invoke("run", tmp_path / "log.npy", "-m", saved(model, tmp_path), "-f", "csv")
    steps, outputs = table(said)
    assert steps == (list(range(1, 531)) if name == "every-step" else [530])
    assert ("--window 13" in said) == (name != "every-step")
    expected = lstmcli.forward(model, [ROWS]).reshape(outputs.shape)
    np.testing.assert_allclose(outputs, expected, atol=1e-5)


def test_after_pooling_a_step_is_the_last_row_that_its_window_read(tmp_path):
    lines = run_on(as_csv(ROWS[:9]), COMBINATIONS["causal"], tmp_path, "-f", "jsonl").splitlines()
    records = list(map(json.loads, lines))
    assert [record["step"] for record in records] == [2, 4, 6, 8]
    expected = lstmcli.forward(COMBINATIONS["causal"], [ROWS[:9]])[0]
    np.testing.assert_allclose([record["y"] for record in records], expected, atol=1e-5)


def test_it_gives_kerass_outputs(tmp_path):
    case = FIXTURES / "cases" / "keras3-normalization"
    invoke("import", case / "model.keras", "-o", tmp_path / "m.npz")
    np.savetxt(tmp_path / "x.csv", np.load(case / "input.npy")[0], delimiter=",")
    _, outputs = table(invoke("run", tmp_path / "x.csv", "-m", tmp_path / "m.npz", "-f", "csv"))
    np.testing.assert_allclose(outputs, np.load(case / "expected.npy")[:1], atol=1e-5)


@pytest.mark.parametrize(
    "text",
    [
        "when,b,note,a\n2024-01-01 10:00,0.25,fine,1.5\n2024-01-01 10:01,-1,,2\n",
        '\ufeffRun 3\r\n\r\nA;Note;B\r\n1,5;"x; y";0,25\r\n2;1.2.3;-1\r\n;;\r\n',
        "b\ta\tlabel\n0.25\t1.5\n-1\t2\twalking\n",
    ],
)
def test_columns_by_header(tmp_path, text):
    model = random_model(inputs=2, dense=(2,))
    _, outputs = table(run_on(text, model, tmp_path, "--columns", "a, b", "-f", "csv"))
    np.testing.assert_allclose(outputs, lstmcli.forward(model, [[[1.5, 0.25], [2, -1]]]), atol=1e-6)


@pytest.mark.parametrize(
    ("text", "options", "named"),
    [
        ("t,a,b\n1,2,3\n", [], "has 3 columns (t, a, b), and"),
        ("t,a,b\n1,2,3\n", ["--columns", "a,c"], "no column named c; its columns are t, a, b"),
        ("a,a,b\n1,2,3\n", ["--columns", "a,b"], "2 columns named a"),
        ("a,b\n1,2\n", ["--columns", "a"], "--columns names 1"),
        ("a,b\n1,2\n1,nan\n", [], "line 3, column 2 is NaN"),
        ("a,b\n1,2\n1,\n", [], "line 3, column 2 is empty"),
        ("a,b\n1,2\n", ["--window", 2], "do not fill a --window of 2"),
        ("0,1\n0.5,2\n", [], "line 1 counts the columns"),
        ("", [], "empty"),
    ],
)
def test_a_bad_table_is_named_with_its_cause(tmp_path, text, options, named):
    said = run_on(text, random_model(inputs=2), tmp_path, *options, code=1)
    assert "log.csv: " in said
    assert named in said


def test_the_rows_before_a_bad_one_are_kept(tmp_path):
    text = as_csv(ROWS[:3]) + "1,oops,2\n"
    *lines, error = run_on(text, COMBINATIONS["every-step"], tmp_path, code=1).splitlines()
    assert [line.split()[0] for line in lines] == ["step", "1", "2", "3"]
    assert "line 4, column 2 holds 'oops'" in error


def test_a_pipe_is_answered_row_by_row(tmp_path):
    path = saved(COMBINATIONS["scaled"], tmp_path)
    command = [LSTMCLI, "run", "-", "-m", path, "--window", "2", "-f", "jsonl"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["timeout", "100", *command], env=ENV, **pipes) as process:
        print("a,b,c\n1,2,3", file=process.stdin, flush=True)
        for step in 2, 3:
            print("4,5,6", file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["step"] == step
    assert process.returncode == 0
    done = run(*command[1:], stdin=b"0,1,2\n" + as_csv(ROWS[:5]).encode(), code=1)
    assert (done.stdout, "stdin: line 1 counts the columns" in done.stderr) == ("", True)


def test_a_model_that_flattens_its_steps_asks_for_a_window(tmp_path):
    assert "use --window" in run_on(as_csv(ROWS[:30]), COMBINATIONS["flatten"], tmp_path, code=1)


def test_lstmcli_model_applies_only_where_it_fits(tmp_path):
    sensor = saved(dataclasses.replace(COMBINATIONS["mean"], takes=Input.sequence(3)), tmp_path)
    export = "export", "--to", "onnx", "-o", tmp_path / "m.onnx", "--force"
    for name, inputs in (str(sensor), 3), ("numbers", 28):
        invoke(*export, model_in_environment=name)
        assert "Wrote" in invoke("import", tmp_path / "m.onnx", "-o", tmp_path / f"{inputs}.npz")
        assert lstmcli.load_model(tmp_path / f"{inputs}.npz").inputs == inputs
    assert "a line of writing" in invoke(*export, "-m", "numbers", code=1)
    assert "--model" in invoke("verify", "a", "b", model_in_environment="numbers", code=2)
