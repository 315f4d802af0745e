"""`abreast export`"""

from pathlib import Path
from typing import Annotated

import typer

from abreast.cli.parameters import PrecisionChoice
from abreast_models import export_model


def export(
    model: Annotated[str, typer.Argument(help="A hub name, or the folder of a checkpoint or an adapter.")],
    out: Annotated[Path, typer.Option(help="A new or empty folder for the bundle.")],
    backward: Annotated[
        str | None,
        typer.Option(help="A backward checkpoint, or a T5 to mirror. An imported T5 has its own."),
    ] = None,
    precision: Annotated[
        PrecisionChoice, typer.Option(help="int8 is for the CPU; CUDA needs float32 or float16.")
    ] = PrecisionChoice.INT8,
    shortlists: Annotated[
        bool, typer.Option(help="In int8, T5 chooses among its target language's pieces and the source's.")
    ] = True,
    shortlists_file: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Shortlists of your own, for any family."),
    ] = None,
) -> None:
    """Export a model as a bundle of ONNX graphs."""
    if shortlists_file and not (shortlists and precision is PrecisionChoice.INT8):
        raise typer.BadParameter("--shortlists-file needs int8, and cannot go with --no-shortlists")
    wanted = shortlists_file or shortlists
    bundle = export_model(model, out, backward=backward, precision=precision.value, shortlists=wanted)
    directions = " and ".join(bundle.manifest.directions)
    print(f"Wrote {bundle.manifest.name} to {out}: {precision.value}, {directions}")
