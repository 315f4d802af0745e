"""Shortlists that users make for models of their own."""

from pathlib import Path

import pytest

from abreast import Translator
from abreast_models import ModelError, export_model
from abreast_models.shortlists import SHIPPED, read_shortlists
from abreast_training import shortlist
from benchmarks.firefox import copier
from tests.support.text import SENTENCES

SEPARATE = Path(__file__).parents[1] / "models/marian/separate"


def made_for(model, folder, size):
    (text := folder / "text.txt").write_text("\n".join(SENTENCES))
    shortlist.main(str(model), "de", folder / "shortlists.json", [text], [text], size=size)
    return folder / "shortlists.json"


def test_a_firefox_model_takes_a_shortlist_and_still_copies_what_it_lacks(tmp_path):
    (model := tmp_path / "ende").mkdir()
    (model / "model.ende.bin").write_bytes(copier.copier(copier.TOY))
    (model / "vocab.ende.spm").write_bytes(copier.vocabulary(500))
    bundle = export_model(model, tmp_path / "bundle", shortlists=made_for(model, tmp_path, 350))
    text, listed = "the old town and the small river near the station", set(bundle.shortlists["de"])
    assert len(listed) == 350
    assert not listed.issuperset(bundle.tokenizer.encode(text))
    with Translator(bundle.folder) as translator:
        assert translator.translate(text, "de") == translator.translate(text, "de", k=2) == text


def test_pieces_that_only_the_source_has_are_never_offered(tmp_path):
    bundle = export_model(SEPARATE, tmp_path / "bundle", shortlists=made_for(SEPARATE, tmp_path, 10_000))
    assert max(bundle.tokenizer.encode(SENTENCES[0])) >= bundle.manifest.vocabulary_size
    with Translator(bundle.folder) as listed, Translator(SEPARATE) as whole:
        assert listed.translate(SENTENCES[0], "de") == whole.translate(SENTENCES[0], "de")


def test_shortlists_that_do_not_fit_the_model_are_refused(tmp_path):
    with pytest.raises(ModelError, match="are for another tokenizer"):
        export_model(SEPARATE, tmp_path / "bundle", shortlists=SHIPPED)
    stored = read_shortlists(SHIPPED)
    french = stored.model_copy(update={"languages": {"fr": stored.languages["fr"]}})
    (path := tmp_path / "french.json").write_text(french.model_dump_json())
    with pytest.raises(ModelError, match="are for fr, which the model does not write"):
        export_model(SEPARATE, tmp_path / "bundle", shortlists=path)
