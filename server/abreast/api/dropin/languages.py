"""The served languages, under the codes and names that other APIs give them."""

import re
from collections.abc import Collection

from babel import Locale

from abreast.engine import Engine
from abreast.errors import InputError
from abreast.options import Options

_VARIANT = re.compile(r"[-_](?:[a-z]{2}|\d{3}|hans)$")
"""A region, or the script that plain `zh` stands for. Another script would be another result."""


class Languages:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.pairs = sorted(
            {(pair.source, pair.target) for model in engine.models for pair in model.manifest.task.pairs}
        )
        self.sources = sorted({source for source, _ in self.pairs})
        self.targets = sorted({target for _, target in self.pairs})
        self.all = sorted({*self.sources, *self.targets})

    def options(self, source: str | None, target: str) -> Options:
        """Nothing is detected. Without `source`, it is the one language that leads to `target`."""
        target = _served_code(target, self.targets)
        candidates = [pair[0] for pair in self.pairs if pair[1] == target]
        if source is None and len(candidates) > 1:
            problem = f"the source language is not detected: name one of {', '.join(candidates)}"
            raise InputError("invalid_option", problem)
        wanted = Options(source=source and _served_code(source, self.sources), target=target)
        return wanted.model_copy(update={"source": self._engine.plan(wanted).pair.source})


def name_of(code: str) -> str:
    """In English. A model may have a code of its own, which is then its name."""
    return str(Locale("en").languages.get(code, code))


def _served_code(code: str, served: Collection[str]) -> str:
    """`EN-US` is `en`, unless that very variant is served."""
    spellings = {each.lower().replace("_", "-"): each for each in served}
    wanted = code.lower().replace("_", "-")
    return spellings.get(wanted) or spellings.get(_VARIANT.sub("", wanted), code)
