"""The languages that can be had now, under the codes and names that other APIs give them."""

from abreast.api.schemas import LanguageInfo
from abreast.engine import Engine
from abreast_models.tags import name_of

__all__ = ["Languages", "name_of"]


class Languages:
    def __init__(self, engine: Engine) -> None:
        self._offers = offers = engine.registry.offers
        self.sources, self.targets = offers.sources, offers.targets
        self.all = sorted({*self.sources, *self.targets})

    def code(self, language: str) -> str:
        """As it is listed: `EN-US` is `en`, unless that very variant is served."""
        return self._offers.spelling(language) or language

    def listing(self) -> list[LanguageInfo]:
        reach = self._offers.reach
        return [LanguageInfo(code=code, name=name_of(code), targets=reach.get(code, [])) for code in self.all]
