"""Write the toy sequences and their models: `python samples/make_toy.py`.

The shapes of `toy` are the article's first example: 4 steps of 5 values, 2 units, 1 output. The
weights are round, and chosen so that the units are easy to tell apart. `memory` is one unit that
must remember its first input."""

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

MEMORY_SEQUENCE = """\
value,is_first
0.8,1
-0.2,0
0.1,0
-0.3,0
0.2,0
-0.1,0
0.1,0
-0.2,0
"""

# g = tanh(value + 0.9 h). The first row opens i, f is nearly 1, and o is 1, so that h = c.
MEMORY = LSTM(
    #          i  f  g  o
    np.array([[0, 0, 1, 0], [12, 0, 0, 0]]),
    np.array([[0, 0, 0.9, 0]]),
    np.array([-6, 6, 0, 20]),
    cell_activation="linear",
)
PROVENANCE = {"source": "samples/make_toy.py: round weights, not trained"}


def write(folder: Path) -> None:
    model = stack(
        (LSTM(np.array(KERNEL), np.array(RECURRENT_KERNEL), np.array(BIAS)),),
        (Dense(np.array([[2.0], [1.0]]), np.array([-1.0]), "sigmoid"),),
        provenance=PROVENANCE,
    )
    save_model(model, folder / "toy.npz")
    (folder / "toy.csv").write_text(SEQUENCE, encoding="utf-8")
    save_model(stack((MEMORY,), (), provenance=PROVENANCE), folder / "memory.npz")
    (folder / "memory.csv").write_text(MEMORY_SEQUENCE, encoding="utf-8")


if __name__ == "__main__":
    write(Path(__file__).parent)
