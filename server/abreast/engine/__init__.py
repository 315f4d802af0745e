"""The one engine behind the socket, REST, the command line and evaluation."""

from abreast.engine.engine import Engine
from abreast.engine.events import Delta, Done, Draft, Event, Failed, Flushed, Segment
from abreast.engine.model import Model, load_model
from abreast.engine.policy import POLICIES, Policy
from abreast.engine.scheduler import BatchReport
from abreast.engine.stream import Stream

__all__ = [
    "POLICIES",
    "BatchReport",
    "Delta",
    "Done",
    "Draft",
    "Engine",
    "Event",
    "Failed",
    "Flushed",
    "Model",
    "Policy",
    "Segment",
    "Stream",
    "load_model",
]
