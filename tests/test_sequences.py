import numpy as np
import pytest

from lstmcli.errors import Error
from lstmcli.inputs.sequences import is_sequence, load_sequence
from tests.helpers import random_model

MODEL = random_model(inputs=3)
STEPS = np.array([[0.5, 0, -1], [2, 0.25, 0]])


def saved(folder, content):
    path = folder / ("steps.csv" if isinstance(content, str) else "steps.npy")
    if isinstance(content, np.ndarray):
        np.save(path, content)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def test_sequences_are_known_by_their_extension():
    names = ["a.csv", "A.CSV", "a.npy", "a.tsv", "a.png", "csv", "-"]
    assert [name for name in names if is_sequence(name)] == names[:4]


@pytest.mark.parametrize(
    "content", ["0.5,0,-1\n2,0.25,0\n", STEPS, STEPS[None], np.asfortranarray(STEPS, ">f2")]
)
def test_every_form_gives_float32_steps(tmp_path, content):
    sequence = load_sequence(saved(tmp_path, content), MODEL)
    assert sequence.dtype == np.float32
    assert sequence.tolist() == STEPS.tolist()


def test_a_flat_array_suits_a_model_of_one_input(tmp_path):
    path = saved(tmp_path, np.array([3, 1, 2]))
    assert load_sequence(path, random_model(inputs=1)).tolist() == [[3], [1], [2]]


@pytest.mark.parametrize("text", ["0,1,2\n", "a,b,c\n0,1,2\n0.5,0,0\n"])
def test_a_counting_row_is_a_step_where_it_cannot_be_a_header(tmp_path, text):
    assert load_sequence(saved(tmp_path, text), MODEL)[0].tolist() == [0, 1, 2]


def test_pandas_header_of_two_columns(tmp_path):
    def first_step(text):
        return load_sequence(saved(tmp_path, text), random_model(inputs=2))[0].tolist()

    for text in "0,1\n0.5,0.25\n", '"0";"1"\r\n512;300\r\n':
        with pytest.raises(Error, match="line 1 counts the columns"):
            first_step(text)
    assert first_step("0.0,1.0\n0.5,0.25\n") == first_step("0,1\n1,0\n1,1\n") == [0, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STEPS.T, r"3 row\(s\) of 2, and the model takes 3 .* transposed"),
        ("1,5\n3,4\n", r"2 row\(s\) of 2, and the model takes 3 .* another --model"),
        ("".join(f"{n},7,7,7\n" for n in range(4)), "first column seems to count"),
        ("0,5,0,5,0,5\n", "decimal commas"),
        ("0,1,2\n0.5,0,0\n", "line 1 counts the columns"),
        ("0,1,2\n1,0,1\n0,1,0\n", "line 1 counts the columns"),
        ("step,a,b\n1,0,1\n2,0.5,0\n3,0,0\n", "first column counts the rows"),
        (",a,b\n0,0,1\n1,0.5,0\n2,0,0\n", "first column counts the rows"),
        ("1,0,1\n2,0.5,0\n3,0,0\n4,1,1\n", "first column counts the rows"),
        ("100%,0%,50%\n0,1,0\n", "line 1, column 1 holds '100%'"),
        ("$5,$3,$1\n0,1,0\n", r"line 1, column 1 holds '\$5'"),
        ("5kg,3kg,NA\n0,1,0\n", "line 1, column 1 holds '5kg'"),
        ("TRUE,FALSE,TRUE\n0,1,0\n", "line 1, column 1 holds 'TRUE'"),
        ('a,b,c\n"1,250",900,"2,100"\n', "line 2 has 1,250, .* thousands; write 1250 or 1,2500"),
        ("1.250;900;2.100\n", "line 1 has 1.250, .* thousands"),
        ("7,7,7\na,b,c\n0,1,0\n", "line 2, column 1 holds 'a'"),
        ("7,7\na,b,c\n0,1,0\n", "line 2, column 1 holds 'a'"),
        ("a,b,c\nlow,high,low\n0,1,0\n", "line 2, column 1 holds 'low'"),
        ("1,1,1\n1,1e39,1\n", "step 2, column 2 is too large"),
        (np.array([[1, 1, np.nan]]), "step 1, column 3 is NaN"),
        (np.zeros((2, 2, 3)), r"shape \(2, 2, 3\)"),
        (np.zeros((0, 3)), r"shape \(0, 3\)"),
        (STEPS.astype(complex), "real numbers"),
        (STEPS.astype(object), "damaged .npy file"),
        (b"", "not a .npy file"),
        (b"\x93NUMPY\x01\x00\x76\x00{'descr'", "damaged .npy file"),
    ],
)
def test_a_bad_sequence_is_named_with_its_cause(tmp_path, content, message):
    with pytest.raises(Error, match=rf"steps\.(csv|npy): .*{message}"):
        load_sequence(saved(tmp_path, content), MODEL)


@pytest.mark.parametrize("make", [lambda steps: "1\n" * steps, np.ones], ids=["csv", "npy"])
def test_the_limit_is_100000_steps(tmp_path, make):
    model = random_model(inputs=1)
    assert len(load_sequence(saved(tmp_path, make(100_000)), model)) == 100_000
    with pytest.raises(Error, match="100,000"):
        load_sequence(saved(tmp_path, make(100_001)), model)


@pytest.mark.parametrize(
    "title", ["Run 3, Tuesday\n", "2024 run\n", "2024,,\n", "Run 3, Tuesday, dry\n\n", "A\nB; 2\n"]
)
def test_a_title_above_the_header(tmp_path, title):
    path = saved(tmp_path, f"{title}x0,x1,x2\n0.5,0,-1\n2,0.25,0\n")
    assert load_sequence(path, MODEL).tolist() == STEPS.tolist()


def test_a_ramp_with_a_name_of_its_own_is_an_input(tmp_path):
    path = saved(tmp_path, "x0,x1,x2\n1,0,0\n2,0,0\n3,0,0\n4,0,0\n")
    assert load_sequence(path, MODEL)[:, 0].tolist() == [1, 2, 3, 4]


@pytest.mark.parametrize(
    "text",
    [
        "0,5\n1,25\n2\n",
        "level\n0,5\n1,25\n2,0\n",
        "My log\n\nlevel\n\n0.5\n# a note\n1.25\n2\n\n",
        'sep=;\nMy log\n""\nlevel\n0.5\n1.25\n2\n',
        "0.5\r\r\n1.25\r\r\n2\r\r\n",
    ],
)
def test_one_column(tmp_path, text):
    sequence = load_sequence(saved(tmp_path, text), random_model(inputs=1))
    assert sequence.tolist() == [[0.5], [1.25], [2]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('value\n0.5\n""\n0.75\n', "line 3 is empty"),
        ('value\n""\n0.5\n0.75\n', "line 2 is empty"),
        ("0.5\n\n0.75\n2\n", "line 2 is empty"),
        *((f"{gap}\n1.25\n", "line 1, column 1 holds") for gap in ("NA", "#N/A", "null", "-", "?")),
        ("0,5\n1,7\n2,9\n", "first column seems to count|decimal commas"),
        ("0,5\n0,7\n", "decimal commas"),
    ],
)
def test_one_column_is_not_guessed_at(tmp_path, text, message):
    with pytest.raises(Error, match=message):
        load_sequence(saved(tmp_path, text), random_model(inputs=1))
