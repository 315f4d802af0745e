"""The list of languages that LibreTranslate's route and our own share."""

from abreast.api.schemas import LanguageInfo
from abreast.registry.offers import Offers
from abreast_models import tags


def list_languages(offers: Offers) -> list[LanguageInfo]:
    return [
        LanguageInfo(code=code, name=tags.name_of(code), targets=offers.reach.get(code, []))
        for code in sorted({*offers.sources, *offers.targets})
    ]
