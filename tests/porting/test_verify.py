import dataclasses
import json

import numpy as np
import pytest
from PIL import Image

import lstmcli
from lstmcli.network.modelfile import save_model
from lstmcli.porting.importers.importing import import_model
from lstmcli.porting.verify.compare import compare
from lstmcli.porting.verify.dump import read_dump, read_outputs
from tests.helpers import ARTICLE, random_model, run
from tests.porting.support import FIXTURES, MODELS

MODEL = random_model(units=(4, 3), dense=(5, 10), last="softmax", mean=0.1, std=0.3)
PIXELS = np.reshape(ARTICLE["cases"][0]["pixels"], (28, 28))
IMAGE = np.float32(PIXELS / 255)


def logistic(z):
    return 1 / (1 + np.exp(-np.clip(z, -500, 500)))


def port(model, image=IMAGE, columns="h", *, order="ifgo", runs=1, forget=0, gate=logistic,
         candidate=np.tanh, feed=None, kernel=None, recurrent=None, bias=None):  # fmt: skip
    """An LSTM in float64 that shares no code with the engine, with a switch for each mistake."""
    states = [np.zeros((2, layer.units)) for layer in model.lstms]
    fed = feed(image) if feed else (image - model.mean) / model.std
    for _ in range(runs):
        lines = [f"step,layer,unit,{','.join(columns)}"]
        for step, x in enumerate(np.float64(fed), 1):
            for index, (layer, (h, c)) in enumerate(zip(model.lstms, states, strict=True)):
                z = x @ (kernel or np.array)(layer.kernel) + (bias(index) if bias else layer.bias)
                z += h @ (recurrent or np.array)(layer.recurrent_kernel)
                z = dict(zip(order, np.split(z, 4), strict=True))
                v = {"i": gate(z["i"]), "f": gate(z["f"] + forget), "o": gate(z["o"])}
                v["g"] = candidate(z["g"])
                c[:] = v["c"] = v["f"] * c + v["i"] * v["g"]
                h[:] = x = v["h"] = v["o"] * np.tanh(c)
                for unit in range(layer.units):
                    values = ",".join(f"{v[name][unit]:f}" for name in columns)
                    lines.append(f"{step},{index},{unit},{values}")
    return "\n".join(lines) + "\n"


@pytest.fixture
def check(tmp_path):
    def check(text, model=MODEL, image=IMAGE, outputs=None):
        (tmp_path / "dump.csv").write_text(text, encoding="utf-8")
        dump = read_dump(str(tmp_path / "dump.csv"), model, len(image))
        return compare(model, image, dump, outputs, 1e-4)

    return check


def reshaped(w):
    return w.T.reshape(w.shape)


def transposed(w):
    rows, columns = w.shape
    return np.array([[w.flat[j * rows + k] for j in range(columns)] for k in range(rows)])


MISTAKES = [
    ("gate-order", {"order": "iofg"}),
    ("gate-order", {"order": "igfo", "forget": 1}),
    ("kernel-layout", {"kernel": transposed}),
    ("kernel-layout", {"recurrent": reshaped}),
    ("kernel-layout", {"kernel": reshaped, "recurrent": reshaped}),
    ("kernel-layout", {"kernel": reshaped, "recurrent": transposed}),
    ("kernel-layout", {"recurrent": lambda w: np.hstack([b.T for b in np.hsplit(w, 4)])}),
    ("forget-bias", {"forget": 1}),
    ("forget-bias", {"forget": -1}),
    ("missing-bias", {"bias": lambda index: 0}),
    ("sigmoid-candidate", {"candidate": logistic}),
    ("gate-activation", {"gate": lambda z: np.clip(0.2 * z + 0.5, 0, 1)}),
    ("gate-activation", {"gate": lambda z: np.clip(z / 6 + 0.5, 0, 1)}),
    ("state-not-reset", {"runs": 2}),
    ("input-scale", {"feed": lambda x: x * 255}),
    ("input-scale", {"feed": lambda x: (x * 255 - 0.1) / 0.3}),
    ("input-scale", {"feed": lambda x: x}),
    ("input-inverted", {"feed": lambda x: (1 - x - 0.1) / 0.3}),
    ("input-transposed", {"feed": lambda x: (x.T - 0.1) / 0.3}),
    (None, {"forget": 0.5}),
    (None, {"order": "iofg", "candidate": logistic}),
]


@pytest.mark.parametrize("columns", ["h", "ifgoch"])
@pytest.mark.parametrize(("cause", "switches"), MISTAKES)
def test_each_mistake_is_named(check, cause, switches, columns):
    assert check(port(MODEL, columns=columns, **switches)).difference.cause == cause


def test_where_a_mistake_first_shows(check):
    def place(**switches):
        first = check(port(MODEL, columns="ifgoch", **switches)).difference
        return first.step, first.layer, first.unit, first.value

    assert place(forget=1) == (1, 0, 0, "f")
    assert place(candidate=logistic) == (1, 0, 0, "g")
    assert place(recurrent=reshaped)[:2] == (2, 0)  # h starts at zero
    assert place(feed=lambda x: (x * 255 - 0.1) / 0.3)[:2] == (8, 0)  # seven rows are blank


def test_a_mistake_in_one_layer(check):
    first = check(port(MODEL, bias=lambda index: 0 if index else MODEL.lstms[0].bias)).difference
    assert (first.layer, first.cause) == (1, "missing-bias")


def test_pytorchs_second_bias_left_out(check):
    import onnx

    graph = onnx.load(FIXTURES / "torch-traced.onnx").graph
    tensors = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer}
    biases = [
        tensors[node.input[3]].reshape(2, 4, -1) for node in graph.node if node.op_type == "LSTM"
    ]
    model, image = import_model(FIXTURES / "torch-traced.onnx"), IMAGE[:, 10:15]
    dump = port(model, image, bias=lambda index: biases[index][0, [0, 2, 3, 1]].ravel())
    first = check(dump, model, image).difference
    assert first.cause == "missing-bias"
    assert "bias_hh" in first.explanation


@pytest.mark.parametrize("model", [MODEL, MODELS["article"], MODELS["default"]])
def test_a_correct_port_matches(check, model):
    result = check(port(model, columns="ifgoch"), model)
    assert result.difference is None
    assert result.compared == 28 * 6 * sum(layer.units for layer in model.lstms)


@pytest.mark.parametrize(
    "value", ["0.999", "nan", "-inf", "-nan(ind)", "nan(snan)", "1.#QNAN0", "-1.#IND00", "1.#INF00"]
)
def test_one_wrong_value_is_located_and_not_explained(check, value):
    lines = port(MODEL).splitlines()
    lines[-2] = f"28,1,1,{value}"
    first = check("\n".join(lines)).difference
    assert (first.step, first.layer, first.unit, first.value, first.cause) == (28, 1, 1, "h", None)


def test_a_cause_must_reproduce_the_whole_dump(check):
    assert check(port(MODEL, forget=1)[:-9] + "0.999\n").difference.cause is None


def test_too_few_decimals(check):
    header, *lines = port(MODEL).splitlines()
    rows = (line.rpartition(",") for line in lines)
    first = check("\n".join([header, *(f"{at},{float(h):.3f}" for at, _, h in rows)])).difference
    assert first.cause is None
    assert "--tolerance 0.001" in first.explanation


def test_a_match_says_what_it_did_not_cover(check):
    header, *lines = port(MODEL).splitlines()
    result = check("\n".join([header, *lines[-2:]]))
    assert result.difference is None
    assert result.not_covered == [
        "the columns i, f, g, o, c",
        "27 of the 28 steps",
        "layer 0",
        "some units or steps of layer 1",
        "the outputs (add --outputs)",
    ]


def test_a_dump_from_a_spreadsheet(check):
    header, *lines = port(MODEL, columns="hc").replace(",", ";").replace(".", ",").splitlines()
    result = check("\r\n".join(["\ufeff" + header.upper(), ";;;;", *reversed(lines), ";;;;"]))
    assert (result.difference, result.compared) == (None, 28 * 7 * 2)


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("{},note", "{},after the update; fine"),
        ("my tag,{}", 'v1.2 "b",{}'),
        ("{},note", '{},"a, b"'),
        ("{},note,more", "{},,"),
    ],
)
def test_a_column_of_text_is_ignored(check, header, row):
    first, *lines = port(MODEL).splitlines()
    result = check("\n".join(["My port", header.format(first), *map(row.format, lines)]))
    assert (result.difference, result.compared) == (None, 28 * 7)
    assert "the dump's other columns" in result.not_covered[1]


@pytest.mark.parametrize("text", ["-nan(ind)\n-1.#INF00\n", "{-nan(ind), -1.#INF00}"])
def test_outputs_that_are_not_finite_as_c_prints_them(tmp_path, text):
    (tmp_path / "y").write_text(text)
    outputs = read_outputs(str(tmp_path / "y"), (2,))
    np.testing.assert_equal(outputs, [np.nan, -np.inf])


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("step,layer,unit,h,note\n1,0,0,oops,fine\n", "line 2, column 4 holds 'oops'"),
        ("", "empty"),
        ("step,layer,unit,h\n", "no rows"),
        ("1,0,0,0.5\n", "no header"),
        ("step,layer,unit\n1,0,0\n", "no column of values"),
        ("step,unit,h\n1,0,0.5\n", "no layer column"),
        ("step,layer,unit,c,C\n1,0,0,1,1\n", "two columns named c"),
        ("step,layer,unit,h\n0,0,0,0.5\n", "line 2 has step 0, but the input has steps 1 to 28"),
        ("step,layer,unit,h\n1.5,0,0,0.5\n", "step 1.5"),
        ("step,layer,unit,h\n1,2,0,0.5\n", "layers 0 to 1"),
        ("step,layer,unit,h\n1,1,3,0.5\n", "units 0 to 2"),
        ("step,layer,unit,h\n1,0,0,1\n2,0,0,1\n1,0,0,1\n", "lines 2 and 4"),
    ],
)
def test_dumps_that_cannot_be_used(check, text, named):
    with pytest.raises(lstmcli.Error, match=named):
        check(text)


def test_wrong_outputs(check):
    def first(**changes):
        last = dataclasses.replace(MODEL.denses[1], **changes)
        mistaken = dataclasses.replace(MODEL, layers=(*MODEL.layers[:-1], last))
        return check(port(MODEL), outputs=lstmcli.forward(mistaken, [IMAGE])[0]).difference

    assert first() is None
    assert first(bias=np.zeros(10)).cause == "missing-bias"
    assert first(kernel=transposed(MODEL.denses[1].kernel)).cause == "kernel-layout"
    assert "ends in linear" in first(activation="linear").explanation
    assert first(bias=np.arange(10)).value == "output"


@pytest.mark.parametrize(
    "text",
    [
        "0.5,1.5",
        "0.5\n1.5\n",
        "{ 0.500000  1.500000  }",
        "[[0.5, 1.5]]",
        "a;b\n0,5;1,5",
        "n,y\n0,0.5\n1,1.5",
    ],
)
def test_outputs_as_programs_print_them(tmp_path, text):
    (tmp_path / "y").write_text(text)
    assert read_outputs(str(tmp_path / "y"), (2,)).tolist() == [0.5, 1.5]
    with pytest.raises(lstmcli.Error, match="10 outputs"):
        read_outputs(str(tmp_path / "y"), (10,))


def test_the_command_with_the_articles_own_numbers(tmp_path):
    case = ARTICLE["cases"][0]
    Image.fromarray(np.uint8(PIXELS)).save(tmp_path / "7.png")
    np.save(tmp_path / "7.npy", IMAGE)
    (tmp_path / "y").write_text(str(case["outputs"]))
    rows = [f"{step + 1},{unit},{h}" for (step, unit), h in np.ndenumerate(case["h"])]

    def verify(*arguments, code):
        (tmp_path / "dump").write_text("\n".join(["step,unit,h", *rows]))
        return run("verify", "dump", *arguments, code=code, cwd=tmp_path)

    assert "--model" in verify("7.png", code=2).stderr
    assert "always 0" in verify("7.png", "-m", "article", "--outputs", "y", code=0).stdout
    rows[9] = "5,1,nan"
    record = json.loads(verify("7.npy", "-m", "article", "-f", "json", code=3).stdout)
    fields = [
        record[name] for name in ("match", "step", "layer", "unit", "value", "theirs", "cause")
    ]
    assert fields == [False, 5, 0, 1, "h", None, None]
    assert "NaN" in record["message"]


@pytest.mark.parametrize(("kind", "white"), [(2, 15), (2, 100), (5, 100), (2, 1000), (5, 60000)])
def test_a_pgm_is_divided_by_its_own_maximum(tmp_path, kind, white):
    levels = np.random.default_rng(0).integers(0, white // 4 + 1, (28, 28))
    body = levels.astype(">u2" if white > 255 else "u1").tobytes()
    if kind == 2:
        body = " ".join(map(str, levels.flat)).encode()
    image = f"P{kind}\r\n# 9 by 9\n28 28\n{white}\n".encode() + body
    (tmp_path / "in.pgm").write_bytes(image)
    (tmp_path / "dump").write_text(port(MODELS["article"], levels / white))
    source = "in.pgm" if kind == 2 else "-"
    done = run("verify", "dump", source, "-m", "article", stdin=image, cwd=tmp_path)
    assert done.stdout.startswith("Match")


@pytest.mark.parametrize(
    "kept",
    [7, "ab", [[0] * 16], [[0] * 16, [0] * 5], [["x"] * 16, [0] * 12], [None, {}], [[[]], 1]],
)
def test_malformed_second_biases_are_named(tmp_path, kept):
    save_model(dataclasses.replace(MODEL, provenance={"_second_biases": kept}), tmp_path / "m.npz")
    model = lstmcli.load_model(tmp_path / "m.npz")
    (tmp_path / "dump").write_text(port(MODEL, forget=0.5))
    with pytest.raises(lstmcli.Error, match=r"m\.npz: the _second_biases .* import it again"):
        compare(model, IMAGE, read_dump(str(tmp_path / "dump"), model, 28), None, 1e-4)
