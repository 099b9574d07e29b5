"""Facts about German, for review."""

from mmnmt_tf.text.review.language import Language, any_of, compounds, counting, words

_UNITS = counting("ein zwei drei vier funf sechs sieben acht neun", 1)
_TENS = counting("zwanzig dreissig vierzig funfzig sechzig siebzig achtzig neunzig", 20, 10)

_BORROWED = """
a an in am so was will her man men all also fast still warm wild hell rot not hat war die den des see sing fern links
elegant normal modern blond blonde orange pink beige khaki oliv lila neon gold golden cool fit live online offline
digital solo extra per pro via plus minus de la hand arm ball baby person winter shirt top wall boot stand bring hang
fall halt ski short show drink truck rock shop blues bike kid parallel mobile defensive offensive
"""

GERMAN = Language(
    code="de",
    name="German",
    length=1.15,
    negation=any_of(r"nicht nichts kein\w* nie niemals niemand\w* nirgend\w* ohne weder nein"),
    implied_negation=any_of(
        r"""\w+(?:los|frei|leer)(?:e[mnrs]?)? un(?!d\b|ter|ser|iform)\w{4,} nicht\w+
        frei\w* leer\w* nackt\w* \w*verbot\w* kaum"""
    ),
    numbers={
        **counting("zwei drei vier funf sechs sieben acht neun zehn elf zwolf dreizehn vierzehn funfzehn", 2),
        **counting("sechzehn siebzehn achtzehn neunzehn", 16),
        **_TENS,
        **compounds("{unit}und{ten}", _TENS, _UNITS),
        "hundert": 100,
        "tausend": 1000,
    },
    implied_numbers={
        **dict.fromkeys(["ein", "erst"], 1),
        **dict.fromkeys(["beide", "paar", "parchen", "zwilling", "doppel"], 2),
        "null": 0,
        "dritt": 3,
        "quad": 4,
        "siebt": 7,
        "dutzend": 12,
    },
    borrowed_words=words(_BORROWED),
    capitalises_nouns=True,
    before_names=words("in an auf aus bei mit nach neben von vor hinter fur uber gegen namens und"),
    noun_spelling=r"\w{10,}|\w*(?:[äß]|sch|pf)\w*|\w{5,}e[rl]?n|\w{3,}(?:ung|[hk]eit|ion|tät|nis|tum|mus|ing)",
    may_double=words("der die das den dem sie"),
)
