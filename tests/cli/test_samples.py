"""`lstmcli samples`, and the errors that lead to it."""

import shlex

import pytest
from click.testing import CliRunner

import lstmcli
from lstmcli.cli.samples import command
from tests.helpers import SAMPLE_IMAGES, SAMPLES


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def samples(*arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False).stdout


def test_it_writes_the_samples_and_commands_that_name_them(tmp_path):
    _, *commands = samples("my lesson/one").splitlines()
    folder = tmp_path / "my lesson" / "one"
    for sample in *SAMPLE_IMAGES, SAMPLES / "toy.csv", SAMPLES / "memory.npz":
        assert (folder / sample.name).read_bytes() == sample.read_bytes()
    assert not list(folder.rglob("*.py*"))
    paths = [word for each in commands for word in shlex.split(each) if "/" in word]
    assert paths
    assert all((tmp_path / path).exists() for path in paths)


def test_a_changed_sample_is_replaced_only_with_force(tmp_path):
    assert samples() == samples()
    toy = tmp_path / "samples" / "toy.csv"
    toy.write_text("mine")
    with pytest.raises(lstmcli.Error, match=r"toy\.csv: already exists; add --force"):
        samples()
    assert toy.read_text() == "mine"
    samples("--force")
    assert toy.read_bytes() == (SAMPLES / "toy.csv").read_bytes()
    with pytest.raises(lstmcli.Error, match="is a file; name a folder"):
        samples(str(toy))


@pytest.mark.parametrize("folder", ["samples", "./samples", "photos"])
@pytest.mark.parametrize(
    ("use", "name"),
    [(lstmcli.predict, "7-ruled.jpg"), (lstmcli.trace, "toy.csv"), (lstmcli.load_model, "toy.npz")],
)
def test_a_missing_sample_points_to_the_command(use, name, folder):
    with pytest.raises(lstmcli.Error, match="no such") as raised:
        use(f"{folder}/{name}")
    assert ("`lstmcli samples`" in str(raised.value)) == (folder != "photos")
