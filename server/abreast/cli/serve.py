"""`abreast serve`"""

import inspect
import ipaddress
import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from typing import Annotated, Any, get_origin
from urllib.parse import urlsplit

import typer

from abreast.api.operations.settings import Settings
from abreast.api.operations.upkeep import tune_interpreter
from abreast.api.processes.balance import share_threads
from abreast.cli.models import lease, options_for, wait_with_bars
from abreast.cli.parameters import MODEL_HELP, Device, DeviceChoice, MaxSegmentWords
from abreast.engine import Engine
from abreast.registry.model import Model, load_model
from abreast.registry.settings import CatalogueSettings
from abreast.speech.synthesis.voices import language_of_voice
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL

_DEFAULT_PORT = 8000

logger = logging.getLogger(__name__)


def _with_settings(command: Callable[..., None]) -> Callable[..., None]:
    """Shows Typer a flag for each of `Settings`, which does the parsing and reads the variables."""
    signature, flags = inspect.signature(command), []
    for name, field in (Settings.model_fields | CatalogueSettings.model_fields).items():
        if name == "llm_key":  # Other users can read a command line.
            continue
        repeats, is_switch = get_origin(field.annotation) is list, field.annotation is bool
        option = typer.Option(
            help=field.description,
            show_default=not is_switch and bool(field.default) and str(field.default),
            metavar="N"
            if name.startswith(("max", "requests")) or name.endswith(("seconds", "days", "requests"))
            else None,
            rich_help_panel="Operation (each is also an ABREAST_ variable)",
        )
        kind: Any = list[str] if repeats else bool if is_switch else str
        annotation = Annotated[kind | None, option]
        flags.append(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        )
        command.__annotations__[name] = annotation
    command.__signature__ = signature.replace(parameters=[*list(signature.parameters.values())[:-1], *flags])  # type: ignore[attr-defined]
    return command


def _port(value: str | int) -> int:
    if str(value).startswith("tcp://"):  # Kubernetes sets the variable so for a service named abreast.
        return _DEFAULT_PORT
    if not str(value).isdecimal() or int(value) > 65535:
        raise typer.BadParameter("a port is a number from 0 to 65535")
    return int(value)


@_with_settings
def serve(
    models: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL",
            help=f"{MODEL_HELP} Only these are served. By default, ABREAST_MODEL "
            f"(with commas between several), or else the catalogue's best for each pair.",
        ),
    ] = None,
    host: Annotated[str, typer.Option(envvar="ABREAST_HOST", help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int, typer.Option(envvar="ABREAST_PORT", parser=_port, metavar="N", help="0 picks a free port.")
    ] = _DEFAULT_PORT,
    device: Device = DeviceChoice.CPU,
    threads: Annotated[
        int | None,
        typer.Option(
            envvar="ABREAST_THREADS", min=1, help="Worker threads in all. By default, one a core, up to 32."
        ),
    ] = None,
    processes: Annotated[
        int | None,
        typer.Option(
            envvar="ABREAST_PROCESSES",
            min=1,
            help="They share the threads and the weights. By default, one for every four cores.",
        ),
    ] = None,
    max_segment_words: MaxSegmentWords = DEFAULT_MAX_WORDS,
    preload: Annotated[
        list[str] | None,
        typer.Option(
            envvar="ABREAST_PRELOAD",
            metavar="PAIRS",
            help="Pairs or voices to fetch now and keep loaded, such as de-en,en-es.",
        ),
    ] = None,
    **flags: object,
) -> None:
    """Serve live and batch translation over WebSocket and HTTP."""
    from abreast.api.operations.logs import configure_logs  # The other commands start faster without these.
    from abreast.api.processes.supervisor import Supervisor
    from abreast.api.server import create_server, listen

    given = {name: value for name, value in flags.items() if value is not None}
    catalogue = CatalogueSettings.from_environment(
        **{name: given.pop(name) for name in CatalogueSettings.model_fields if name in given}
    )
    settings = Settings.from_environment(**given)
    settings = settings.model_copy(update={"allow_host": [*settings.allow_host, host]})
    configure_logs(settings)
    _allow_many_sockets()
    # Typer would split the variable at spaces, which a path may hold.
    names = models or [name for name in os.environ.get("ABREAST_MODEL", "").split(",") if name]

    @contextmanager
    def open_engine(threads: int | None, is_first: bool) -> Iterator[Engine]:
        loaded = [
            load_model(name.strip(), device.value, catalogue.fusion) for name in names or [DEFAULT_MODEL]
        ]
        engine = Engine(
            loaded,
            threads=threads,
            max_segment_words=max_segment_words,
            catalogue=not names,
            settings=catalogue,
        )
        with closing(engine), ExitStack() as held:
            _preload(engine, preload or [], held)
            for model in loaded if is_first else ():
                _log_loaded(model)
            yield engine

    def announce(listener: socket.socket, is_open: bool, workers: str, speakers: int) -> None:
        if catalogue.llm_url:
            remote = catalogue.llm_model, urlsplit(catalogue.llm_url).netloc
            logger.info("Sending text to the language model %s on %s", *remote)
        bound, port, *_ = listener.getsockname()
        if is_open and not ipaddress.ip_address(bound).is_loopback:
            opened = "use it, and read its talks" if settings.allow_network else "translate with it"
            logger.warning("Anyone who can reach this address can %s: see --api-key-file", opened)
        address = f"[{host}]" if ":" in host else host
        logger.info("Serving at http://%s:%d with %s, for %d speakers", address, port, workers, speakers)

    if shares := share_threads(threads, processes, on_cpu=device is DeviceChoice.CPU):
        supervisor = Supervisor(settings, shares, open_engine)

        def open_port(speakers: int) -> socket.socket:
            workers = f"{sum(shares)} threads in {len(shares)} processes"
            announce(listener := listen(host, port), supervisor.access.is_open, workers, speakers)
            return listener

        supervisor.run(open_port)
    else:
        with open_engine(threads, is_first=True) as engine, listen(host, port) as listener:
            server = create_server(engine, settings)
            service = server.service
            announce(
                listener, service.access.is_open, f"{engine.threads} threads", service.admission.capacity
            )
            tune_interpreter()
            server.run([listener])


def _preload(engine: Engine, lists: list[str], held: ExitStack) -> None:
    for wanted in filter(None, map(str.strip, ",".join(lists).split(","))):
        if wanted in engine.voices.entries:
            held.callback(wait_with_bars(engine.voices.lease(wanted, language_of_voice(wanted))).release)
        else:
            routes = held.enter_context(lease(engine, options_for(engine, wanted)))
            wait_with_bars(routes.lease_standbys())
    if engine.registry.settings.recognizer:
        held.callback(wait_with_bars(engine.recognizer()).release)


def _log_loaded(model: Model) -> None:
    manifest, kernels = model.manifest, model.leader.kernels
    pairs = ", ".join(f"{pair.source}-{pair.target}" for pair in manifest.task.pairs)
    operators = f"the {kernels} kernels" if kernels else "standard operators"
    logger.info(
        "Loaded %s (%s) in %s on %s, with %s", model.name, pairs, manifest.precision, model.device, operators
    )
    if not kernels and manifest.precision == "int8":
        logger.warning("Without its kernels, Abreast runs at about half its speed: see docs/operating.md")


def _allow_many_sockets() -> None:
    """The usual soft limit, 1,024 open files, is less than one audience."""
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 1 << 16)), hard))
