import pytest

from tests.support.service import DESTINATION


@pytest.mark.parametrize(
    ("tag", "matched", "missed"),
    [
        ("zh-TW", "zh-TW zh-Hant-TW zh-Hant zh_TW cmn-Hant-TW", "zh zh-CN zh-Hans zh-Hans-TW zh-HK"),
        ("zh-Hant", "zh-TW zh-Hant-TW zh-HK zh-MO zh-Hant-CN yue", "zh zh-CN zh-SG zh-Hans-HK"),
        ("zh-Hans", "zh zh-CN zh-SG", "zh-TW zh-HK"),
        ("zh-CN", "zh-Hans-CN zh-Hans", "zh-TW zh-Hant"),
        ("zh", "zh-TW zh-Hans-CN yue-HK", "ja"),
        ("no", "nb-NO nb nn-NO no-NO", "da sv"),
        ("nb", "no no-NO nb-NO", "nn"),
        ("nn", "nn-NO", "nb no"),
        ("he", "iw iw-IL", "yi"),
        ("iw", "he-IL", "ar"),
        ("tl", "fil-PH", "ceb"),
        ("fil", "tl", "fi"),
        ("ms", "ms-MY zsm", "id in"),
        ("sr-Latn", "sr-Latn-RS sr-ME sh", "sr sr-RS sr-Cyrl hr"),
        ("sr-Cyrl", "sr sr-RS", "sr-Latn-RS"),
        ("pt", "pt-BR pt-PT", "gl es"),
        ("pt-BR", "pt-Latn-BR", "pt pt-PT"),
        ("es-419", "es-MX es-DO es-AR", "es es-ES pt-BR"),
        ("en-UK", "en-GB", "en en-US"),
        ("de-1996", "de-DE-1996", "de de-DE-1901"),
        ("en", "en-US", "enm und x-en - 1 en1 *"),
        ("zh-Hant", "en;q=0.4,zh-TW;q=0.9 zh-TW,zh;q=0.9", "zh-TW;q=0 en,zh-TW;q=0.9"),
    ],
)
def test_a_language_rule_covers_other_spellings_and_narrower_tags(sqlite_service, tag, matched, missed):
    sqlite_service.admin.shorten(alias="promo", rules=[{"language": [tag], "destination": DESTINATION + "rule"}])

    def matches(header):
        response = sqlite_service.visitor.get("/promo", headers={"accept-language": header})
        return response.headers["location"] == DESTINATION + "rule"

    assert [header for header in f"{matched} {missed}".split() if matches(header)] == matched.split()
