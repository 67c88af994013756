"""Make the porting page's files with PyTorch: `python train.py`, in this folder.

The log is of a simulated motor. From 20 of its rows, the model forecasts its temperature 5 rows
later."""

import numpy as np
import torch
from torch import nn

STEPS, AHEAD = 20, 5
MEAN, STD = np.array([6, 15, 55]), np.array([3, 5, 12])  # of current, speed and heat


def simulate(rows: int, rng: np.random.Generator) -> np.ndarray:
    load = np.repeat(rng.random(rows // 40), 40)
    current = 1 + 10 * load + rng.normal(0, 0.2, rows)
    speed = 23 - 16 * load + rng.normal(0, 0.3, rows)
    heat = np.full(rows, 50.0)
    for row in range(1, rows):
        heat[row] = heat[row - 1] + 0.06 * (25 + 5 * current[row] - heat[row - 1])
    return np.column_stack([current, speed, heat + rng.normal(0, 0.2, rows)]).round(2)


def windows(log: np.ndarray) -> np.ndarray:
    return np.array([log[end - STEPS : end] for end in range(STEPS, len(log) + 1)])


class Forecaster(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(3, 12, batch_first=True)
        self.fc1, self.fc2 = nn.Linear(12, 8), nn.Linear(8, 1)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        steps, _ = self.gru(x)
        return self.fc2(torch.tanh(self.fc1(steps[:, -1]))) + x[:, -1, 2:]


rng = np.random.default_rng(0)
torch.manual_seed(0)
scaled = np.float32((simulate(4000, rng) - MEAN) / STD)
inputs = torch.tensor(windows(scaled)[:-AHEAD])
targets = torch.tensor(scaled[STEPS + AHEAD - 1 :, 2:])
model = Forecaster()
optimiser = torch.optim.Adam(model.parameters(), 0.01)
for _ in range(5):
    for chosen in torch.randperm(len(inputs)).split(64):
        optimiser.zero_grad()
        nn.functional.mse_loss(model(inputs[chosen]), targets[chosen]).backward()
        optimiser.step()
torch.save(model.state_dict(), "motor.pt")

log = simulate(240, rng)
table, header = np.column_stack([np.arange(len(log)), log]), "minute,current,speed,heat"
np.savetxt("motor.csv", table, "%g", ",", header=header, comments="")
x = np.float32(windows(log)[::30])
y = model.eval()(torch.tensor(np.float32((x - MEAN) / STD))).detach().numpy()
np.save("x.npy", x)
np.save("y.npy", np.float32(y * STD[2] + MEAN[2]))
