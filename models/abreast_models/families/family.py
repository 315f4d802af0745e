"""What the rest of Abreast needs to know about a family of models."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from abreast_models.checkpoint import Checkpoint
from abreast_models.config import Architecture, Reading, Task
from abreast_models.tokenizer import Tokenizer


@dataclass(frozen=True)
class Habits:
    """The ways in which a family's models mistreat text. The server mends only those that are set."""

    obeys_instructions: bool = False
    """It follows a task prefix, or a label such as "summarize:", in the text that it should translate."""
    invents_opening_dash: bool = False
    """It starts some sentences with a dash, as subtitles and minutes do."""
    copies_titles: bool = False
    """It takes a short sentence with a capital for a title, and leaves it untranslated."""
    invents_digits: bool = False
    """It writes numbers that the source does not have."""
    miscounts: bool = False
    """It garbles counting aloud: "nine ten" becomes nineteen."""
    guesses_common_words: bool = False
    """It gets everyday words wrong, in fluent sentences and as confidently as it gets them right."""
    stand_in_letter: str = "X"
    """Hidden text is shown to it as a name that it will copy: this ASCII capital, and then A, B, C..."""


class Importer(Protocol):
    """Reads a folder that `transformers` saved. A module with these names is one."""

    @property
    def SIDE_FILES(self) -> tuple[str, ...]:  # noqa: N802
        """What a model needs beside its configuration and weights."""

    def read_tokenizer(self, folder: Path) -> Tokenizer: ...
    def read_architecture(self, config: dict[str, Any]) -> Architecture: ...
    def read_task(self, config: dict[str, Any], folder: Path, name: str) -> Task: ...
    def stored_name(self, name: str, architecture: Architecture) -> str:
        """What the folder calls the weight that a checkpoint calls `name`."""


@dataclass(frozen=True)
class Family:
    architecture: str
    """The `Architecture.family` of its models, by which a checkpoint or a bundle is known to belong to it."""
    importer: Importer | None
    """None if `transformers` does not have the family."""
    habits: Habits
    mirror: Callable[[Checkpoint], Checkpoint] | None = None
    """Makes a backward model of a forward one without training, where that can be done."""
    optional_files: tuple[str, ...] = ()
    """What the importer reads, beside its `SIDE_FILES`, where a model has it."""
    reading: Callable[[str], Reading] = lambda name: Reading()
    """How the imported model of that name takes a stream best."""
    is_weak: Callable[[str], bool] = lambda name: False
    """Whether the model of that name `guesses_common_words`, though the rest of its family does not."""

    def habits_of(self, name: str) -> Habits:
        return replace(self.habits, guesses_common_words=True) if self.is_weak(name) else self.habits
