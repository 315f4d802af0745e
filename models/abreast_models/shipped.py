"""The adapters that ship in the package.

Each edition is trained from the one before it. Earlier ones stay, also because users' adapters rest on them.
"""

import re
from pathlib import Path
from typing import Any

DEFAULT_MODEL = "t5-small-live"
"""The latest edition. `t5-small-live@1` is the first, and `t5-small-live@1/backward` its backward model."""
LATEST_EDITION = 5
FIRST_EDITION = f"{DEFAULT_MODEL}@1"
FOLDER = Path(__file__).with_name("adapters") / DEFAULT_MODEL
_FUSION = {"5": {"backward_weight": 0.3, "backward_window": 4, "whole_sentence_fusion": True}}
"""By edition, as in the recipes' `[export]`. Earlier ones have no backward model that helps."""

_NAME = re.compile(rf"{DEFAULT_MODEL}(?:@(?P<edition>[0-9]+)(?:/(?P<direction>backward))?)?")


def shipped_folder(model: str | Path) -> Path | None:
    """Where a shipped model's adapter is; None if `model` names none."""
    if not isinstance(model, str) or not (name := _NAME.fullmatch(model)):
        return None
    return FOLDER / (name["edition"] or str(LATEST_EDITION)) / (name["direction"] or "forward")


def shipped_fusion(folder: Path) -> dict[str, Any]:
    """The settings of the bundle that is made from the adapter in `folder`."""
    return {"backward_weight": 0, "whole_sentence_fusion": False} | _FUSION.get(folder.parent.name, {})


def pinned(model: str) -> str:
    """A name that will mean the same weights in later releases."""
    return f"{model}@{LATEST_EDITION}" if model == DEFAULT_MODEL else model
