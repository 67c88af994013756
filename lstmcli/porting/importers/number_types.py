"""Raw bytes as numbers, including the one type of weights that NumPy lacks."""

import numpy as np

from lstmcli.porting.importers.draft import Array

BFLOAT16 = "<u2"  # NumPy has no such type, so this one stands for it


def decode(data: bytes, kind: str) -> Array:
    values = np.frombuffer(data, kind)
    # A bfloat16 is the top half of a float32.
    return (values.astype(np.uint32) << 16).view(np.float32) if kind == BFLOAT16 else values
