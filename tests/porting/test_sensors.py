"""Models as people have them for small chips, held to their frameworks' own outputs."""

import json
import re

import numpy as np
import onnxruntime
import pytest

import lstmcli
from tests.porting.support import FIXTURES, MAKE_QEMU, in_qemu, invoke, needs, run_in_c, shell

SENSORS = FIXTURES / "sensors"
CASES = {
    folder.name: json.loads((folder / "case.json").read_text(encoding="utf-8"))
    for folder in sorted(SENSORS.iterdir())
}


def arrays(name):
    return np.load(SENSORS / name / "input.npy"), np.load(SENSORS / name / "expected.npy")


def check(name):
    return "--check", SENSORS / name / "input.npy", SENSORS / name / "expected.npy"


def imported(name, folder):
    case, path = CASES[name], folder / "model.npz"
    options = *case["options"], *(check(name) if case.get("weights_only") else ())
    invoke("import", SENSORS / name / case["file"], "-o", path, *options)
    return path


def in_int8(name, folder, *options):
    options = "--calibrate", SENSORS / name / "calibrate.csv", "-o", folder, *options
    invoke("export", "--to", "c", "--int8", "-m", imported(name, folder), *options)


@needs("gcc")
@pytest.mark.parametrize("name", CASES)
def test_forward_run_c_and_onnx_take_what_the_framework_took(tmp_path, name):
    path, (batch, expected) = imported(name, tmp_path), arrays(name)
    assert lstmcli.load_model(path).takes.kind == "sequence"
    np.testing.assert_allclose(lstmcli.forward(path, batch), expected, 0, 1e-4, strict=True)

    np.savetxt(tmp_path / "x.csv", batch[0], delimiter=",")
    lines = invoke("run", tmp_path / "x.csv", "-m", path, "-f", "jsonl").splitlines()
    rows = [json.loads(line)["y"] for line in lines if not line.startswith("lstmcli:")]
    np.testing.assert_allclose(np.ravel(rows), expected[0].ravel(), 0, 1e-4)

    invoke("export", "--to", "c", "-m", path, "--steps", batch.shape[1], "-o", tmp_path)
    np.testing.assert_allclose(run_in_c(tmp_path, batch), expected.reshape(len(batch), -1), 0, 1e-4)
    invoke("export", "--to", "onnx", "-m", path, "-o", tmp_path / "m.onnx")
    [outputs] = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"input": batch})
    np.testing.assert_allclose(outputs, expected, 0, 1e-4, strict=True)


@needs("gcc")
@pytest.mark.parametrize("name", [name for name in CASES if CASES[name].get("int8")])
def test_int8_agrees_with_the_framework(tmp_path, name):
    batch, expected = arrays(name)
    in_int8(name, tmp_path)
    header = tmp_path / "lstm.h"
    assert ("LSTM_INPUT_SCALE" in header.read_text()) == (name != "int8-one-input-scale")
    # A stream is longer than the windows of the calibration.
    header.write_text(re.sub(r"(?<=LSTM_STEPS )\d+", str(batch.shape[1]), header.read_text()))
    outputs = run_in_c(tmp_path, batch).reshape(expected.shape)
    if CASES[name].get("classifier"):
        assert np.mean(outputs.argmax(axis=1) == expected.argmax(axis=1)) >= 0.98
    else:
        assert np.abs(outputs - expected).max() <= 0.02 * np.ptp(expected)


@in_qemu
def test_an_activity_recogniser_runs_on_a_cortex_m0_with_no_floating_point(tmp_path):
    in_int8("har-int8", tmp_path, "--target", "cortex-m0")
    assert "passed" in shell(MAKE_QEMU, tmp_path)
    assert not re.search("__aeabi_[fd]", shell("arm-none-eabi-nm lstm_test.elf", tmp_path))


def test_a_stream_has_any_number_of_steps(tmp_path):
    for name in "stateful", "keras3-states-first":
        model = lstmcli.load_model(imported(name, tmp_path))
        assert model.takes.shape[0] is None
        (tmp_path / "model.npz").unlink()


def test_check_tells_whether_every_call_of_a_stream_was_kept(tmp_path):
    batch, expected = arrays("stateful")
    np.save(tmp_path / "last.npy", expected[:, -1])
    options = "--check", SENSORS / "stateful" / "input.npy", tmp_path / "last.npy"
    said = invoke("import", SENSORS / "stateful" / "model.keras", "-o", tmp_path / "m", *options)
    assert "it reads the last step" in said
    np.testing.assert_allclose(lstmcli.forward(tmp_path / "m", batch), expected[:, -1], 0, 1e-4)


@pytest.mark.parametrize("shape", [(5, 32, 6), (5, 4, 8, 6)])
def test_check_takes_sub_windows_as_rows_or_as_keras_did(tmp_path, shape):
    name = "har-time-distributed"
    np.save(tmp_path / "x.npy", arrays(name)[0].reshape(shape))
    options = "--check", tmp_path / "x.npy", SENSORS / name / "expected.npy", "-o", tmp_path / "m"
    assert "20 outputs agree" in invoke("import", SENSORS / name / "model.keras", *options)


def test_a_part_of_a_sub_window_is_refused(tmp_path):
    np.save(tmp_path / "x.npy", np.zeros((9, 3)))
    path = imported("keras3-any-sub-windows", tmp_path)
    assert "sub-windows of 4" in invoke("run", tmp_path / "x.npy", "-m", path, code=1)


def test_info_counts_each_sub_window(tmp_path):
    cost = json.loads(invoke("info", imported("har-time-distributed", tmp_path), "-f", "json"))["c"]
    convolution, lstm = 6 * 3 * 6 * 6, (3 * 6 + 8) * 32  # for each of the 4 sub-windows
    assert cost["multiply_adds"] == 4 * (convolution + lstm) + 8 * 4


def test_the_trace_of_a_skip_ends_in_the_frameworks_output(tmp_path):
    path, (batch, expected) = imported("weights-skip", tmp_path), arrays("weights-skip")
    np.save(tmp_path / "x.npy", batch[0])
    said = invoke("trace", tmp_path / "x.npy", "-m", path)
    heading, row = said.splitlines()[-2:]
    assert heading.endswith("+ input")
    assert float(row.split()[-1]) == pytest.approx(expected[0, -1, 0], abs=1e-4)


def test_the_trace_of_a_decoder_shows_what_it_is_fed(tmp_path):
    path, (batch, _) = imported("autoencoder", tmp_path), arrays("autoencoder")
    encoder, decoder = lstmcli.trace(batch[0], path)
    np.testing.assert_array_equal(decoder.x, np.tile(encoder.h[-1], (12, 1)))
    np.save(tmp_path / "x.npy", batch[0])
    trace = "trace", tmp_path / "x.npy", "-m", path
    assert "repeat it for 12 steps" in " ".join(invoke(*trace).split())
    assert "Output:" not in invoke(*trace, "--layer", 0)  # the encoder's steps give none
