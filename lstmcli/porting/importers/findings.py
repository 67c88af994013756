"""What `--check` found, in words."""

from collections.abc import Sequence

from lstmcli.porting.importers.choices import Choices
from lstmcli.porting.importers.draft import Draft
from lstmcli.porting.importers.layer_order import READ_OUT_WORDS

_SEARCHED = (
    *("readout", "readout_activation", "hidden_activation", "output_activation"),
    *("gate_activation", "cell_activation", "skip"),
)
_MOST_NAMED = 4


def found(choices: Choices, given: Choices) -> str:
    """What the search settled, apart from what the user had `given` and what is usual."""
    new = {name: getattr(choices, name) for name in _SEARCHED if getattr(given, name) is None}
    details = []
    if (gate := new.get("gate_activation")) not in (None, "sigmoid"):
        details.append(f"{gate} in the gates")
    if (cell := new.get("cell_activation")) not in (None, "tanh"):
        details.append(f"{cell} in the cells")
    if choices.decoder:
        details.append(f"a decoder that is fed {choices.decoder.steps} copies of the final state")
    if (after := new.get("readout_activation")) not in (None, "linear"):
        details.append(f"{after} after the read-out")
    if hidden := new.get("hidden_activation"):
        names = [name.replace("linear", "nothing") for name in hidden]
        in_turn = " and then ".join(names[:1] if len(set(names)) == 1 else names)
        details.append(f"{in_turn} between the Dense layers")
    if (ending := new.get("output_activation")) not in (None, "linear"):
        details.append(f"{ending} on the outputs")
    if (skip := new.get("skip")) not in (None, "none"):
        details.append(f"{'the input' if skip == 'all' else f'input {skip}'} added to the outputs")
    listed = " and ".join(filter(None, [", ".join(details[:-1]), *details[-1:]]))
    if readout := new.get("readout"):
        return f"it reads {READ_OUT_WORDS[readout]}" + f", with {listed}" * bool(listed)
    return listed and f"it has {listed}"


def doubt(fits: Sequence[Choices]) -> list[str]:
    differing = [name for name in _SEARCHED if len({_typed(x, name) for x in fits}) > 1]
    options = (" ".join(filter(None, (_typed(x, name) for name in differing))) for x in fits)
    listed = list(dict.fromkeys(filter(None, options)))
    return [
        "Check failed: more than one alternative fits, and they would differ on other input:",
        *(f"  {each}" for each in listed[:_MOST_NAMED]),
        *(["  and others"] if len(listed) > _MOST_NAMED else []),
        "Add the options that your model has, or check with more varied input.",
    ]


def _typed(choices: Choices, name: str) -> str:
    if (value := getattr(choices, name)) is None:
        return ""
    text = ",".join(value) if isinstance(value, tuple) else value
    return f"--{name.replace('_', '-')} {text}"


def nothing_fits(draft: Draft) -> list[str]:
    if "read-out" not in draft.guessed:
        return []
    return [
        "None of the usual activations, read-outs and skips fits either.",
        "Was dropout off? If the model does more than those, import all of it, as ONNX or .keras.",
    ]
