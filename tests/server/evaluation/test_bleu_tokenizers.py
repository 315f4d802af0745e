import pytest

from abreast.evaluation.scoring import bleu_for


@pytest.mark.parametrize(
    ("language", "tokenizer", "reference"),
    [
        ("cmn_Hans", "zh", "我们明天早上在火车站见面"),
        ("zh-Hant", "zh", "我們明天早上在火車站見面"),
        ("ja", "char", "明日の朝に駅で会いましょう"),
        ("kor", "char", "내일 아침에 역에서 만나요"),
        ("th", "char", "เจอกันที่สถานีพรุ่งนี้"),
        ("de-AT", "13a", "Wir treffen uns morgen früh am alten Bahnhof"),
    ],
)
def test_a_nearly_right_translation_scores_well_in_any_language(language, tokenizer, reference):
    bleu = bleu_for(language)
    assert 70 < bleu.corpus_score([reference[:-1]], [[reference]]).score < 100
    assert f"tok:{tokenizer}" in str(bleu.get_signature())
