"""Whatever is done to a file, it is read or refused in one line."""

import io
import pickle
import random
import zipfile

import numpy as np
import pytest

import lstmcli
from lstmcli.network.modelfile import save_model
from lstmcli.porting.exporters import coef_export
from lstmcli.porting.importers.importing import import_model
from lstmcli.porting.importers.pytorch import pickles
from lstmcli.porting.verify.compare import compare
from lstmcli.porting.verify.dump import read_dump, read_outputs
from tests.helpers import random_model
from tests.porting.support import FIXTURES, refusal

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
MODEL = random_model(inputs=2, units=(2,), dense=(3,), last="sigmoid")
PIECES = [b"\0", b"\xff" * 8, b"{", b"}", b"/*", b",", b";", b"\n", b"-", b"nan", b"9" * 30, b"e99"]


def damaged(data, count=300):
    rng = random.Random(0)
    for _ in range(count):
        copy = bytearray(data)
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randint(0, len(copy)), rng.randint(0, len(copy))
            piece = rng.choice(
                [b"", rng.randbytes(1), rng.choice(PIECES), copy[other : other + 20]]
            )
            copy[at : at + rng.choice([0, 1, len(piece), len(piece), len(copy)])] = piece
        yield bytes(copy)


def survive(path, versions, read):
    errors = []
    for data in versions:
        path.write_bytes(data)
        try:
            read(path)
        except lstmcli.Error as error:
            errors.append(error)
    assert len(errors) > 50
    # Each names the file, and has advice after its cause.
    assert [str(e) for e in errors if e.path != str(path) or "; " not in e.reason] == []


def zipped(members):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w") as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return saved.getvalue()


def damaged_inside(data, ending):
    """Damage to one member, which a zip's checksums would otherwise catch first."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    [name] = [name for name in members if name.endswith(ending)]
    return (zipped(members | {name: version}) for version in damaged(members[name]))


@pytest.mark.parametrize("is_zip", [True, False])
def test_pickles(tmp_path, is_zip):
    torch = pytest.importorskip("torch", reason="PyTorch makes the file")
    torch.manual_seed(0)
    saved = io.BytesIO()
    torch.save(torch.nn.LSTM(2, 2).state_dict(), saved, _use_new_zipfile_serialization=is_zip)
    versions = damaged_inside(saved.getvalue(), "data.pkl") if is_zip else damaged(saved.getvalue())
    survive(tmp_path / "m.pt", versions, import_model)


def test_pickles_that_nest_without_end(tmp_path):
    wide, ring = (), []
    for _ in range(100):
        wide = (wide, wide)  # 2 ** 100 leaves, were it walked as a tree
    ring.append(ring)
    (tmp_path / "m.pt").write_bytes(zipped({"m/data.pkl": pickle.dumps([wide, ring])}))
    assert "no state dict" in refusal(tmp_path / "m.pt")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_sound_pickles_give_what_pickle_gives(protocol):
    value = {"a": [1, -70000, 2**70, 0.5, None, True], "é": ((), (1,), (1, 2, 3, 4)), "b": {}}
    assert pickles.load(io.BytesIO(pickle.dumps(value, protocol)), frozenset()) == value


def test_coef(tmp_path):
    survive(tmp_path / "coef.h", damaged(coef_export.write(MODEL)), import_model)


def test_onnx(tmp_path):
    survive(tmp_path / "m.onnx", damaged((FIXTURES / "keras3.onnx").read_bytes()), import_model)


def test_a_keras_config(tmp_path):
    versions = damaged_inside((FIXTURES / "keras3-rescaling.keras").read_bytes(), "config.json")
    survive(tmp_path / "m.keras", versions, import_model)


@pytest.mark.parametrize("member", ["header.npy", "0.kernel.npy"])
def test_the_model_file(tmp_path, member):
    save_model(MODEL, tmp_path / "m.npz")
    data = (tmp_path / "m.npz").read_bytes()
    survive(tmp_path / "m.npz", [*damaged(data), *damaged_inside(data, member)], lstmcli.load_model)


def test_dumps_and_outputs(tmp_path):
    sequence = np.ones((2, 2), np.float32)
    dump = b"step,layer,unit,c,h\n1,0,0,0.25,-0.5\n1,0,1,0.5,0.125\n2,0,1,1e-3,0.75\n"

    def verify(path):
        assert compare(MODEL, sequence, read_dump(path, MODEL, 2), None, 1e-4).difference

    survive(tmp_path / "dump.csv", damaged(dump), verify)
    survive(
        tmp_path / "y",
        damaged(b"[0.5, 0.25, 1e-3]"),
        lambda path: read_outputs(path, (MODEL.outputs,)),
    )
