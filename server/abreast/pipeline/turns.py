"""Words that need no model, such as bare numbers, must not keep a worker for as long as they last."""

from collections.abc import Callable

from abreast.scheduling.tasks import Task

_SHORT_WORD = 32
"""Any word costs about as much as this many more characters do."""
_WORDS_A_TURN = 16
_FLOOD = 128
"""A shorter backlog may be a speaker's, and keeps its priority."""


def must_give_way(task: Task, word: str | None, backlog: Callable[[], int]) -> bool:
    """Counts a word towards the work that the task has done since it last called a model."""
    task.unbroken += _SHORT_WORD + len(word or "")
    words = task.unbroken / _SHORT_WORD
    return words > _WORDS_A_TURN and (words > 2 * _FLOOD or backlog() > _FLOOD)
