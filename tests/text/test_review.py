"""Review names what is wrong with a translation, and is silent on a good one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mmnmt_tf.data.multi30k import Multi30K
from mmnmt_tf.errors import InputError
from mmnmt_tf.pretrained.meaning_tables import Meaning
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.review import review


@pytest.mark.parametrize(
    ("language", "source", "translation"),
    [
        ("de", "", ""),
        ("de", "A dog doesn’t want to swim.", "Ein Hund will nicht schwimmen."),
        ("de", "A shirtless man on a skateboard.", "Ein Mann ohne Hemd auf einem Skateboard."),
        ("de", "Twenty-four girls and 2 boys.", "Vierundzwanzig Mädchen und zwei Jungen."),
        ("de", "A two-year-old pays 2,200.50 or $.5.", "Ein Zweijähriger zahlt 2.200,50 oder 0,5 $."),
        ("de", "An Asian man visits Munich on Monday.", "Ein Asiate besucht am Montag München."),
        ("de", "Two Dogs Playing In The Snow", "Zwei Hunde spielen im Schnee"),
        ("de", 'A sign says "the end is near".', "Auf einem Schild steht „the end is near“."),
        ("de", "A <b>dog</b> at https://example.org/2.", "Ein <b>Hund</b> auf https://example.org/2."),
        ("de", "A woman who feeds the cat.", "Eine Frau, die die Katze füttert."),
        ("de", "a man in jeans on a skateboard .", "ein mann in jeans auf einem skateboard ."),
        ("fr", "Ninety-seven people don't see Marta.", "Quatre-vingt-dix-sept personnes ne voient pas Marta."),
        ("de", "A rope of 6 ft and 2 kg.", "Ein Seil von 6 ft und 2 kg."),
        ("de", "A man in a hat on artificial turf.", "Ein Mann mit Strohhut auf Kunstrasen."),
        ("fr", "A man in a t-shirt plays beach volleyball.", "Un homme en t-shirt joue au beach-volley."),
        ("fr", "An orange table in a parking lot.", "Une table orange dans un parking."),
        ("cs", "Two dogs do not run.", "Dva psi neběží."),
    ],
)
def test_a_good_translation_gets_no_note(language, source, translation):
    assert review([source], [translation], ("en", language)) == [[]]


@pytest.mark.parametrize(
    ("language", "source", "translation", "notes"),
    [
        ("de", "A boy without a helmet.", "Ein Junge mit einem Helm.", ["negation lost"]),
        ("fr", "A dog is swimming.", "Un chien n'a pas nagé.", ["negation added"]),
        ("de", "Fourteen dogs run.", "Vier Hunde rennen.", ["number lost: 14", "number added: 4"]),
        ("de", "Four dogs run.", "Vierzehn Hunde rennen.", ["number lost: 4", "number added: 14"]),
        ("de", "A .5 litre bottle.", "Eine 5-Liter-Flasche.", ["number lost: 0.5", "number added: 5"]),
        ("de", "A view of Oslo at night.", "Ein Blick auf die Stadt bei Nacht.", ["name lost: Oslo"]),
        ("de", "A man with a friend.", "Ein Mann mit Tom Baker.", ["name added: Tom Baker"]),
        ("de", "A man with a friend.", "Ein Mann mit Gustav.", ["name added: Gustav"]),
        ("fr", "A boy near a fountain.", "Un garçon près d'une fountain.", ["left in English: fountain"]),
        ("fr", "A boy on the beach.", "Un garçon sur la beach.", ["left in English: beach"]),
        ("fr", "A man with a friend.", "Un homme avec Tom.", ["name added: Tom"]),
        ("de", "A <b>dog</b> for {name}.", "Ein <b>Hund für #du.", ["tag lost: </b>, {name}", "tag added: #du"]),
        ("de", "A man holds a ladle.", "Ein Mann hält eine ladle.", ["left in English: ladle"]),
        ("fr", "A man is juggling.", "Un homme est juggling.", ["left in English: juggling"]),
        ("de", "A man walks along the river at night.", "Ein Mann.", ["too short"]),
        ("de", "Hi", "", ["too short"]),
        ("de", "Hello", "Ein Mann steht auf einer Straße.", ["too long"]),
        ("de", "A man in a bright red hat.", "Ein Mann mit Hut, mit Hut.", ["repeat: mit Hut"]),
        ("cs", "A wall of 6 ft.", "Zeď vysoká 2 m.", ["number lost: 6", "number added: 2"]),
    ],
)
def test_each_kind_of_error_is_named(language, source, translation, notes):
    assert review([source], [translation], ("en", language)) == [notes]


def test_a_glossary_term_may_be_inflected_and_overrules_other_checks():
    glossary = {"dog": "Köter", "hot dog": "Würstchen", "puppy": "Welpe", "Big Apple": "New York", "shoe": "shoe"}
    pairs = {
        ("Two puppies and a dog's lead.", "Zwei Welpen und eine Köterleine."): [],
        ("A hot dog in the Big Apple.", "Ein Würstchen in New York."): [],
        ("A red shoe.", "Ein roter shoe."): [],
        ("Two dogs run.", "Zwei Hunde rennen."): ["term lost: dog"],
        ("A cat runs.", "Ein Köter rennt."): ["term added: Köter"],
    }
    assert review(*zip(*pairs, strict=True), glossary=glossary) == list(pairs.values())


def test_a_low_score_is_noted():
    assert review(["A dog."] * 3, ["Ein Hund."] * 3, scores=[-3.0, -0.2, None]) == [["low confidence"], [], []]


@pytest.mark.parametrize(
    ("source", "translation", "options", "word"),
    [
        ("A bat in the air.", "Ein Schläger in der Luft.", {}, "bat"),
        ("Two cranes at dusk.", "Zwei Kräne in der Dämmerung.", {}, "crane"),
        ("A bat in a cave.", "Ein Schläger in einer Höhle.", {}, "bat"),
        ("A bat in a cave.", "Eine Fledermaus in einer Höhle.", {}, None),
        ("He is swinging a bat.", "Er schwingt einen Schläger.", {}, None),
        ("They bat well.", "Sie treffen gut.", {}, None),
        ("A dog at a table.", "Ein Hund an einem Tisch.", {}, None),
        ("A bat in the air.", "Ein Schläger in der Luft.", {"settled": [["bat"]]}, None),
        ("A bat in the air.", "Eine Keule in der Luft.", {"glossary": {"bat": "Keule"}}, None),
        ("A dog.", "Ein Hund.", {"glossary": {"dog": [Meaning([each], "", []) for each in ("Hund", "Bock")]}}, "dog"),
    ],
)
def test_an_ambiguous_noun_is_noted_unless_something_settles_it(source, translation, options, word):
    assert review([source], [translation], **options) == [[f"ambiguous: {word}"] if word else []]


@pytest.mark.parametrize("language", ["de", "fr"])
def test_few_references_are_flagged(multi30k, language):
    sides = [read_lines(Multi30K(multi30k).text("val", code)) for code in ("en", language)]
    assert sum(map(bool, review(*sides, ("en", language)))) <= 0.05 * len(sides[0])


@pytest.mark.parametrize(("sources", "translations"), [("a", "b"), (["a"], []), (["a"], [None])])
def test_bad_arguments(sources, translations):
    with pytest.raises(InputError):
        review(sources, translations)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_a_copy_loses_and_adds_nothing(text):
    assert review([text], [text], ("en", "en")) == [[]]
