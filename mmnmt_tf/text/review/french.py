"""Facts about French, for review."""

from mmnmt_tf.text.review.language import Language, any_of, compounds, counting, words

_UNITS = counting("deux trois quatre cinq six sept huit neuf", 2)
_TEENS = counting("dix onze douze treize quatorze quinze seize", 10) | compounds(
    "{ten} {unit}", {"dix": 10}, counting("sept huit neuf", 7)
)
_TENS = counting("vingt trente quarante cinquante soixante", 20, 10) | {"quatre vingt": 80}

_BORROWED = """
but pull face short long rock stand boot pose couple show lie use laid sweat bowl skateboard snowboard wakeboard
kitesurf football baseball softball parking camping shopping jogging bowling rafting piercing curling string karting
footing ring sandwich clown cowboy wagon tramway scooter frisbee jeep cookie zoo pom kiwi web week western flash
paintball bulldog pitbull rottweiler chow bmx tee cheerleader halloween kickboxing snowboarder snorkeling fairway igloo
zoom wok brownie blues note kayak ski parka hockey rugby jean skate match jockey roller derby dreadlocks cricket
quarterback rocker punk biker buggy trench steak
"""

FRENCH = Language(
    code="fr",
    name="French",
    length=1.17,
    negation=any_of(r"ne n(?=') sans jamais aucune? rien non pas(?=\sde\b|\sd')"),
    implied_negation=any_of(r"pas ni nue?s? vides? interdi\w+ i[nm]\w+bles? inconnue?s? depourvue?s?"),
    numbers={
        **_UNITS,
        **_TEENS,
        **_TENS,
        **compounds("{ten} {unit}", _TENS, _UNITS | {"et un": 1, "un": 1}),
        **compounds("{ten} {unit}", {"soixante": 60, "quatre vingt": 80}, _TEENS | {"et onze": 11}),
        "quatre vingts": 80,
        "cent": 100,
        "mille": 1000,
    },
    implied_numbers={
        **dict.fromkeys(["un", "premi", "seul"], 1),
        **dict.fromkeys(["couple", "paire", "jume", "double", "second", "duo"], 2),
        "zero": 0,
        "tri": 3,
        "quatr": 4,
        "quad": 4,
        "neuv": 9,
        "dizaine": 10,
        "douzaine": 12,
    },
    borrowed_words=words(_BORROWED),
    borrowed_phrases=any_of(
        r"""(?:t|tee|sweat).shirt beach.(?:volley|soccer) skate.park snow.park fast.food food.truck monster.truck
        hot.dog cow.boy baby.(?:foot|sitter)"""
    ),
    translated_names=any_of(
        r"""noel paques pere dieu etats unis \w+(?:ie|ique|ais|aise|ois|oise|ien|ienne|ain|aine)s?
        noire?s? blanc(?:he)?s? nord sud est ouest moyen orient jeux vtt afro japon
        allemagne angleterre espagne suisse ecosse pologne londres varsovie"""
    ),
    may_double=words("nous vous pom pousse tam"),
)
