"""The wheel stands alone, installed by the Dockerfile's steps."""

import shutil
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest
from hatchling.builders.wheel import WheelBuilder

from abreast_client import Client
from abreast_models.families.whisper.sources import locate
from tests.deploy.image import build, copy_context
from tests.support import builds
from tests.support.recordings import FIRST, encoded, spoken
from tests.support.running import run, serving
from tests.support.speech import bare, tiny_recognizer

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="module")
def image():
    with TemporaryDirectory() as root:  # Only their owner may enter pytest's folders.
        yield build("cpu", Path(root))


def test_the_image_exports_a_model_and_serves_it_as_a_plain_user(image, tiny_t5):
    model = shutil.copytree(tiny_t5, image.root / "tiny", copy_function=shutil.copyfile)
    model.chmod(0o755)
    container = image.as_container(ABREAST_HOST="127.0.0.1", ABREAST_MODEL=str(model), ABREAST_FETCH="false")

    def is_healthy(url):
        settings = image.as_container(ABREAST_PORT=str(httpx.URL(url).port))
        return run("-c", image.health_check, command=["sh"], **settings).returncode == 0

    assert image.command == ["serve"]
    with serving(command=image.entrypoint, **container) as url, Client(url) as client:
        assert client.translate("The house is small.", "de")
        with client.stream("de", record=True, segment="manual") as stream:
            stream.send_text("The house is small.", final=True)
            stream.end()
            list(stream)
        assert client.export_talk(stream.ready.talk) == "The house is small.\n"
        assert is_healthy(url)
        assert "<html" in httpx.get(url).text
        assert (
            httpx.get(f"{url}/static/client/abreast.js").content
            == (ROOT / "clients/js/abreast.js").read_bytes()
        )
    assert not is_healthy(url)
    assert (image.root / "talks/talks.sqlite").exists()
    (manifest,) = (image.root / "models").rglob("manifest.json")
    assert 0 not in (image.user, manifest.stat().st_uid)


def test_the_image_exports_a_recognizer_and_subtitles_a_recording(image, tiny_t5):
    tiny_recognizer()
    for name, folder in (("whisper", locate("tiny").download()), ("tiny", tiny_t5)):
        shutil.copytree(folder, image.root / name, copy_function=shutil.copyfile, dirs_exist_ok=True).chmod(
            0o755
        )
    (image.root / "talk.mp3").write_bytes(encoded(spoken(FIRST), "mp3", "mp3"))
    arguments = "translate --from en --to en talk.mp3 --output-format srt --model tiny --recognizer whisper"
    result = run(*arguments.split(), command=image.entrypoint, **image.as_container())
    assert bare(result.stdout)[4:] == bare(FIRST), result.stderr
    assert len(list((image.root / "models").rglob("recognizer.json"))) == 1


def test_the_image_has_neither_pytorch_nor_ray_and_training_says_so(image):
    installed = {path.name for path in image.root.glob("opt/abreast/lib/*/site-packages/*")}
    assert installed & {"onnxruntime", "psycopg", "ray", "torch"} == {"onnxruntime", "psycopg"}
    recipe = shutil.copy(ROOT / "training/recipes/multi30k-small.toml", image.root)
    result = run(recipe, "--out", "models/run", command=["abreast-train"], **image.as_container())
    assert "install the extra" in result.stderr


def test_the_image_runs_the_kernels(image):
    expected, script = (
        builds.compiled(),
        "from abreast_models import kernels; print(*kernels.usable_builds())",
    )
    assert run("-c", script, command=["python"], **image.as_container()).stdout.split() == list(expected)


def test_without_a_compiler_the_wheel_is_pure_python(tmp_path, monkeypatch):
    monkeypatch.setenv("CC", str(tmp_path / "missing"))
    copy_context(tmp_path / "source")
    (wheel,) = WheelBuilder(str(tmp_path / "source")).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        kinds = {Path(name).suffix for name in archive.namelist() if "/kernels/" in name}
        assert archive.read("abreast/web/client/viewer.js") == (ROOT / "clients/js/viewer.js").read_bytes()
    assert not [path for path in (tmp_path / "source").rglob("*") if path.is_symlink()], "Windows has none"
    assert wheel.endswith("-py3-none-any.whl")
    assert kinds & {".py", ".so"} == {".py"}
