"""`lstmcli info`."""

import click

from lstmcli.cli import options
from lstmcli.cli.output import console, emit


@click.command("info", short_help="Show a model's layers, weight layout and provenance.")
@click.argument("name", required=False, type=options.PATH, metavar="[MODEL]")
@options.model
@options.formats("json")
def command(name: str | None, model_name: str, output_format: str) -> None:
    """Show MODEL's layers, weight layout, input scaling, threshold and provenance, and the
    flash, RAM and multiply-adds that it needs as C.

    \b
    Examples:
      lstmcli info
      lstmcli info article --format json
    """
    import json

    from lstmcli.network.modelfile import load_model, model_header
    from lstmcli.porting.exporters.c.cost import cost

    model = load_model(model_name if name is None else name)
    as_c = cost(model)
    if output_format == "json":
        totals = {"parameters": model.parameters, "c": as_c and as_c.as_json()}
        emit(json.dumps(model_header(model) | totals))
    else:
        from lstmcli.render.porting.info import describe

        console().print(describe(model, as_c))
