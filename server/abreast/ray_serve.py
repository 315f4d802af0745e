"""The service as a Ray Serve application: `serve run abreast.ray_serve:build replicas=4`."""

from fastapi import FastAPI
from pydantic import BaseModel, ConfigDict, PositiveInt
from ray import serve

from abreast.api import create_app
from abreast.api.operations.replicas import Scrape, adapt_to_proxy, proxy_middleware, scrape
from abreast.api.operations.settings import Settings
from abreast.api.operations.upkeep import tune_interpreter
from abreast.engine import Engine
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from abreast.text.segmenting.segmenter import DEFAULT_MAX_WORDS
from abreast_models import DEFAULT_MODEL
from abreast_models.runtime.device import DeviceName

__all__ = ["Arguments", "Replica", "build", "proxy_middleware"]

_MAX_CONNECTIONS = 10_000
"""For each replica. Past its default of 5, Ray would queue in silence what our own limits should judge."""
_SCRAPE_SECONDS = 3


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid")

    model: str | None = None
    """With commas between several. By default, the default model and the catalogue."""
    replicas: PositiveInt = 2
    threads: PositiveInt = 2
    device: DeviceName = "cpu"
    max_segment_words: PositiveInt = DEFAULT_MAX_WORDS


class Replica:
    def __init__(
        self, arguments: Arguments, settings: Settings, catalogue: CatalogueSettings | None = None
    ) -> None:
        names = (arguments.model or DEFAULT_MODEL).split(",")
        catalogue = catalogue or CatalogueSettings.from_environment()
        self._engine = Engine(
            [load_model(name.strip(), arguments.device, catalogue.fusion) for name in names],
            threads=arguments.threads,
            max_segment_words=arguments.max_segment_words,
            catalogue=not arguments.model,
            settings=catalogue,
        )
        self._settings = settings

    def __serve_build_asgi_app__(self) -> FastAPI:
        self._app = create_app(self._engine, self._settings)
        adapt_to_proxy(self._app, _scrape_all)
        tune_interpreter()
        return self._app

    async def own_metrics(self) -> tuple[str, Scrape]:
        return serve.get_replica_context().replica_id.unique_id, scrape(self._app)

    def check_health(self) -> None:
        """Ray replaces a replica that raises here."""
        if not self._engine.scheduler.is_running:
            raise RuntimeError("the engine is not running")


async def _scrape_all() -> dict[str, Scrape]:
    """Of the replicas that are alive."""
    context = serve.get_replica_context()
    asked = serve.get_deployment_handle(context.deployment, context.app_name).broadcast("own_metrics")
    replies = await asked.results_async(timeout_s=_SCRAPE_SECONDS, return_exceptions=True)
    return dict(each for each in replies if not isinstance(each, BaseException))


def build(arguments: Arguments) -> serve.Application:
    # Read here and handed on, so that a node without the variables cannot come up without the keys.
    settings = Settings.from_environment()
    deployment = serve.deployment(
        name="Abreast",
        num_replicas=arguments.replicas,
        ray_actor_options={"num_cpus": arguments.threads, "num_gpus": int(arguments.device == "cuda")},
        max_ongoing_requests=_MAX_CONNECTIONS,
        graceful_shutdown_timeout_s=settings.drain_seconds,
    )
    return deployment(serve.ingress()(Replica)).bind(
        arguments, settings, CatalogueSettings.from_environment()
    )
