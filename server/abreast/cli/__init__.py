"""The `abreast` command."""

import logging
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from abreast.cli.bench import bench
from abreast.cli.evaluate import evaluate
from abreast.cli.export import export
from abreast.cli.models import models
from abreast.cli.parameters import taking_several
from abreast.cli.push import push
from abreast.cli.serve import serve
from abreast.cli.stream import stream
from abreast.cli.translate import translate
from abreast.errors import EngineError, InputError
from abreast_client import AbreastError
from abreast_models import ModelError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.command()(serve)
app.command()(translate)
app.command()(stream)
app.command()(push)
app.command(cls=taking_several("--k"))(evaluate)
app.command(cls=taking_several("--speakers"))(bench)
app.command()(export)
app.add_typer(models, name="models")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"abreast {version('abreast')}")
        raise typer.Exit


@app.callback()
def _abreast(
    _: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Translate text while it is still being spoken or typed."""


def main() -> None:
    logging.basicConfig(format="%(message)s")
    for package in ("abreast", "abreast_models"):
        logging.getLogger(package).setLevel(logging.INFO)
    try:
        app()
    except (InputError, ModelError, EngineError, AbreastError, OSError) as error:
        sys.exit(f"abreast: error: {error}")
