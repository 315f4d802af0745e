"""What goes to a language model's server, and what comes back."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from abreast.decoding.interface import BackendError

Reason = Literal["timeout", "unreachable", "rate_limited", "error", "rejected", "nonsense"]


class RemoteError(BackendError):
    """Its message holds nothing of the text, the key or the server's own words."""

    def __init__(self, reason: Reason, problem: str, retry_after: int = 0) -> None:
        # One client's text may cause the last two, and must not take the model from the others.
        super().__init__(problem, is_outage=reason not in ("rejected", "nonsense"))
        self.reason, self.retry_after = reason, retry_after


class Abilities(NamedTuple):
    """What a server and its model can do."""

    no_thinking: Mapping[str, object]
    """The fields that it takes for turning reasoning off."""
    has_system_role: bool = True
    thinks: bool = False
    """Whether the model reasons all the same."""
    continues: bool = False
    """Whether it goes on from a prefill, which is an assistant's message that we began."""
    has_logprobs: bool = False


class Answer(NamedTuple):
    text: str
    is_complete: bool = True
    """False if a limit cut it off."""
    doubts: Mapping[int, float] = {}
    """One minus each token's probability, by where in `text` the token begins."""
    has_reasoned: bool = False
    """Whether reasoning came beside the text."""
    continues: bool = False
    """Whether `text` goes on from the prefill, and so lacks it."""
