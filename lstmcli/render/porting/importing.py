"""What `import` says, as lines of plain text."""

from collections.abc import Iterator

from lstmcli.network.model import Model
from lstmcli.porting.exporters.summary import summarise

_SAVING_OUTPUTS = {
    "PyTorch": ["model.eval()", 'np.save("y.npy", model(torch.tensor(x)).detach().numpy())'],
    "Keras": ['np.save("y.npy", model.predict(x))'],
}


def how_to_check(framework: str) -> Iterator[str]:
    yield "holds weights alone, which do not say how its layers are joined; give --check"
    yield f"Save a few real inputs, x, and the outputs that {framework} gives for them:"
    lines = "import numpy as np", "x = np.float32(x)", 'np.save("x.npy", x)'
    yield from ["", *(f"    {line}" for line in [*lines, *_SAVING_OUTPUTS[framework]]), ""]
    yield "Then add --check x.npy y.npy. Or add --unchecked, to take our guesses on trust."


def found_in(model: Model, source: str) -> Iterator[str]:
    yield f"Found in {source} ({model.provenance['format']}):"
    is_digit, steps = model.takes.kind == "digit", model.takes.shape[0]
    fed = f"{model.inputs} a step" + f" for {steps} steps" * bool(steps and not is_digit)
    if is_digit or (model.mean, model.std) != (0, 1):
        fed += f", as ({model.input_name} - {model.mean:g}) / {model.std:g}"
    rows = [("input", fed), *summarise(model.layers)]
    if model.gives_every_step:
        rows.append(("output", "at every step"))
    width = max(7, *(len(title) for title, _ in rows))
    yield from (f"  {title:{width}}  {words}".rstrip() for title, words in rows)
    if notes := model.provenance["notes"]:
        yield "Assumed:"
        yield from (f"  {note}" for note in notes)


def wrote_model(model: Model, output: str) -> Iterator[str]:
    yield f"Wrote {output}: {model.parameters:,} weights"
    if not model.reads_digits:
        yield "It does not read digits, so it is for `run`, `trace`, `export` and `verify`."
