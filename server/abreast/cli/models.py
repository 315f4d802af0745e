"""`abreast models`, and how the other commands wait for a model."""

import json
from collections.abc import Sequence
from contextlib import closing
from typing import Annotated

import typer
from rich import filesize
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TaskID, TextColumn
from rich.table import Table

from abreast.cli.parameters import Device, DeviceChoice, JsonOutput
from abreast.cli.voices import listed_voices, with_licences
from abreast.engine import Engine
from abreast.errors import InputError, quote
from abreast.options import Options
from abreast.pipeline.routes import Routes
from abreast.registry import waiting
from abreast.registry.catalogue import FIREFOX_LIST
from abreast.registry.entries import Entry
from abreast.registry.offers import Offers
from abreast.registry.registry import Registry
from abreast.registry.settings import CatalogueSettings
from abreast.speech.recognizers import LISTED
from abreast.speech.synthesis.voices import PIPER_VOICES, language_of_voice
from abreast_models import DEFAULT_MODEL, tags
from abreast_models.storage import size_of

_HELP = (
    "A pair such as de-en or en-zh-Hant, a model's or a voice's name, or a recognizer such as whisper-base."
)

models = typer.Typer(help="List the catalogue's models, and fetch them ahead of time.")


@models.callback(invoke_without_command=True)
def list_models(
    context: typer.Context,
    source: Annotated[str | None, typer.Option("--from", help="Only models from this language.")] = None,
    target: Annotated[str | None, typer.Option("--to", help="Only models into this language.")] = None,
    cached: Annotated[bool, typer.Option("--cached", help="Only models that are on disk.")] = False,
    voices: Annotated[bool, typer.Option("--voices", help="Only voices, and all of them.")] = False,
    json_output: JsonOutput = False,
    device: Device = DeviceChoice.CPU,
) -> None:
    if context.invoked_subcommand:
        return
    settings = CatalogueSettings.from_environment(fetch=not cached, llm_url=None, llm_model=None)
    with closing(Registry(device=device.value, catalogue=True, settings=settings)) as registry:
        entries = [] if voices else _serving(waiting.block_on(registry.complete_offers()), source, target)
        entries += [] if voices or source or target else LISTED.values()
        if voices or not source:
            entries += with_licences(registry, listed_voices(registry, target, every=voices))
        rows = [_describe(registry, entry) for entry in entries]
    rows = [row for row in rows if row["on_disk"] or not cached]
    if json_output:
        print(json.dumps(rows, indent=2))
    else:
        _print(rows)


@models.command()
def fetch(
    wanted: Annotated[list[str], typer.Argument(metavar="PAIR", help=_HELP)],
    device: Device = DeviceChoice.CPU,
) -> None:
    """Put models in the cache, with the default model. The disk budget never removes them."""
    settings = CatalogueSettings.from_environment(fetch=True, llm_url=None, llm_model=None)
    with closing(Engine([], catalogue=True, device=device.value, settings=settings)) as engine:
        registry, names = engine.registry, []
        voices = [PIPER_VOICES[each] for each in wanted if each in PIPER_VOICES]
        wanted = [each for each in wanted if each not in PIPER_VOICES]
        recognizers = [LISTED[name] for each in wanted if (name := _listed_recognizer(each))]
        translators = [each for each in (*wanted, DEFAULT_MODEL) if not _listed_recognizer(each)]
        requests = [options_for(engine, each) for each in translators]
        if asked := requests[:-1]:
            _forget_failures(registry, asked)
        for options in requests:
            with lease(engine, options) as routes:
                for model in routes.backends:
                    names.append(model.name)
                    if model.name in registry.store:
                        registry.store.keep(model.name)
        for entry in recognizers:
            wait_with_bars(engine.recognizer(entry.name)).release()
        for entry in voices:
            wait_with_bars(registry.fetcher.obtain(entry))
            registry.store.keep(entry.name)
        entries = [*(registry.offers.entries[name] for name in names), *recognizers]
        entries += with_licences(registry, voices)
        _print([_describe(registry, entry) for entry in dict.fromkeys(entries)])


@models.command()
def remove(
    names: Annotated[
        list[str], typer.Argument(metavar="NAME", help="As `abreast models --cached` lists it.")
    ],
    device: Device = DeviceChoice.CPU,
) -> None:
    """Delete fetched models from the cache."""
    with closing(Registry(device=device.value)) as registry:
        if missing := [name for name in names if name not in registry.store]:
            raise InputError("unknown_model", f"{quote(missing[0])} is not among the fetched models")
        for name in names:
            registry.store.remove(name)


def _forget_failures(registry: Registry, requests: Sequence[Options]) -> None:
    """So that each source is tried now, and the log says why one fails."""
    failures = registry.fetcher.failures
    failures.forget(FIREFOX_LIST)
    offers = waiting.block_on(registry.complete_offers())
    for options in requests:
        for entry in _serving(offers, options.source, options.target):
            if options.model in (None, entry.name):
                failures.forget(entry.name)


def options_for(engine: Engine, wanted: str) -> Options:
    """A request that the pair or the model which is `wanted` would serve."""
    if pair := tags.split_pair(wanted):
        return Options(source=pair[0], target=pair[1])
    known = engine.registry.offers.entries.get(wanted)
    if not (entry := known or waiting.block_on(engine.registry.complete_offers()).entries.get(wanted)):
        raise InputError(
            "unknown_model", f"{quote(wanted)} is neither a pair, such as de-en, nor a listed model"
        )
    return Options(source=entry.pairs[0].source, target=entry.pairs[0].target, model=entry.name)


def lease(engine: Engine, options: Options) -> Routes:
    return wait_with_bars(engine.route(options))


def wait_with_bars(work: waiting.Waiting[waiting.Result]) -> waiting.Result:
    """On a terminal, a model that has to be fetched gets a progress bar."""
    console, bars = Console(stderr=True), dict[str, TaskID]()
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn())
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as display:

        def show(loading: waiting.Loading) -> None:
            if loading.model not in bars:
                bars[loading.model] = display.add_task(loading.model, total=loading.size)
            display.update(bars[loading.model], completed=loading.downloaded)

        return waiting.block_on(work, show)


def _listed_recognizer(wanted: str) -> str | None:
    """`whisper-base` is short for `openai/whisper-base`."""
    return next((name for name in LISTED if wanted in (name, name.partition("/")[2])), None)


def _serving(offers: Offers, source: str | None, target: str | None) -> list[Entry]:
    """For a whole pair, in the order in which they would be tried, those of a pivot included."""
    if source and target:
        ways = offers.ways(source, target, None)
        return list(dict.fromkeys(offer.entry for way in ways for hop in way for offer in hop))
    return [
        entry
        for entry in offers.entries.values()
        if any(
            tags.is_same_language(source or pair.source, pair.source)
            and tags.is_same_language(target or pair.target, pair.target)
            for pair in entry.pairs
        )
    ]


def _describe(registry: Registry, entry: Entry) -> dict[str, object]:
    folder, failure = registry.fetcher.folder(entry), registry.fetcher.failures.get(entry.name)
    return {
        "name": entry.name,
        "pairs": " ".join(map(str, entry.pairs))
        or ("speech" if entry.name not in PIPER_VOICES else f"voice: {language_of_voice(entry.name)}"),
        "licence": entry.licence,
        "download": entry.size,
        "on_disk": size_of(folder) if folder else None,
        "failure": failure.reason if failure and not folder else None,
    }


def _print(rows: Sequence[dict[str, object]]) -> None:
    table = Table("Model", "Pairs", "Licence", "Download", "On disk", box=None, pad_edge=False)
    for row in rows:
        cells = (value for name, value in row.items() if name != "failure")
        table.add_row(
            *(filesize.decimal(each) if isinstance(each, int) else str(each or "") for each in cells)
        )
    console = Console(markup=False, highlight=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)
    for row in rows:
        if row["failure"]:
            console.print(f"\n{row['name']} was unavailable at the last try: {row['failure']}")
