"""Finds a negation that a translation has lost or gained."""

from typing import NamedTuple

import regex


class _Negations(NamedTuple):
    """Patterns for whole words in lower case."""

    plain: str
    """What a translation must show in some way."""
    implied: str
    """What may stand for one of those, but also for words that are not negative."""
    empty: str
    """Phrases that look negative, and are not."""


_NEGATIONS = {
    "en": _Negations(
        r"not|\w+n't|cannot|never|no|nobody|nothing|none|nowhere|neither|hardly|scarcely|disagree[sd]?",
        r"nor|nope|dont|without|barely|rarely|seldom|few|little|less|only|just|but|unless|until|yet|ever|except"
        r"|against|instead|rather|anything|anyone|wrong|false|bad|poor\w*|hard|difficult\w*|free|zero|off|out"
        r"|(?:fail|lack|miss|stop|ceas|refus|den[yi]|avoid|prevent|ignor|forb[ia]d|prohibit|reject|oppos|doubt"
        r"|contradict|object|hate|absen|los[et]|gone|wonder|hesitat|remain|still|whether|regardless)\w*"
        r"|un(?!der(?!e)|i[tvoqf]|cle)\w{3,}|non\w*|dis\w{3,}|mis\w{3,}|\w+less\w*|i[nmrl]\w+[ai]bl[ey]"
        r"|in(?:ab|acc|act|ade|appr|compl|cons|corr|dep|diff|eff|exp|sig|suff|val)\w+|il(?:leg|lit)\w+"
        r"|imp[eao]\w+|irre\w+",
        r"not (?:only|just)|or not|no (?:matter|doubt)|no\. \d|, \w+n't \w+\?",
    ),
    "de": _Negations(
        r"nicht|nichts|kein(?:e[mnrs]?|s|erlei|e[sn]?(?:wegs|falls))?|nie|niemals|niemand\w*|nirgend\w*|weder",
        r"nein|nö|nix|ohne|kaum|nur|erst|wenig\w*|selten|außer|statt|anstatt|\w*gegen|falsch\w*|schlecht\w*|egal"
        r"|schwer\w*|schwierig\w*|ander\w+ (?:meinung|ansicht)|\w*(?:fehl|mangel|mängel|weiger|verb[io]e?t"
        r"|vermeid|verhinder|scheiter|versag|versäum|lehn|leugn|bestr[ei]|widerspr|aufh[öo]r|aufgeh|zweifel"
        r"|ignor)\w*"
        r"|un(?!d\b|ter|ser|s\b|i[vo])\w{3,}|nicht\w+|miss\w+|\w+(?:los|frei)(?:e\w*|ig\w*)?|illeg\w+|irre\w+"
        r"|in(?:akz|akt|eff|komp|stab)\w+",
        r"nicht (?:nur|wahr|zuletzt)|oder nicht|, nicht\?",
    ),
    "fr": _Negations(
        r"(?:ne |n')(?:\S+ ){0,4}?(?:pas|jamais|rien|aucune?|guère)|aucune?|pas (?:de|d'\w+|du|encore)",
        r"(?:ne|n'\w+)(?! (?:\S+ ){0,2}qu(?:e|'\w+)\b)|pas|non|ni|sans|jamais|rien|personne|nul\w*"
        r"|peu|peine|mal|seul\w*|sauf|contre|moins|faux|mauvais\w*|difficil\w*|rare\w*|lieu|plutôt|importe"
        r"|(?:manqu|refus|évit|empêch|ignor|interdi|cess|arrêt|échou|absen|oppos|dout|rejet|dés|mé[cfs])\w*"
        r"|i[nmrl]\w+[ai]bles?|in(?:[aeéiouh]|con|cer|cap|corr|compl|just|dép|diff|suff|sign)\w+|ill[éi]\w+|imp[aor]\w+",
        r"(?:non|pas) seulement|n'est-ce pas|ou (?:non|pas)|sans aucun doute",
    ),
    "es": _Negations(
        r"no|nunca|nada|nadie|ning[uú]n[oa]?|tampoco",
        r"ni|sin|jamás|apenas|poc[oa]s?|s[oó]lo|menos|salvo|contra|mal[oa]?|difícil\w*|rara\w*|lugar"
        r"|(?:falt|carec|neg|nieg|evit|impid|imped|ignor|prohib|dej|fracas|rechaz|dud|des|discrep)\w*"
        r"|i[nmrl]\w+[ai]bles?|in(?:[aeiouú]|con|cap|corr|compl|just|dep|dif|suf|sign)\w+|ileg\w+",
        r"no (?:s[oó]lo|solamente|obstante|importa)|o no|¿no\?",
    ),
    "it": _Negations(
        r"non|niente|nulla|nessun[oa]?",
        r"no|né|senza|mai|neanche|nemmeno|neppure|appena|malapena|poc[oa]|poch[ie]|sol[oa]|meno|contro|mal\w*"
        r"|(?:manc|rifiut|neg|evit|imped|ignor|viet|smett|smes|fall|dubb|dubit|difficil|rar|dis|sco)\w*"
        r"|i[nmrl]\w+[ai]bil[ei]|in(?:[aeiou]|cap|compl|giust|dip|diff|suff|sign)\w+|illeg\w+",
        r"non (?:solo|soltanto|appena|importa)|finché non|a meno che",
    ),
    "pt": _Negations(
        r"não|nunca|nada|ninguém|nenhuma?",
        r"nem|sem|jamais|apenas|mal|mau|pouc[oa]s?|só|menos|contra|difícil\w*|rara\w*"
        r"|(?:falt|recus|neg|evit|imped|ignor|proib|deix|falh|rejeit|duvid|des|discord)\w*"
        r"|i[nmrl]\w+[áí]ve(?:l|is)|in(?:[aeiouú]|con|cap|corr|compl|just|dep|dif|suf|sign)\w+|ileg\w+",
        r"não (?:só|apenas|somente|obstante|importa)|ou não|, não é\?",
    ),
    "ro": _Negations(
        r"nu|n-\w+|nimic|nimeni|niciodată|nicăieri|nici(?:un|o)\w*",
        r"nici|f[aă]r[aă]|abia|doar|numai|dec[aâî]t|pu[țţt]in\w*|greu|rar\w*|[îi]mpotriva|contra|gre[șşs]it\w*|loc"
        r"|(?:lips|refuz|evit|[îi]mpiedic|ignor|interzi|[îi]ncet|opr|e[șşs]u|resping|dez|non|dificil)\w*|ne\w{4,}"
        r"|i[nmrl]\w+[ai]bil\w*|in(?:[aeiou]|cap|cor|compl|dep|dif|suf)\w+|ileg\w+",
        r"nu (?:doar|numai|conteaz[aă])|nu-i a[șşs]a|sau nu|, nu\?",
    ),
}


def has_other_polarity(source_text: str, text: str, source: str, target: str) -> bool:
    """Whether one is plainly negative, and the other has no sign of it. Both languages must be listed."""
    if source not in _NEGATIONS or target not in _NEGATIONS:
        return False
    sides = [
        (each.lower().replace("’", "'"), _NEGATIONS[language])
        for each, language in ((source_text, source), (text, target))
    ]
    return any(_is_negative(*one) and not _may_be_negative(*other) for one, other in (sides, sides[::-1]))


def _is_negative(text: str, words: _Negations) -> bool:
    return _has(words.plain, regex.sub(words.empty, " ", text, concurrent=False))


def _may_be_negative(text: str, words: _Negations) -> bool:
    return _has(words.plain, text) or _has(words.implied, text)


def _has(pattern: str, text: str) -> bool:
    return bool(regex.search(rf"\b(?:{pattern})\b", text, concurrent=False))
