"""Make the porting page's files with Keras: `python train.py`, in this folder.

The log is of a simulated motor. From 20 of its rows, the model forecasts its temperature 5 rows
later."""

import keras
import numpy as np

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


rng = np.random.default_rng(0)
keras.utils.set_random_seed(0)
scaled = (simulate(4000, rng) - MEAN) / STD
model = keras.Sequential([keras.Input((STEPS, 3)), keras.layers.GRU(12), keras.layers.Dense(1)])
model.compile(keras.optimizers.Adam(0.01), "mse")
model.fit(windows(scaled)[:-AHEAD], scaled[STEPS + AHEAD - 1 :, 2], epochs=10, verbose=2)
model.save("motor.keras")

log = simulate(240, rng)
table, header = np.column_stack([np.arange(len(log)), log]), "minute,current,speed,heat"
np.savetxt("motor.csv", table, "%g", ",", header=header, comments="")
x = np.float32(windows(log)[:8])
np.save("x.npy", x)
np.save("y.npy", np.float32(model.predict((x - MEAN) / STD) * STD[2] + MEAN[2]))
