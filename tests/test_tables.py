import random

import numpy as np
import pytest

from lstmcli.errors import Error
from lstmcli.inputs.delimited import read_table

VALUES = [[1, -0.5, 0.25], [0, 2.5, -3]]


@pytest.fixture
def read(tmp_path):
    def read(content, max_rows=100, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, max_rows, **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        "1,-0.5,0.25\n0,2.5,-3",
        "\ufeffa,b,c\r\n1,-0.5,0.25\r\n,,\r\n\r\n0,2.5,-3\r\n",
        "a;b;c\n1;-0,5;0,25\n;;\n0;2,5;-3\n",
        "sep=;\n1;-0,5;0,25\n0;2,5;-3\n",
        "first one\tb\tc\n1\t-0,5\t0,25\n0\t2,5\t-3\n",
        "   1  -0.5 0.25 \n   0   2.5   -3 \n",
        "1 -0,5 0,25\r0 2,5 -3\r",
        "1, -.5, 2.5e-1,\n0,\t+2.5, \u22123,\n",
        '"a, or so","b","c"\n"1","-0,5","0,25"\n"0","2,5","-3"\n',
        "My readings,,\n\na,b,c\n1,-0.5,0.25\n# a note\n0,2.5,-3\n",
    ],
)
def test_every_way_of_saving_gives_the_same_numbers(read, text):
    assert read(text).values.tolist() == VALUES


def test_names_and_line_numbers_are_kept(read):
    table = read("\n Step ;H\n1;0,5\n\n2;0,25\n")
    assert table.names == ("Step", "H")
    assert table.lines.tolist() == [3, 5]
    assert read("1,2\n").names == ()


def test_one_column(read):
    table = read("level\n1\n0,5\n")
    assert (table.names, table.values.tolist()) == (("level",), [[1], [0.5]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no rows of numbers"),
        ("1,2\n\n3\n", r"ragged rows: line 3 has 1 column\(s\) and line 1 has 2"),
        ("a,b,c\n1,2\n", "ragged rows: line 2"),
        ("1,2,3\n4,,6\n", "line 2, column 2 is empty"),
        ("O.5,2\n3,4\n", "line 1, column 1 holds 'O.5'"),
        ("a,b\nn/a,n/a\n3,4\n", "line 2, column 1 holds 'n/a'"),
        ("n/a,n/a\n3,4\n", "line 1, column 1 holds 'n/a'"),
        ('"1,5,2"\n3,4\n', "line 1, column 1 holds '1,5,2'"),
        ("1,2\n#N/A,4\n", "line 2, column 1 holds '#N/A'"),
        ("1,2\n\n3,NaN\n", "line 3, column 2 is NaN"),
        ("-inf,2\n", "line 1, column 1 is infinite"),
        ("0.5;2\n1,234;3\n", "line 1 has a point in a number and line 2 a comma"),
        ("1,2\n".encode("utf-16"), "save it as CSV UTF-8"),
    ],
)
def test_a_bad_table_is_named_with_its_line(read, content, message):
    with pytest.raises(Error, match=rf"table\.csv: .*{message}"):
        read(content)


def test_nan_is_allowed_on_request(read):
    np.testing.assert_equal(read("-nan,inf\n", allow_nan=True).values, [[np.nan, np.inf]])


def test_the_row_limit_stops_the_reading(read):
    assert len(read("h\n1\n2\n", max_rows=2).values) == 2
    with pytest.raises(Error, match="more than 2 rows"):
        read("1\n2\n3\nnever reached\n", max_rows=2)
    with pytest.raises(Error, match="more than 2 rows"):
        read("1\nnever parsed\n" * 20, max_rows=2)


def test_damage_gives_a_table_or_a_clear_error(read):
    rng = random.Random(0)
    refused = 0
    for _ in range(400):
        data = bytearray(b'a;b;c\n1;-0,5;"0,25"\n0;2,5;-3\n')
        for _ in range(rng.randint(1, 4)):
            data[rng.randrange(len(data))] = rng.choice(b'\0\xff\n\r\t ",;.-#e7')
        try:
            table = read(bytes(data))
        except Error as error:
            refused += 1
            assert "damaged" not in error.reason  # noqa: PT017
        else:
            assert np.isfinite(table.values).all()
            assert len(table.values) == len(table.lines) > 0
    assert 0 < refused < 400
