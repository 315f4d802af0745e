"""Tells a speaker's mark at a segment's start, which is kept, from a label, which is translated."""

import regex

from abreast.text.lexicon import Lexicon

_NAME_IN_CAPITALS = r"\p{Lu}[\p{Lu}\d_.'-]*(?: [\p{Lu}\d_.'-]+){0,2}"
_SPEAKER = regex.compile(
    rf">>+|[-–—•*]|(?:>>+ ?)?\[?(?:Speaker \d+|{_NAME_IN_CAPITALS})\]?:|>>+ ?\p{{Lu}}\w*:"
)
_BARE = regex.compile(r"\p{Lu}.*\w:")
_LABELS = frozenset(
    """action advice agenda alert answer attention background beware bonus caution chapter conclusion context
    correction danger date deadline definition description disclaimer edit emergency error example exercise
    fact failed failure goal hazard help hint idea important info information instructions issue lesson
    location message new news next note notes notice objective option overview part please problem question
    reason remark remember reminder request required result results rule safety section solution source status
    step stop subject success summary task time tip tips title today topic total update urgent warning
    achtung anmerkung antwort beispiel betreff ergebnis fehler frage gefahr hinweis schritt tipp vorsicht
    warnung wichtig zusammenfassung
    astuce avertissement avis conseil erreur étape exemple objet rappel remarque réponse résumé
    advertencia atención aviso consejo cuidado ejemplo importante nota paso peligro precaución pregunta
    respuesta resumen urgente attenzione avvertenza avviso domanda errore esempio pericolo risposta
    atenção erro exemplo pergunta perigo resposta atenție avertisment eroare întrebare notă răspuns""".split()
)
_LONGER_THAN_SURNAMES = 8
"""In letters. Shorter common words are often names too: "KING:", "GATES:"."""


def is_speaker(text: str, lexicon: Lexicon) -> bool:
    return bool(_SPEAKER.fullmatch(text)) and not is_label(text, lexicon)


def is_label(text: str, lexicon: Lexicon) -> bool:
    """One in capitals, such as "WARNING:" or "STEP 2:"."""
    if not (text.isupper() and _BARE.fullmatch(text)):
        return False
    return any(word in _LABELS or _is_never_a_name(word, lexicon) for word in text[:-1].lower().split())


def _is_never_a_name(word: str, lexicon: Lexicon) -> bool:
    is_long = len(word) >= _LONGER_THAN_SURNAMES
    return is_long and lexicon.rarity(word)[0] == 1 < lexicon.rarity(word.capitalize())[0]
