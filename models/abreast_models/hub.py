"""Downloads from the Hugging Face hub, whose client shows progress and survives interruption."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from abreast_models import importers
from abreast_models.errors import ModelError

VOICES = "rhasspy/piper-voices"
PINNED_REVISIONS = {
    "google-t5/t5-small": "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
    "google-t5/t5-base": "a9723ea7f1b39c1eae772870f3b547bf6ef7e6c1",
    VOICES: "787e2bde51f316fdd6727dbe37b765f37c766413",
    "google/flan-t5-base": "7bcac572ce56db69c1ea7c8af255c5d7c9672fc2",
}
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*/\w[\w.-]*)(?:@(?P<revision>[\w./-]+))?", re.ASCII)


class MissingFileError(ModelError):
    """The hub lacks a file; or it cannot be reached, and its cache here lacks the file."""


@dataclass(frozen=True)
class HubModel:
    repository: str
    revision: str

    @classmethod
    def parse(cls, name: str) -> Self | None:
        """Read `owner/model` or `owner/model@revision`; None if `name` is neither."""
        if not (match := _HUB_NAME.fullmatch(name)):
            return None
        repository = match["repository"]
        return cls(repository, match["revision"] or PINNED_REVISIONS.get(repository, "main"))

    def download(self) -> Path:
        """Fetch what an import needs, and return the folder that holds it."""
        config = self.fetch(importers.CONFIG_FILE, self.revision)
        commit = config.parent.name  # A branch may move between two downloads.
        for file in importers.side_files(config.parent, self.repository):
            self.fetch(file, commit)
        for file in importers.optional_files(config.parent):
            with suppress(MissingFileError):
                self.fetch(file, commit)
        # Refuse a model before its weights are fetched.
        importers.read_config(config.parent, self.repository)
        try:
            self.fetch(importers.SAFETENSORS_FILE, commit)
        except MissingFileError:
            self.fetch(importers.PYTORCH_FILE, commit)
        return config.parent

    def fetch(self, file: str, revision: str) -> Path:
        from huggingface_hub import hf_hub_download  # Slow to import, and a cached start never needs it.
        from huggingface_hub.errors import EntryNotFoundError

        try:
            return Path(hf_hub_download(self.repository, file, revision=revision))
        except Exception as error:  # The client lets its HTTP and storage libraries' own errors through.
            reason = " ".join(str(error).split()) or type(error).__name__
            raise (MissingFileError if isinstance(error, EntryNotFoundError) else ModelError)(
                f"{self.repository} is not a folder, and the hub did not give its {file}: {reason}"
            ) from error
