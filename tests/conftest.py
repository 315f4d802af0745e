import os

import pytest
from hypothesis import settings

from abreast import Translator
from abreast_models import DEFAULT_BASE, ModelError, export_model, load_bundle
from abreast_models.hub import HubModel
from tests.support import needs, tiny
from tests.support.databases import postgresql_server
from tests.support.running import serving

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Bundles come from this checkout's exporter, whatever the user has cached or set."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("ABREAST_")]:
            patch.delenv(name)
        folder = tmp_path_factory.getbasetemp()
        # A run's workers share one cache, so that each model is exported once.
        run_folder = folder.parent if "PYTEST_XDIST_WORKER" in os.environ else folder
        patch.setenv("ABREAST_CACHE", str(run_folder / "cache"))
        # No test reaches a public registry. One that needs the catalogue points it at a local stand-in.
        patch.setenv("ABREAST_FIREFOX_REGISTRY", "off")
        patch.setenv("ABREAST_FETCH", "false")
        patch.setenv("ABREAST_PROCESSES", "1")  # The suite is the same on a machine with many cores.
        patch.setenv("ABREAST_DATABASE", f"sqlite:///{folder / 'talks.sqlite'}")
        yield


@pytest.fixture(scope="session")
def t5_small_files():
    try:
        return HubModel.parse(DEFAULT_BASE).download()
    except ModelError as error:
        return needs.unavailable(str(error))


@pytest.fixture(scope="session")
def t5_small(t5_small_files):
    from transformers import T5ForConditionalGeneration

    return T5ForConditionalGeneration.from_pretrained(t5_small_files).eval()


@pytest.fixture(scope="session")
def bundles(t5_small_files):
    """The stock model's."""
    return {precision: load_bundle(DEFAULT_BASE, precision) for precision in ("int8", "float32")}


@pytest.fixture(scope="session")
def default_bundle(t5_small_files):
    return load_bundle()


@pytest.fixture(scope="session")
def translator(default_bundle):
    with Translator(threads=2) as translator:
        yield translator


@pytest.fixture(scope="session")
def stock_translator(t5_small_files):
    """For tests that depend on a choice of words. The default model's changes whenever it is retrained."""
    with Translator(DEFAULT_BASE, threads=2) as translator:
        yield translator


@pytest.fixture(scope="session")
def server(default_bundle):
    with serving() as url:
        yield url


@pytest.fixture(scope="session")
def postgresql():
    with postgresql_server() as server:
        yield server


@pytest.fixture(scope="session")
def tiny_t5(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models") / "tiny"
    tiny.save_t5(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_bundle(tiny_t5, tmp_path_factory):
    return export_model(tiny_t5, tmp_path_factory.mktemp("bundle")).folder


@pytest.fixture
def tiny_translator(tiny_bundle):
    with Translator(tiny_bundle, threads=2) as translator:
        yield translator
