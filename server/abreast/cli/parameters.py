"""Parameters that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from abreast.options import Options
from abreast.registry.settings import LanguageModelSettings
from abreast.text.formats.transcripts import TranscriptFormat

MODEL_HELP = "A hub name, or the folder of a checkpoint, an adapter or a bundle."


class DeviceChoice(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"


class PrecisionChoice(StrEnum):
    INT8 = "int8"
    FLOAT32 = "float32"
    FLOAT16 = "float16"


class FormalityChoice(StrEnum):
    FORMAL = "formal"
    INFORMAL = "informal"


def taking_several(flag: str) -> type[TyperCommand]:
    """A command that reads `--k 3 5 full` as `--k 3 --k 5 --k full`, which is all that Typer knows."""

    class Command(TyperCommand):
        def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
            expanded: list[str] = []
            for argument in args:
                if expanded[-2:-1] == [flag] and (argument == "full" or argument.lstrip("-").isdigit()):
                    expanded.append(flag)
                expanded.append(argument)
            return super().parse_args(ctx, expanded)

    return Command


def input_file(help_text: str) -> Any:
    return typer.Option(exists=True, dir_okay=False, help=help_text)


def _help(option: str) -> str | None:
    return Options.model_fields[option].description


def _about_language_model(setting: str) -> Any:
    return typer.Option(help=LanguageModelSettings.model_fields[setting].description)


ModelName = Annotated[
    str | None,
    typer.Option(envvar="ABREAST_MODEL", help=f"{MODEL_HELP} By default, the catalogue's best for the pair."),
]
Device = Annotated[DeviceChoice, typer.Option(envvar="ABREAST_DEVICE", help="Where the model runs.")]
Threads = Annotated[
    int | None,
    typer.Option(envvar="ABREAST_THREADS", min=1, help="Worker threads. By default, one a core, up to 8."),
]
MaxSegmentWords = Annotated[
    int, typer.Option(envvar="ABREAST_MAX_SEGMENT_WORDS", min=1, help="A segment is cut at this many words.")
]
Target = Annotated[str, typer.Option("--to", help=_help("target"))]
SourceLanguage = Annotated[str | None, typer.Option("--from", help=_help("source"))]
BackwardWeight = Annotated[float | None, typer.Option(help=_help("backward_weight"))]
Policy = Annotated[str, typer.Option(help=_help("policy"))]
Beam = Annotated[int, typer.Option(help=_help("beam"))]
Context = Annotated[str | None, typer.Option(help=_help("context"))]
Formality = Annotated[FormalityChoice | None, typer.Option(help=_help("formality"))]
LlmUrl = Annotated[str | None, _about_language_model("llm_url")]
LlmModel = Annotated[str | None, _about_language_model("llm_model")]
LlmRole = Annotated[str, _about_language_model("llm_role")]
ServerUrl = Annotated[str, typer.Argument(metavar="URL", help="A server, such as http://127.0.0.1:8000.")]
ServedModel = Annotated[str | None, typer.Option(help="One of the server's models.")]
ApiKey = Annotated[str | None, typer.Option(envvar="ABREAST_CLIENT_KEY", help="A key that the server knows.")]
Push = Annotated[
    list[str] | None,
    typer.Option(
        "--push",
        envvar="ABREAST_PUSH",
        metavar="URL",
        help="A caption URL of Zoom, Teams or YouTube. May repeat.",
    ),
]
Glossary = Annotated[Path | None, input_file("Names to keep and terms to translate: CSV, or with tabs.")]
Output = Annotated[
    str | None,
    typer.Option("--output", "-o", metavar="PATH", help="A file or a folder. By default, standard output."),
]
JsonOutput = Annotated[bool, typer.Option("--json", help="Print JSON in place of a table.")]
OutputFormat = Annotated[
    TranscriptFormat | None,
    typer.Option(help="What a recording becomes. By default, what the output's name says."),
]
Encoding = Annotated[str, typer.Option(help="The files' encoding, where they have no byte-order mark.")]
