"""A diagram of one unit's cell, with its numbers at one step."""

import re

from rich.text import Text

from lstmcli.render import glyphs
from lstmcli.tracing.trace import Trace

WIDTH = 46

# A number fills the place from its opening brace to its closing one.
_LSTM = """\
previous c                        cell state
{old_c }                          c = {c     }
───(*)───────────(+)───────────┬─────────────>
    │ keeps       │ adds    {squash}
    │ {kept  }    │ {added }   │  hidden state
    │        ┌───(*)──┐        │  h = {h     }
    │        │        │       (*)────────────>
    │        │        │        │
 forget    input  candidate  output
 f {f   }  i {i   } g {g   } o {o   }
    └────────┴───┬────┴────────┘
     weighted sums of x and previous h
"""
_GRU = """\
previous h                        hidden state
{old_h }                          h = {h     }
───(*)───────────(+)─────────────────────────>
    │ keeps       │ adds
    │ {kept  }    │ {added }
    ├── 1 - z ───(*)
    │             │
    │             │    r scales h's part
 update       candidate <──── reset
 z {z   }     n {n   }        r {r   }
    └─────────────┼─────────────┘
     weighted sums of x and previous h
"""
_DIAGRAMS = {"lstm": _LSTM, "gru": _GRU}
_EQUATIONS = {
    "lstm": "c = f * previous c + i * g;  h = o * {squash}(c)",
    "gru": "h = z * previous h + (1 - z) * n",
}


def _fitted(value: float, width: int) -> str:
    forms = (f"{value:z{form}}" for form in (".3f", ".2f", ".1f", ".0f", ".0e"))
    return next((text for text in forms if len(text) <= width), f"{value:.0e}").ljust(width)


def diagram(trace: Trace, unit: int, step: int) -> list[Text]:
    layer, before = trace.recurrent, trace.at(trace.step_before(step))
    shown = {name: float(trace.at(step)[name][unit]) for name in layer.MEANINGS}
    shown |= {f"old_{name}": float(before[name][unit]) for name in layer.STATES}
    if layer.TYPE == "lstm":
        shown |= {"kept": shown["f"] * shown["old_c"], "added": shown["i"] * shown["g"]}
    else:
        shown |= {"kept": shown["z"] * shown["old_h"], "added": (1 - shown["z"]) * shown["n"]}
    squash = layer.activations[-1]

    def filled(piece: str) -> tuple[str, str]:
        name = piece.strip("{ }")
        if not piece.startswith("{"):
            return piece, ""
        if name == "squash":
            return squash[: len(piece)].center(len(piece)), ""
        colour = glyphs.NEGATIVE if shown[name] < 0 else glyphs.POSITIVE
        is_gate = layer.MEANINGS.get(name, "").endswith("gate")
        return _fitted(shown[name], len(piece)), f"bold {glyphs.GATE if is_gate else colour}"

    lines = (re.split(r"(\{.*?\})", line) for line in _DIAGRAMS[layer.TYPE].splitlines())
    note = _EQUATIONS[layer.TYPE].format(squash=squash)
    if trace.is_zeroed(unit):
        note = "This unit is zeroed, so its h is always 0."
    return [*(Text.assemble(*map(filled, pieces)) for pieces in lines), Text(note, "dim")]
