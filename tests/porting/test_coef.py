import re
import subprocess

import numpy as np
import pytest

import lstmcli
from lstmcli.porting.exporters import coef_export
from lstmcli.porting.importers.importing import import_model
from tests.helpers import ARTICLE, random_model
from tests.porting.support import FIXTURES, MODELS, assert_same_layers, needs, refusal

TYPED = "".join(
    f"float {name}{''.join(f'[{n}]' for n in np.shape(values))} =\n"
    + str(values).replace("[", "{").replace("]", "}").replace("}, ", "},\n")
    + ";\n"
    for name, values in ARTICLE["coefficients"].items()
)
STYLES = {
    "plain": TYPED,
    "qualified": TYPED.replace("float", "static const double").replace(" =", " PROGMEM ="),
    "attributes": TYPED.replace(" =", " __attribute__((aligned(16))) ="),
    "suffixes": re.sub(r"(\.\d+)", r"\1F", TYPED),
    "flat": TYPED.replace("{{", "{").replace("}}", "}").replace("},\n{", ",\n"),
    "unsized": re.sub(r"(\[\d+\])+", "[]", TYPED.replace("{{", "{").replace("}}", "}")).replace(
        "},\n{", ","
    ),
    "macros": "#define H 2\n#define G (4 * H)\n"
    + TYPED.replace("[2]", "[H]").replace("[8]", "[G]"),
    "comments": "/* float old[1] = {1}; */\n" + TYPED.replace(",\n", ", // 输入门 {9}; /*\n"),
    "trailing commas": TYPED.replace("}", ",}"),
    "with a sample": TYPED + "float sample[2] = {0., 1.};",
    "windows": "\ufeff" + TYPED.replace("\n", "\r\n"),
    "hexadecimal": re.sub(r"\d\.\d+", lambda number: float(number[0]).hex(), TYPED),
}


@pytest.mark.parametrize("style", STYLES)
def test_as_people_type_it(tmp_path, style):
    (tmp_path / "coef.txt").write_bytes(STYLES[style].encode())
    model, case = import_model(tmp_path / "coef.txt"), ARTICLE["cases"][1]
    outputs = lstmcli.forward(model, np.reshape(case["pixels"], (1, 28, 28)) / 255)
    np.testing.assert_allclose(outputs[0], case["outputs"], atol=1e-5)
    assert_same_layers(model, MODELS["article"])
    assert model.reads_digits


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("0.26724398, ", "", "223 numbers in rows of 7 or 8"),
        ("0.33461186,", "0.33461186", "line 3: '0.33461186 -0.21897568' is not a number"),
        ("0.33461186", "NAN", "'NAN' is not a number"),
        ("0.33461186", "1e99", "not finite"),
        ("[28][8]", "[8][28]", "transposed"),
        ("[28][8]", "[29][8]", "lstm_weights[29][8] has 224"),
        ("float dense_bias", "// ", "no array dense_bias"),
        ("float dense_bias", "float lstm2_bias[1] = {1}; float dense_bias", "lstm2_bias"),
        ("float dense_bias", "float lstm_bias[1] = {1}; float dense_bias", "a second lstm_bias"),
        ("-0.03688832};", "-0.036", "do not close"),
    ],
)
def test_slips_are_explained(tmp_path, old, new, named):
    (tmp_path / "coef.h").write_text(TYPED.replace(old, new))
    assert named in refusal(tmp_path / "coef.h")


def test_an_export_has_the_articles_shapes_and_floats(tmp_path):
    (tmp_path / "coef.h").write_bytes(coef_export.write(MODELS["article"]))
    declared = re.compile(r"^float .*\]", re.MULTILINE)
    assert declared.findall((tmp_path / "coef.h").read_text()) == declared.findall(TYPED)
    assert_same_layers(import_model(tmp_path / "coef.h"), MODELS["article"])


@needs("gcc")
def test_a_c_program_uses_an_export_unchanged(tmp_path):
    model = random_model(units=(5,), last="sigmoid", mean=0.2, std=0.4)
    (tmp_path / "coef.h").write_bytes(coef_export.write(model))
    build = ["gcc", "-Wall", "-Werror", "-I.", FIXTURES / "coef_user.c", "-lm"]
    subprocess.run(build, cwd=tmp_path, check=True)
    image = np.random.default_rng(0).random((28, 28))
    printed = subprocess.check_output(
        tmp_path / "a.out", input=" ".join(map(str, image.flat)), text=True
    )
    np.testing.assert_allclose(
        np.array(printed.split(), float), lstmcli.forward(model, [image])[0], atol=1e-5
    )


@pytest.mark.parametrize(
    ("shape", "named"),
    [
        ({"units": (2, 2)}, "2 LSTM layers"),
        ({"dense": (4, 10)}, "2 Dense layers"),
        ({"activations": ("hard_sigmoid_keras2",)}, "hard_sigmoid_keras2"),
        ({"last": "softmax"}, "softmax outputs"),
    ],
)
def test_a_model_of_another_form_is_refused(shape, named):
    with pytest.raises(lstmcli.Error, match=named):
        coef_export.write(random_model(**{"last": "sigmoid"} | shape))
