"""Ranks the pieces that a target language needs: `python -m abreast_training.shortlist --help`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

from abreast_models import load_bundle
from abreast_models.shortlists import Shortlists, read_shortlists
from abreast_models.tokenizer import Tokenizer
from abreast_training.data.teacher import Teacher
from abreast_training.data.text import read_sentences
from abreast_training.recipe import Data

_WORDS = range(6, 31)
_BATCH_LINES = 32
_COMMON = 5e-4
_FOREIGN_RATIO = 100


def main(
    model: str,
    to: str,
    out: Annotated[Path, typer.Option(help="A shortlists file to make, or to add this language to.")],
    source_text: Annotated[list[Path], typer.Option(help="Text for the model to translate.")],
    target_text: Annotated[list[Path], typer.Option(help="Text in the target language.")],
    source_language: str = "en",
    size: int = 12288,
    lines: Annotated[int, typer.Option(help="Sentences sampled from each source text.")] = 250,
    foreign_text: Annotated[
        list[Path] | None, typer.Option(help="Text in the model's other target languages, to keep out.")
    ] = None,
) -> None:
    """Keep the pieces with the most weight in the target texts and in the model's own predictions."""
    bundle, random = load_bundle(model), np.random.default_rng(1)
    tokenizer, outputs = bundle.tokenizer, bundle.manifest.vocabulary_size
    data = Data(
        source_language=source_language, target_language=to, train_source=source_text[0], distill_from=model
    )
    teacher, predicted = Teacher(model, data), np.zeros(tokenizer.size)

    def observe(probabilities: NDArray[np.float32]) -> None:
        predicted[:outputs] += probabilities[: tokenizer.size]

    for path in source_text:
        sentences = [line for line in read_sentences(path) if len(line.split()) in _WORDS]
        sample = [sentences[row] for row in random.permutation(len(sentences))[:lines]]
        for start in range(0, len(sample), _BATCH_LINES):
            teacher.translate(sample[start : start + _BATCH_LINES], observe)
    weights = predicted / predicted.sum() + np.mean(
        [_shares(path, tokenizer) for path in target_text], axis=0
    )
    weights[_spelling_pieces(tokenizer)] = np.inf
    is_listed = np.zeros(tokenizer.size, np.bool_)
    is_listed[np.argsort(-weights[:outputs], kind="stable")[:size]] = True
    for path in foreign_text or ():
        is_listed &= ~foreign_pieces(path, [*source_text, *target_text], tokenizer)
    earlier = read_shortlists(out) if out.exists() else Shortlists(tokenizer=tokenizer.checksum, languages={})
    if earlier.tokenizer != tokenizer.checksum:
        raise typer.BadParameter(f"{out} is for another tokenizer")
    out.write_text(earlier.including(to, is_listed).model_dump_json(indent=2) + "\n", encoding="utf-8")


def foreign_pieces(foreign: Path, own: Sequence[Path], tokenizer: Tokenizer) -> NDArray[np.bool_]:
    """Those that only `foreign` uses much. After one, a multilingual model goes on in that language."""
    theirs, ours = _shares(foreign, tokenizer), np.max([_shares(path, tokenizer) for path in own], axis=0)
    letters = [sum(map(str.isalpha, spelling or "")) for spelling in tokenizer.spellings]
    is_foreign: NDArray[np.bool_] = (theirs > np.maximum(_COMMON, _FOREIGN_RATIO * ours)) & (
        np.array(letters) > 1
    )
    return is_foreign


def _shares(path: Path, tokenizer: Tokenizer) -> NDArray[np.float64]:
    pieces = [piece for line in read_sentences(path) for piece in tokenizer.encode_target(line)]
    return np.bincount(pieces, minlength=tokenizer.size) / len(pieces)


def _spelling_pieces(tokenizer: Tokenizer) -> list[int]:
    """Single characters and anything with a digit, so that every word and number can be written."""
    spellings = enumerate(tokenizer.spellings)
    return [piece for piece, text in spellings if text and (len(text) == 1 or any(map(str.isdigit, text)))]


if __name__ == "__main__":
    typer.run(main)
