"""`weights/train.py`, as its README runs it."""

import runpy

import pytest

from lstmcli.errors import Error
from lstmcli.training import sources
from tests.helpers import ROOT

pytest.importorskip("torch", reason="training needs PyTorch, from lstmcli[train]")


def test_mnist_is_found_wherever_the_shell_sorts_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sources, "load_glyphs", lambda *_: None)
    monkeypatch.setattr("gc.freeze", lambda: None)
    (tmp_path / "mnist").mkdir()  # empty, so the refusal names the set that was taken
    main = runpy.run_path(str(ROOT / "weights" / "train.py"))["main"]
    with pytest.raises(Error, match=r"^mnist: "):
        main(["default", "bhmsds.zip", "mnist", "swiss.zip"], standalone_mode=False)
