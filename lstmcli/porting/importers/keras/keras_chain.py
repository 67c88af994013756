"""A Keras model as far as it has been read, with the shape that Keras gives its values."""

from dataclasses import dataclass, field, replace

import numpy as np

from lstmcli.network.layers.sub_windows import SubWindows
from lstmcli.porting.importers.draft import Draft
from lstmcli.porting.importers.keras.keras_config import Config, title
from lstmcli.porting.importers.obstacles import unsupported


def require(fits: object, layer: Config) -> None:
    if not fits:
        raise unsupported(f"{title(layer)}, where it stands,")


@dataclass
class Chain:
    """An input of (sub-windows, steps, features) is read as one sub-window's steps, until a
    read-out makes one vector of those."""

    draft: Draft
    version: str
    given: list[int | None] | None  # the shape of a sample, if the file records it
    reshaped: list[int | None] | None  # and what the Reshape layers at the start make of it
    axes: int  # of the values so far, with the batch's
    sub_windows: int | None = None  # their number while `draft` is of one; 0 for any number
    is_distributed: bool = False  # the layer being read is held by a TimeDistributed
    left_out: list[str] = field(default_factory=list)

    def begin(self, layer: Config) -> Draft:
        """The draft. The first layer that needs steps and features settles what they are."""
        if not self.draft.layers and self.reshaped:
            *outer, steps, features = [None, *self.reshaped][len(self.reshaped) > 1 :]
            require(len(self.reshaped) == 2 or (len(outer) == 1 and steps and features), layer)
            rows = [length for length in self.given or () if length != 1]
            if len(rows) > 1 and features not in (rows[-1], (self.given or rows)[-1]):
                what = f"a Reshape of the input's rows of {rows[-1]} into rows of {features}"
                raise unsupported(what)
            self.draft = replace(self.draft, steps=steps, features=features or 0)
            self.sub_windows = (outer[0] or 0) if outer else None
        return self.draft

    def sequence(self, layer: Config) -> Draft:
        """The draft, for a layer that works along the steps."""
        draft = self.begin(layer)
        require(draft.has_steps and self.is_distributed == (self.sub_windows is not None), layer)
        return draft

    def read_out(self, name: str, merge: str = "concat") -> None:
        self.draft, self.axes = self.draft.read_out(name, merge), 2
        if self.sub_windows is None:
            return
        layers, window = self.draft.layers, self.draft.steps or 0
        start = next(n for n, layer in enumerate(layers) if not layer.IS_PER_STEP)
        joined = *layers[:start], SubWindows(layers[start:], window)
        self.draft = replace(self.draft, layers=joined, steps=self.sub_windows * window or None)
        self.sub_windows, self.axes = None, 3 - self.is_distributed

    def check_last_axis(self, layer: Config) -> None:
        axes = np.ravel(layer["config"].get("axis", -1)).tolist()
        if axes not in ([-1], [self.axes - 1]):
            raise unsupported(f"{title(layer)} with axis={layer['config']['axis']}")
