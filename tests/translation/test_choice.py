"""The photo's choice. Each description has an axis of its own here, so a made-up photo shows what a test wants."""

import numpy as np
import pytest
import safetensors
import tensorflow as tf

from mmnmt_tf.pretrained import gap_tables, meaning_tables
from mmnmt_tf.pretrained.meaning_tables import Meaning
from mmnmt_tf.storage import digest
from mmnmt_tf.text.gap_contexts import learn_contexts
from mmnmt_tf.text.real_text.languages import learn_languages
from mmnmt_tf.text.real_text.masking import RealText
from mmnmt_tf.translation.choice.gaps import Gaps, plain_similarity
from mmnmt_tf.translation.choice.meanings import MeaningChooser
from mmnmt_tf.translation.choice.people import GenderChooser
from mmnmt_tf.translation.sentence_search import Inputs
from tests.text.test_real_text import ALPHABET, strings

WORDS = {
    "bat": [Meaning(["Schläger", "Keule"], "club", ["swing", "baseball"]), Meaning(["Fledermaus"], "animal", ["cave"])],
    "hot dog": [Meaning(["Hotdog"], "sausage", []), Meaning(["Hund"], "panting", [])],
    "crane": [
        Meaning(["Kran"], "machine", []),
        Meaning(["Kranich"], "bird", []),
        Meaning(["recken"], "neck", [], is_noun=False),
    ],
}
PEOPLE = {"player": [Meaning(["Spieler"], "male", []), Meaning(["Spielerin"], "female", []), Meaning([], "mixed", [])]}
DESCRIPTIONS = [each.description for found in (WORDS | PEOPLE).values() for each in found]


def axes(descriptions):
    return dict(zip(descriptions, np.eye(len(descriptions), len(descriptions) + 1, dtype=np.float32), strict=True))


def photos(descriptions, shown):
    """With a cosine of 0.12 to what each shows, as a real match has. The last axis is everything else."""
    rows = np.array([[0.12 * (each in listed) for each in descriptions] + [1.0] for listed in shown], np.float32)
    return tf.constant(rows[:, None])


def test_what_the_photo_changes():
    text = RealText(ALPHABET, learn_languages(["a the two"] * 3, ["ein"] * 3), "de", {"big crane": "Großkran"})
    cases = [
        # The caption, its translation without the photo, what the photo shows, and what the model is then to read.
        ("A bat in the air.", "Ein Schläger in der Luft.", ["animal"], "A⟦ die Fledermaus⟧ in the air."),
        ("Two Bats, a crane", "Zwei Fledermäuse, ein Kran", ["club", "bird"], "Two⟦ der Schläger⟧s, a⟦ der Kranich⟧"),
        ("A <b>hot dog</b> waits.", "Ein Hotdog wartet.", ["panting"], "A❶⟦ der Hund⟧➊ waits."),
        ("A bat.", "Ein Fledermäuse.", ["animal"], "A⟦ die Fledermaus⟧."),
        ("Two bats.", "Zwei Fledermäuse.", ["animal"], None),
        ("A bat.", "Ein Bat.", ["animal"], "A⟦ die Fledermaus⟧."),
        ("A crane.", "Ein Kranich.", ["machine"], "A⟦ der Kran⟧."),
        ("A player serves.", "Ein Spieler schlägt auf.", ["female"], "A female player serves."),
        ("A player serves.", "Eine Spielerin schlägt auf.", ["male"], "A⟦ der Spieler⟧ serves."),
        ("They bat well.", "Sie treffen gut.", ["animal"], None),
        ("They crane up.", "Sie recken sich.", ["bird"], None),
        ("A bat.", "Eine Holzkeule.", ["club"], None),
        ("A bat.", "Ein Schläger.", [], None),
        ("A bat.", "Ein Schläger.", ["animal", "club"], None),
        ("He is swinging a bat.", "Er schwingt einen Schläger.", ["animal"], None),
        ("A #bat, a big crane.", "Ein #bat, ein Großkran.", ["animal", "machine", "bird"], None),
        ("A player serves.", "Ein Athlet schlägt auf.", ["male"], None),
        ("Two players.", "Zwei Spieler.", ["mixed"], None),
        ("A player ties his shoe.", "Ein Spieler bindet seinen Schuh.", ["female"], None),
        ("The player Tom serves.", "Der Spieler Tom schlägt auf.", ["female"], None),
        ("", "", ["animal"], None),
    ]
    sources, translations, shown, wanted = zip(*cases, strict=True)
    meanings, people = MeaningChooser(WORDS, axes(DESCRIPTIONS), text), GenderChooser(PEOPLE, axes(DESCRIPTIONS), text)

    def propose(has_photo):
        inputs = Inputs(tf.constant(sources), photos(DESCRIPTIONS, shown), tf.fill([len(cases)], has_photo))
        first = meanings.propose(inputs, tf.constant(translations))
        second = people.propose(inputs._replace(lines=first.text), tf.constant(translations))
        return first._replace(text=second.text, lead=first.lead + second.lead)

    found = propose(has_photo=True)
    read = strings(text.mask(found.text).lines)
    assert [line if lead > 0 else None for line, lead in zip(read, found.lead, strict=True)] == list(wanted)
    assert strings(found.notes)[0] == "bat: Fledermaus 100%, Schläger 0%\n"
    assert not propose(has_photo=False).lead.numpy().any()


def test_a_faint_likeness_decides_only_a_caption_that_says_nothing_else():
    chooser = MeaningChooser(WORDS, axes(DESCRIPTIONS), RealText(ALPHABET, {}, "de"))
    sources = ["This is a photo of a bat.", "A bat rests beside a tall wooden fence."]
    faint = photos(DESCRIPTIONS, [["animal"]] * 2) * ([0.2] * len(DESCRIPTIONS) + [1.0])  # log-odds of about -10
    found = chooser.propose(Inputs(tf.constant(sources), faint, tf.fill([2], True)), tf.fill([2], "Ein Schläger."))
    assert list(found.lead.numpy() > 0) == [True, False]


def test_the_photo_counts_for_less_in_a_long_caption():
    chooser = MeaningChooser(WORDS, axes(DESCRIPTIONS), RealText(ALPHABET, {}, "de"))
    sources = tf.constant(["A bat.", "A bat rests.", "A bat rests beside a tall wooden fence."])
    inputs = Inputs(sources, photos(DESCRIPTIONS, [["animal"]] * 3), tf.fill([3], True))
    alone, short, long = chooser.propose(inputs, tf.fill([3], "Ein Schläger.")).lead.numpy()
    assert alone == short > 2 * long > 0


def test_a_gap_follows_its_sentence_and_its_photo():
    fillings, descriptions = gap_tables.gap_fillings(), gap_tables.gap_descriptions()
    # Enough of them to outweigh the smoothing of the counts.
    captions = ["A man runs in a red shirt."] * 300 + ["A woman runs in a blue shirt to her car.", "A dog runs."] * 100
    gaps = Gaps(learn_contexts(captions, fillings), plain_similarity(axes(descriptions)))
    cases = [
        ("A ___ runs in a _____ shirt.", [fillings["woman"], "blue shirt", "red hat"], "A woman runs in a blue shirt."),
        ("A ___ runs in snow.", [fillings["dog"]], "A dog runs in snow."),
        ("A ___ runs in snow.", None, "A man runs in snow."),
        ("A ___ runs to her car.", None, "A woman runs to her car."),
        ("No_gap __ here", [], "No_gap __ here"),
    ]
    sentences, shown, wanted = zip(*cases, strict=True)
    features = photos(descriptions, [[fillings["dog"]] if each is None else each for each in shown])
    found = gaps.filled(tf.constant(sentences), features, tf.constant([each is not None for each in shown]))
    assert strings(found) == list(wanted)


def test_the_stored_vectors_and_the_head_are_those_of_todays_descriptions():
    assert list(meaning_tables.stored_vectors()) == meaning_tables.descriptions(), "Run tools/embed_meanings.py"
    with safetensors.safe_open(gap_tables.HEAD, "numpy") as file:
        assert file.metadata()["descriptions"] == digest(gap_tables.gap_descriptions()), "Run tools/train_gap_head.py"


@pytest.mark.parametrize("language", meaning_tables.LANGUAGES)
def test_each_word_has_several_meanings_with_a_translation(language):
    for word, meanings in meaning_tables.ambiguous_words(language).items():
        assert word == word.lower() and len({each.description for each in meanings}) == len(meanings) > 1
        assert all(translation.strip() for each in meanings for translation in each.translations), word
