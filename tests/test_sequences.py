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
    names = ["a.csv", "A.CSV", "a.npy", "a.png", "csv", "-"]
    assert [name for name in names if is_sequence(name)] == names[:3]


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


@pytest.mark.parametrize("text", ["0,1,2\n3,4,5\n", "a,b,c\n0,1,2\n0.5,0,0\n"])
def test_a_counting_row_is_a_step_where_it_cannot_be_a_header(tmp_path, text):
    assert load_sequence(saved(tmp_path, text), MODEL)[0].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (STEPS.T, r"3 row\(s\) of 2, and the model takes 3 .* transposed"),
        ("1,5\n3,4\n", r"2 row\(s\) of 2, and the model takes 3 .* another --model"),
        ("".join(f"{n},7,7,7\n" for n in range(4)), "first column seems to count"),
        ("0,5,0,5,0,5\n", "decimal commas"),
        ("0,1,2\n0.5,0,0\n", "line 1 counts the columns"),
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
