"""Facts about English, for review."""

from mmnmt_tf.text.review.language import Language, any_of, compounds, counting, words

_UNITS = counting("one two three four five six seven eight nine", 1)
_TENS = counting("twenty thirty forty fifty sixty seventy eighty ninety", 20, 10)

_COMMON = """
the of and to is are was were be been being has have had does did will would can could should with without for from at
by into onto over under above below behind beside between near next through across along around against down up out off
inside outside toward towards while during after before as but or not this that these those there here it its he she
they we you his her their our your my him them who whom whose which what when where why how some many several few all
each every other another both very too more most than then together away back front top side middle about one two three
four five seven eight nine ten man men woman women boy girl child children kid baby people person guy lady friend family
mother father crowd group couple worker player dog puppy cat horse cow sheep bird fish bear duck street road sidewalk
city town building house room kitchen shop store market school church bridge wall floor ground roof door window stairs
bench chair bed desk field grass tree flower leaf leaves wood forest hill mountain rock stone beach sea lake river water
wave snow ice rain sky sun sunset cloud fire smoke light night day morning evening summer winter spring car truck bike
bicycle boat ship plane wheel track path yard garden head face hair eye mouth nose ear hand arm leg foot feet shoulder
body beard shirt jacket coat dress skirt pants suit hat helmet shoe boot glove scarf glasses sunglasses clothes clothing
bag backpack book paper picture phone toy stick rope ball game race food meal bread meat cake apple drink cup glass
bottle bowl knife sign flag umbrella tool work area something someone black white red green blue yellow brown gray grey
purple dark bright colorful young old older elderly little small big large tall short long high low new wet dry dirty
empty full busy happy beautiful wooden male female asian hot cold open ready left right sit stand walk run jump ride
play hold wear look watch make take get go eat sleep read write talk speak sing smile laugh wait carry throw catch pull
push climb swim drive fly lie lay lean cut cook wash sell buy show see give put try use help hit kick
"""
_TRANSLATED_NAMES = r"""
i tv mr mrs ms dr st god christmas xmas easter thanksgiving santa claus year eve saint king queen president minister
january february march april may june july august september october november december \w+day
\w*[^\W\d]{3}(?:ian|ican|ean|ese|ish)s? asians? germans? french dutch greeks? swiss czech thai arabs? arabic hispanics?
jews? latin[oa]? muslims? catholic native oriental (?:north|south|east|west)(?:ern)? united states kingdom union us usa
uk eu un america africa asia europe australia germany france england britain scotland ireland wales spain italy greece
austria switzerland netherlands belgium denmark sweden norway poland hungary russia turkey egypt morocco india china
japan korea brazil mexico canada california bavaria munich cologne vienna warsaw prague moscow rome venice milan
florence naples lisbon brussels geneva london athens copenhagen cairo beijing alps rhine danube thames mediterranean
pacific atlantic tower palace castle cathedral square island bay ocean valley falls mount statue liberty great army navy
university shepherd mom dad autumn fall team
"""

ENGLISH = Language(
    code="en",
    name="English",
    negation=any_of(r"not no(?!\.\s?\d) never without none nobody nothing nowhere neither cannot \w+n't"),
    implied_negation=any_of(
        r"""\w+less non\w* un(?!der|iform|i[tvqoc]|til)\w{4,} (?:in|im|ir|dis)\w+(?:ble|ed) \w*free bare\w* naked nude
        empty blank off out miss\w* fail\w* lack\w* avoid\w* ignor\w* refus\w* hardly only nor dont doesnt isnt cant"""
    ),
    numbers={
        **counting("two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen", 2),
        **counting("sixteen seventeen eighteen nineteen", 16),
        **_TENS,
        **compounds("{ten} {unit}", _TENS, _UNITS),
        "hundred": 100,
        "thousand": 1000,
    },
    implied_numbers={
        **counting("first second third fourth fifth sixth seventh eighth ninth tenth", 1),
        **dict.fromkeys(["one", "a", "single", "once"], 1),
        **dict.fromkeys(["both", "couple", "pair", "twin", "twice", "double", "duo", "another", "each other"], 2),
        "zero": 0,
        "tri": 3,
        "quartet": 4,
        "quad": 4,
        "dozen": 12,
    },
    common_words=words(_COMMON),
    own_spelling=r"\w{2,}(?:ings?|ed|y|ful|less|ness|ous|ks?)|\w*(?:w|ght|sh|ck|tch|ee|oo|oa|ea[^u\W]|th\b)\w*",
    translated_names=any_of(_TRANSLATED_NAMES),
)
