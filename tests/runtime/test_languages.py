import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from wikkg.errors import InvalidArgument
from wikkg_runtime.text.analysers import analyser_for
from wikkg_runtime.text.languages import detect_language, parse_language
from wikkg_runtime.text.sentences import sentence_spans

GERMAN = "Alle Mitarbeiter erhalten dreißig Tage Urlaub im Jahr, die sie frei wählen können."
ENGLISH = "All of the staff get thirty days of leave in a year, which they may choose freely."
NAMES = "name,city\nJosé García,Madrid\nMaría López,Sevilla\nJuan Núñez,Córdoba"
LANGUAGES = st.sampled_from(["de", "ru", "tr", "hi", "ar", "zh", "ja", "th", "vi"])
MIXED = st.text(st.sampled_from("aZ9 .!?\n\xa0\x85\u3000(“ßİяक्िก่北ー。")) | st.text()


@pytest.mark.parametrize(
    ("language", "one", "other"),
    [
        ("de", "Verträge", "VERTRAG"),
        ("de", "Kündigungs\xadfrist", "Kundigungsfristen"),
        ("de", "Straße", "Strasse"),
        ("es", "facturas", "factura"),
        ("ru", "договоры", "договором"),
        ("tr", "IŞIK İzmir", "ışık izmir"),
        ("hi", "किताबें", "किताब"),
        ("ar", "٢٠٢٤", "2024"),
        ("ja", "ﾃﾞｰﾀ１", "データ1"),
    ],
)
def test_forms_of_a_word_share_their_stems(language, one, other):
    assert analyser_for(language).stems(one) == analyser_for(language).stems(other)


def test_vowel_signs_stay_in_their_word():
    assert len(analyser_for("hi").stems("किताब कुत्ता")) == 2
    assert analyser_for("th").stems("ป่า") != analyser_for("th").stems("ป้า")


@pytest.mark.parametrize(
    ("language", "word", "text", "scrambled"),
    [
        ("zh", "年假", "员工享受带薪年假。", "假如明年"),
        ("ja", "有給休暇", "社員は有給休暇を取る。", "暇が有る、休む、給料"),
        ("th", "วันลา", "พนักงานมีวันลาสิบวัน", "านลวั"),
        ("ko", "휴가", "직원은 휴가를 받습니다", "가을 연휴"),
    ],
)
def test_a_word_is_matched_without_spaces(language, word, text, scrambled):
    stems = analyser_for(language).content_stems
    assert stems(word) <= stems(text)
    assert not stems(word) <= stems(scrambled)


@given(LANGUAGES, MIXED)
def test_a_texts_keywords_stand_in_its_stems_however_it_is_composed(language, text):
    analyser = analyser_for(language)
    stems = analyser.stems(text)
    runs = {tuple(stems[at : at + size]) for at in range(len(stems)) for size in (1, 2, 3)}
    assert set(analyser.keywords(text)) <= runs
    assert analyser.stems(unicodedata.normalize("NFD", text)) == stems


@given(LANGUAGES, MIXED)
def test_sentences_cover_all_but_the_white_space(language, text):
    joined = "".join(text[start:end] for start, end in sentence_spans(text, language))
    assert "".join(joined.split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("de", ["Am 3. Oktober kam z. B. Dr. Müller.", "Er ging."]),
        ("hi", ["यह है।", "वह है।"]),
        ("zh", ["北京很大。", "对吗？"]),
        ("ru", ["Договор действует\nодин год.", "Всё."]),
        ("en", ["H2A.Z binds An. gambiae\xa0.", "It does."]),
    ],
)
def test_sentences_end_as_their_language_has_it(language, sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text, language)] == sentences


@pytest.mark.parametrize(
    ("texts", "language"),
    [
        ([GERMAN], "de"),
        (["员工每年可享受十五天带薪年假。"], "zh"),
        (["社員は年間二十日の有給休暇を取得できます。"], "ja"),
        ([GERMAN, GERMAN, ENGLISH, NAMES], "de"),
        ([GERMAN, ENGLISH], "en"),
        ([GERMAN * 500, *[ENGLISH] * 6], "en"),
        ([GERMAN, *[NAMES] * 6], "en"),
        ([NAMES], "en"),
        (["Danke", "12 34", ""], "en"),
        ([], "en"),
    ],
)
def test_only_a_clear_majority_is_not_english(texts, language):
    assert detect_language(texts) == language


def test_a_code_is_taken_as_people_write_it():
    assert list(map(parse_language, ["DE", "pt-BR", "zh_Hant", ""])) == ["de", "pt", "zh", ""]


@pytest.mark.parametrize("code", ["German", "jp", "cn", "de,fr"])
def test_a_mistaken_code_is_named(code):
    with pytest.raises(InvalidArgument, match=f"no language {code!r}"):
        parse_language(code)
