"""`abreast evaluate`"""

import json
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any

import typer

from abreast.cli import parameters
from abreast.cli.files import progress_bar
from abreast.cli.models import lease
from abreast.engine import Engine
from abreast.errors import InputError
from abreast.pipeline.detection import is_auto_source
from abreast.registry.model import Model
from abreast.registry.settings import CatalogueSettings
from abreast.text.formats.parallel import read_parallel
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL, load_bundle
from abreast_models.config import WHOLE_PREFIX, Precision
from abreast_models.runtime import Device as Processor

DEFAULT_KS = ["3", "5", "7", "full"]


def evaluate(
    target: parameters.Target,
    source: Annotated[Path, parameters.input_file("The test set, one segment a line.")],
    reference: Annotated[Path, parameters.input_file("Its reference translation.")],
    source_language: parameters.SourceLanguage = None,
    model: parameters.ModelName = None,
    k: Annotated[list[str], typer.Option(help="One or more lags, each a number or `full`.")] = DEFAULT_KS,
    beam: Annotated[int, typer.Option(help="The width of beam search, for `full`.")] = 1,
    unit: Annotated[str, typer.Option(metavar="word|piece", help="What k and lag count.")] = "word",
    tokenized: Annotated[
        bool, typer.Option("--tokenized", help="The files are tokenized: BLEU splits at spaces alone.")
    ] = False,
    fuse_with: Annotated[
        str | None, typer.Option(help="Any second checkpoint, in place of the model's own backward one.")
    ] = None,
    precision: Annotated[
        parameters.PrecisionChoice | None,
        typer.Option(help="For a model that is not yet a bundle. By default, the device's best."),
    ] = None,
    backward_weight: parameters.BackwardWeight = None,
    talks: Annotated[Path | None, parameters.input_file("Each line's talk, to score whole talks.")] = None,
    encoding: parameters.Encoding = "utf-8",
    json_output: parameters.JsonOutput = False,
    plot: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Plot BLEU against lag to this image.")
    ] = None,
    device: parameters.Device = parameters.DeviceChoice.CPU,
    threads: parameters.Threads = None,
    max_segment_words: parameters.MaxSegmentWords = DEFAULT_MAX_WORDS,
    policy: parameters.Policy = "wait-k",
    revise: Annotated[
        str | None,
        typer.Option(
            help="How many earlier words are encoded again with each new one, or `all`. "
            "By default, the model's own number."
        ),
    ] = None,
    second_look: Annotated[
        bool, typer.Option("--second-look", help="Score the text after a stream's second looks.")
    ] = False,
    llm_url: parameters.LlmUrl = None,
    llm_model: parameters.LlmModel = None,
    llm_role: parameters.LlmRole = "live",
    context: parameters.Context = None,
    formality: parameters.Formality = None,
) -> None:
    """Score quality (BLEU, chrF) and lag (AL, LAAL, AP, DAL) on a test set."""
    from abreast import evaluation  # The other commands start faster without sacreBLEU and Matplotlib.
    from abreast.evaluation import report
    from abreast.evaluation.plot import check_plot_path, plot_scores
    from abreast.evaluation.research import EvaluationOptions, ResearchBackend, submit
    from abreast.evaluation.scoring import writing_backend

    values = {
        "target": target,
        "source": source_language,
        "backward_weight": backward_weight,
        "policy": policy,
        "unit": unit,
        "second_look": (second_look := second_look or llm_role == "second-look"),
        "context": context,
        "formality": formality and formality.value,
        "revise": WHOLE_PREFIX if revise == "all" else revise,
    }
    runs = [
        EvaluationOptions.parse(
            values | {"k": each, "beam": beam if each == "full" or "full" not in k else 1}
        )
        for each in k
    ]
    if is_auto_source(runs[0]):
        raise InputError("invalid_option", "--from must name the test set's language")
    paths = {"source": source, "reference": reference} | ({"list of talks": talks} if talks else {})
    texts = read_parallel(paths, encoding)
    if plot and talks:
        raise InputError("invalid_option", "--plot needs scores by the line, so it cannot go with --talks")
    if plot:
        check_plot_path(plot)

    # What is scored is named on the command line, whatever a server's variables may say.
    settings = CatalogueSettings.from_environment(llm_url=llm_url, llm_model=llm_model, llm_role=llm_role)
    # An experiment on the weights needs one model, so it does not go by the catalogue.
    model = model or (DEFAULT_MODEL if fuse_with or precision else None)
    wanted: Precision | None = precision.value if precision else None
    loaded = [_load(model, fuse_with, Processor(device.value), wanted)] if model else []
    engine = Engine(
        loaded,
        threads=threads,
        max_segment_words=max_segment_words,
        catalogue=not model,
        device=device.value,
        settings=settings,
    )
    measure: Callable[..., Any] = evaluation.evaluate_talks if talks else evaluation.evaluate
    scores = []
    with closing(engine), lease(engine, runs[0]) as routes:
        route, pair, backend = routes[0], routes[0].pair, writing_backend(submit(engine, [], runs[0]))
        for options in runs:
            with progress_bar(f"k={options.k}") as show:
                scores.append(measure(engine, *texts, options, tokenized=tokenized, on_progress=show))

    local = backend if isinstance(backend, ResearchBackend) else None
    model_kind = local.model.manifest.precision if local else "a language model"
    title = f"{route.model_names}, {model_kind}, {pair.source}-{pair.target}, {source.name}"
    if revise is not None:
        title += f", revising {revise}"
    if second_look:
        title += ", after a second look" + (f" by {llm_model}" if local and llm_model else "")
    if local and local.sees_future:
        title += " (sees the future, so its lag is the whole sentence)"
    if json_output:
        about = {
            "model": route.model_names,
            "fingerprint": route.fingerprint,
            "sees_future": bool(local and local.sees_future),
            "policy": policy,
            "revise": local.revise if local else None,
            **({"llm_model": llm_model, "llm_role": llm_role} if llm_model else {}),
        }
        test_set = {"source": pair.source, "target": pair.target, "lines": len(texts[0])}
        print(json.dumps({**about, **test_set, "results": list(map(report.as_json, scores))}, indent=2))
    else:
        (report.print_talk_scores if talks else report.print_scores)(scores, title)
    if plot:
        plot_scores(scores, title, plot, policy)


def _load(model: str, fuse_with: str | None, device: Processor, precision: Precision | None) -> Model:
    from abreast.evaluation.research import paired_model

    bundles = [load_bundle(name, precision or device.best_precision) for name in (model, fuse_with) if name]
    for bundle in bundles:
        if precision not in (None, bundle.manifest.precision):
            raise InputError(
                "invalid_option",
                f"{bundle.folder} is {bundle.manifest.precision}: give its checkpoints instead",
            )
    return paired_model(bundles[0], device, *bundles[1:])
