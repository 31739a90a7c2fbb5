"""The command that serves a model over HTTP."""

from typing import Annotated

import typer

import relisten as rl
from relisten.cli.options import ModelFile, names


def serve(
    model: ModelFile,
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", show_default="this machine only", help="Where to listen."),
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 takes any free port.")] = 8000,
    allow_host: Annotated[
        list[str] | None,
        names(help="Answer to these names too, as behind a proxy."),
    ] = None,
) -> None:
    """Answer requests for recommendations over HTTP.

    Replace the model's file, and the new model takes over without losing a request.

    \b
    Example:
      relisten serve music.relisten --port 8000
      curl 'localhost:8000/recommend?user=42&n=5'
    """
    rl.serve(model, host=host, port=port, allow_host=allow_host or ())
