"""The models of Firefox Translations (Mozilla, MPL-2.0): small Marian students with a recurrent decoder."""

from abreast_models.families.family import Family, Habits

# The published weights have not been run, so the only repair is one that cannot make a translation worse.
FIREFOX = Family(architecture="firefox", importer=None, habits=Habits(miscounts=True))
