import dataclasses
import json

import numpy as np
import pytest

import lstmcli
from lstmcli.evaluation import NumberEvaluation
from lstmcli.network.modelfile import save_model
from lstmcli.results.numbers import Number
from tests.drawing import sheet
from tests.helpers import SEVEN, run


def test_what_each_threshold_leaves_by_hand():
    evaluation = NumberEvaluation(threshold=0.85)
    for label, status, text, confidence in [
        ("12", "ok", "12", 0.999),
        ("12", "ok", "17", 0.96),
        ("#", "ok", "1", 0.9),
        ("5", "ok", "5", 0.6),
        ("5", "unsure", "5", 0.99),  # for another reason than its confidence
        ("5", "several", None, None),
        ("5", "blank", None, None),
    ]:
        evaluation.add("", label, Number(status=status, text=text, confidence=confidence))
    summary = evaluation.summary()
    rows = {row.pop("min_confidence"): tuple(row.values()) for row in summary["thresholds"]}
    assert [rows[each] for each in (0.5, 0.85, 0.9, 0.95, 0.99)] == [
        (4, 2, 2),
        (3, 3, 2),
        (3, 3, 2),
        (2, 4, 1),
        (1, 5, 0),
    ]
    assert (summary["statuses"]["ok"], summary["statuses"]["unsure"]) == (3, 2)


def test_eval_counts_below_its_own_threshold_too(tmp_path):
    for folder, digit in (2, 2), (4, 7):
        (tmp_path / str(folder)).mkdir()
        sheet(digit).save(tmp_path / str(folder) / "a.png")
    summary = json.loads(run("eval", tmp_path, "--min-confidence", 1, "-f", "json").stdout)
    first, *_, last = summary["thresholds"]
    assert first == {"min_confidence": 0.5, "ok": 2, "to_review": 0, "wrong_ok": 1}
    assert last == {"min_confidence": 1, "ok": 0, "to_review": 2, "wrong_ok": 0}
    assert summary["ok_share"] == 0


@pytest.mark.parametrize(("command", "name"), [("predict", "default"), ("read", "numbers")])
def test_a_threshold_out_of_reach_gets_a_warning(tmp_path, command, name):
    model = lstmcli.load_model(name)
    head = model.layers[-1]
    # Whatever it is shown, its scores are 0.7 for output 0 and the same for all the others.
    scores = np.r_[0.7, np.full(head.units - 1, 0.3 / (head.units - 1))]
    head = dataclasses.replace(head, kernel=0 * head.kernel, bias=np.log(scores).astype("f"))
    flat = dataclasses.replace(model, layers=(*model.layers[:-1], head), temperature=1.0)
    save_model(flat, tmp_path / "flat.npz")
    warning = run(command, SEVEN, "-m", tmp_path / "flat.npz", "--min-confidence", 0.8).stderr
    assert "a threshold of 0.8 leaves nearly everything unsure" in warning
    assert command == "read" or "seldom passes 0.7," in warning.replace("0.6999", "0.7")
    assert not run(command, SEVEN, "--min-confidence", 0.8).stderr
