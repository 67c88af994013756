"""Write the toy sequence and its model: `python samples/make_toy.py`.

The shapes are the article's first example: 4 steps of 5 values, 2 units, 1 output. The weights
are round, and chosen so that the units are easy to tell apart."""

from pathlib import Path

import numpy as np

from lstmcli.network.layers import LSTM, Dense
from lstmcli.network.model import stack
from lstmcli.network.modelfile import save_model

SEQUENCE = """\
x0,x1,x2,x3,x4
1,0,0.5,0,0
0,1,0,0.5,0
0,0,1,0,0.5
0,0.5,0,1,1
"""

# Unit 0 stores x0 and keeps it. Unit 1 follows x1 against x2, and forgets at once.
KERNEL = [
    # i0 i1 f0 f1 g0 g1 o0 o1
    [4, 0, 0, 0, 2, 0, 0, 0],
    [0, 1, 0, 0, 0, 2, 0, 1],
    [0, 1, 0, 0, 0, -2, 0, 1],
    [-1, 0, 1, -1, 0.5, 0, 1, 0],
    [0, 0, 0, 0, 0, 0.5, 2, 0],
]
RECURRENT_KERNEL = [
    [-1, 0, 0.5, 0, 0.5, 0, 1, 0],
    [0, 0.5, 0, 1, 0, -0.5, 0.5, 0],
]
BIAS = [-2, 1, 2, -2, 0, 0, -1, 1]


def write(folder: Path) -> None:
    model = stack(
        (LSTM(np.array(KERNEL), np.array(RECURRENT_KERNEL), np.array(BIAS)),),
        (Dense(np.array([[2.0], [1.0]]), np.array([-1.0]), "sigmoid"),),
        provenance={"source": "samples/make_toy.py: round weights, not trained"},
    )
    save_model(model, folder / "toy.npz")
    (folder / "toy.csv").write_text(SEQUENCE, encoding="utf-8")


if __name__ == "__main__":
    write(Path(__file__).parent)
