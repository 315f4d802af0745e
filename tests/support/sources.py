"""The catalogue, with stand-ins on loopback for Firefox's registry and for the hub."""

from contextlib import closing, contextmanager

import pytest

from abreast.engine import Engine
from abreast.registry.model import load_model
from abreast.registry.settings import CatalogueSettings
from abreast_client import Client
from benchmarks.firefox.stand_in import StandInRegistry
from tests.support.hub import stand_in_hub
from tests.support.running import serving_here


class Sources:
    def __init__(self, cache, firefox, hub):
        self.cache, self.firefox, self.hub = cache, firefox, hub

    @property
    def downloads(self):
        """The pairs whose weights Firefox's registry was asked for."""
        return [path.split("/")[2] for path in self.firefox.requests if "/model." in path]

    @contextmanager
    def serving(self, first_model, **settings):
        """Yields a client, which also has the server's `url` and `engine`."""
        settings = CatalogueSettings.from_environment(**settings)
        engine = Engine([load_model(first_model)], threads=2, catalogue=True, settings=settings)
        with closing(engine), serving_here(engine, max_speakers=None) as server, Client(server.url) as client:
            client.url, client.engine = server.url, engine
            yield client


@contextmanager
def stand_in_sources(folder, default_bundle):
    """The cache starts with the default model alone. The registry's models copy their source, unchecked."""
    (cache := folder / "cache").mkdir()
    (cache / default_bundle.folder.name).symlink_to(default_bundle.folder)
    with (
        StandInRegistry(["de-en", "en-es", "it-en"]) as firefox,
        stand_in_hub(folder / "hub") as hub,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("ABREAST_CACHE", str(cache))
        patch.setenv("ABREAST_FIREFOX_REGISTRY", firefox.address)
        patch.delenv("ABREAST_FETCH")
        patch.setenv("ABREAST_CHECK_MODELS", "false")
        yield Sources(cache, firefox, hub)
