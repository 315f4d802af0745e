"""Marian, and so OPUS-MT: the classic Transformer."""

from abreast_models.config import MARIAN_READING
from abreast_models.families.family import Family, Habits
from abreast_models.families.marian import importer
from abreast_models.families.marian.languages import CARD_FILE

MARIAN = Family(
    architecture="classic",
    importer=importer,
    # Assumed rather than measured: no real OPUS-MT model has been run.
    habits=Habits(invents_opening_dash=True, copies_titles=True, invents_digits=True, miscounts=True),
    optional_files=(CARD_FILE,),
    reading=lambda name: MARIAN_READING,
)
