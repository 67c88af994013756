"""A small file cannot make `import` take much memory."""

import struct
import subprocess
import sys
import zipfile

import onnx
import pytest

from lstmcli.porting.importers.importing import import_model
from tests.porting.support import FIXTURES, refusal

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
# VmHWM, unlike getrusage, does not count the process that started this one.
MEASURE = """
import pathlib, sys, lstmcli
from lstmcli.porting.importers.importing import import_model
try:
    import_model(pathlib.Path(sys.argv[1]))
except lstmcli.Error as error:
    print(error.reason)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def refusal_and_megabytes(path):
    reason, peak = subprocess.check_output([sys.executable, "-c", MEASURE, path]).splitlines()
    return reason.decode(), int(peak) / 1000


@on_linux
def test_an_h5_whose_text_claims_to_be_huge(tmp_path):
    data = (FIXTURES / "keras2-stacked.h5").read_bytes()
    # An attribute's text is stored as its length and the address of the heap that holds it.
    reference = struct.pack("<IQ", len("2.22.0"), data.index(b"GCOL"))
    assert reference in data
    (tmp_path / "m.h5").write_bytes(data.replace(reference, b"\0\0\0\x30" + reference[4:]))
    reason, megabytes = refusal_and_megabytes(tmp_path / "m.h5")
    assert "damaged" in reason
    assert megabytes < 300


@on_linux
def test_an_onnx_file_of_millions_of_empty_nodes(tmp_path):
    nodes = b"\x0a\0" * 2**22
    (tmp_path / "m.onnx").write_bytes(b"\x08\x08\x3a\x80\x80\x80\x04" + nodes)  # 2 ** 23 bytes
    reason, megabytes = refusal_and_megabytes(tmp_path / "m.onnx")
    assert "damaged" in reason
    assert megabytes < 300


@on_linux
def test_the_limit_is_lifted_afterwards():
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    import_model(FIXTURES / "keras2-stacked.h5")
    refusal(FIXTURES / "cases" / "keras2-embedding" / "model.h5")
    assert resource.getrlimit(resource.RLIMIT_AS) == before


def test_too_many_onnx_nodes(tmp_path):
    model = onnx.ModelProto(ir_version=8, graph={"node": [{}] * 100_001})
    onnx.save(model, tmp_path / "m.onnx")
    assert "past the limit of 100,000" in refusal(tmp_path / "m.onnx")


def test_too_many_zip_entries(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.pt", "w") as archive:
        archive.writestr("m/data.pkl", b"")
        archive.filelist *= 100_001
    assert "100,001 zip entries" in refusal(tmp_path / "m.pt")


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_compression_that_cannot_be_read_in_pieces(tmp_path, method):
    with zipfile.ZipFile(tmp_path / "m.keras", "w", method) as archive:
        archive.writestr("config.json", b"{}")
    assert "anything but deflate" in refusal(tmp_path / "m.keras")


def test_a_huge_config(tmp_path):
    with zipfile.ZipFile(tmp_path / "m.keras", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", b'{"keras_version": "3.0.0"}')
        archive.writestr("config.json", b" " * 10**7 + b"{}")
    assert "past the limit of 10,000,000" in refusal(tmp_path / "m.keras")
