"""T5 (Raffel et al., 2020), and the default model, which adapts it."""

from abreast_models.config import FLAN_READING, Reading
from abreast_models.families.family import Family, Habits
from abreast_models.families.t5 import importer
from abreast_models.families.t5.mirroring import mirror

T5 = Family(
    architecture="t5",
    importer=importer,
    habits=Habits(
        obeys_instructions=True,
        invents_opening_dash=True,
        copies_titles=True,
        invents_digits=True,
        miscounts=True,
        stand_in_letter="X",
    ),
    mirror=mirror,
    reading=lambda name: FLAN_READING if importer.is_flan(name) else Reading(),
    is_weak=lambda name: name.lower().endswith(("flan-t5-small", "flan-t5-base")),
)
