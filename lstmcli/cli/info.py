"""`lstmcli info`."""

import click

from lstmcli.cli import options
from lstmcli.cli.output import console, emit


@click.command("info", short_help="Show a model's layers, weight layout and provenance.")
@click.argument("name", required=False, type=options.PATH, metavar="[MODEL]")
@options.model
@options.formats("json")
def command(name: str | None, model_name: str, output_format: str) -> None:
    """Show MODEL's layers, weight layout, input scaling, threshold and provenance.

    \b
    Examples:
      lstmcli info
      lstmcli info article --format json
    """
    import json

    from lstmcli.network.modelfile import load_model, model_header

    model = load_model(model_name if name is None else name)
    if output_format == "json":
        emit(json.dumps(model_header(model) | {"parameters": model.parameters}))
    else:
        from lstmcli.render.info import describe

        console().print(describe(model))
