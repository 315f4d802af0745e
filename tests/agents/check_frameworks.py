"""LiveKit and Pipecat work with only a changed URL. `make agents` installs them apart, and runs this."""

import json
import os
from pathlib import Path

import pytest

from tests.support.running import metric, run, serving
from tests.support.speech import bare, silence, spoken, tiny_recognizer
from tests.support.voices import SECONDS_A_CHARACTER, fake_voices

KEY, SENTENCE = "the-key", "The house is very small."
OFFLINE = {"OTEL_SDK_DISABLED": "true", "HF_HUB_OFFLINE": "1", "ORT_DISABLE_TELEMETRY": "1"}


@pytest.fixture(scope="module")
def url(default_bundle, tmp_path_factory):
    tiny_recognizer()
    voices = fake_voices(tmp_path_factory.mktemp("voices"))
    with serving("--recognizer", "tiny", "--voices", voices, "--api-key", KEY, "--max-speakers", 100) as url:
        yield url


@pytest.mark.parametrize(("framework", "rate"), [("livekit", 24_000), ("pipecat", 16_000)])
def test_a_framework_transcribes_and_speaks(url, tmp_path, framework, rate):
    (sound := tmp_path / "sound.pcm").write_bytes(
        silence(1, rate) + spoken(SENTENCE, rate) + silence(2, rate)
    )
    script, python = Path(__file__).with_name(f"with_{framework}.py"), os.environ["AGENTS_PYTHON"]
    result = run(script, url, KEY, sound, command=[python], env=os.environ | OFFLINE)
    assert result.returncode == 0, result.stderr
    found = json.loads(result.stdout.splitlines()[-1])
    assert list(map(bare, found["transcripts"])) == [bare(SENTENCE)] * 3
    for seconds in found["speech_seconds"]:
        assert seconds == pytest.approx(len(SENTENCE) * SECONDS_A_CHARACTER, abs=0.5)
    assert framework != "livekit" or "Haus" in found["translation"]
    assert metric(url, "abreast_errors_total") == 0
