"""What a pretrained model is shown of real text, and what becomes of its answer. No model runs here."""

import itertools
import re

import numpy as np
import pytest
import tensorflow as tf
from hypothesis import given, settings
from hypothesis import strategies as st

from mmnmt_tf.text.alignment import Aligner
from mmnmt_tf.text.real_text import typography
from mmnmt_tf.text.real_text.examples import Examples
from mmnmt_tf.text.real_text.hint_examples import HintExamples
from mmnmt_tf.text.real_text.languages import learn_languages
from mmnmt_tf.text.real_text.masking import RealText
from mmnmt_tf.text.real_text.nouns import hint_forms, in_plural, with_article
from mmnmt_tf.text.real_text.segments import segments
from mmnmt_tf.text.splitting import abbreviations_of
from mmnmt_tf.text.symbols import COPIED
from tests.text.test_augmentation import WORDS, translated

ALPHABET = "".join(sorted(set(map(chr, range(33, 127))) - set("<\\^`{}~"))) + "äöüß€°"
GLOSSARY = {"dog": "Köter", "US": "USA", "park bench": "Ruhebank", "puppy": "Welpe", "Add to cart!": "In den Korb!"}


@pytest.fixture(scope="module")
def text():
    return RealText(
        ALPHABET, learn_languages(["the man has a hat"] * 3, ["der mann hat einen hut"] * 3), "de", GLOSSARY
    )


@pytest.fixture(scope="module")
def cut():
    abbreviations = abbreviations_of("en")
    return tf.function(lambda lines: segments(lines, abbreviations, ALPHABET), [tf.TensorSpec([None], tf.string)])


def strings(tensor):
    return [each.decode() for each in tf.reshape(tensor, [-1]).numpy()]


def as_pieces(*hypotheses):
    return tf.ragged.constant([list(line.replace(" ", "▁")) for line in hypotheses], tf.string).to_tensor()[None]


SHOWN = {
    'A <a href="x.html">big cat</a> sits.': "A❶ big cat➊ sits.",
    "**Big** _cat_ and [a link](https://a.b/c_(d))": "❶ Big➊❷ cat➋ and❸ a link➌",
    "<b><i>Cat</i></b>, un<b>real</b>": "❶ Cat➊, un❷real➋",
    "A map (see https://example.org/wiki/Park_(city)).": "A map (see ①).",
    "Mail a.b@c.org, or see shop.example.com/x #sale #now": "Mail ①, or see ②",
    "Hi {name}, %s of %(count)d and {{x}} at 50%discount": "Hi ①, ② of ③ and ④ at 50%discount",
    "Łazienki 👨‍👩‍👧 and 東京 &amp; ① ⟦": "① and ②",
    'A 10" screen, 8.5" x 11" sheets and a ½ acre lawn': "A ① screen, ② x ③ sheets and a ④ lawn",
    'A door says "Room 10" in red': 'A door says "Room 10" in red',
    "A 6 ft wall, .5 litres for $.99, 2,200.50 or 10:30": "A ① wall, ② litres for ③, 2,200.50 or 10:30",
    "The XJ-900 in IMG_12.JPG, 2 * 3": "The ① in ②, 2 * 3",
    "TWO CATS AT {place}.": "Two cats at ①.",
    "A Dog's dog-friendly park benches": "A⟦ der Köter⟧'s⟦ der Köter⟧-friendly⟦ die Ruhebänke⟧s",
    "The US sends us puppies, not #dog or hotdog": "The⟦ die USA⟧ sends us⟦ der Welpen⟧s, not ① or hotdog",
}


def test_what_the_model_is_shown(text):
    assert strings(text.mask(tf.constant(list(SHOWN))).lines) == list(SHOWN.values())


@pytest.mark.parametrize("source", [source for source, shown in SHOWN.items() if "⟧" not in shown])
def test_a_model_that_copies_gives_the_source_back_and_has_no_fault(text, source):
    masked, pieces = text.mask(tf.constant([source])), as_pieces(SHOWN[source])
    assert strings(text.restore(pieces, masked)) == [source] and text.faults(pieces, masked) == 0


def test_a_target_is_masked_as_its_source_is(text):
    sources = [source for source, shown in SHOWN.items() if "⟧" not in shown and not source.startswith("TWO")]
    shown = [SHOWN[source] for source in sources]
    assert text.mask_pairs(sources, sources) == (shown, shown)


def test_each_kind_of_loss_is_a_fault_and_no_literal_or_tag_is_lost(text):
    masked = text.mask(tf.constant(["The 25 <b>dogs</b> of {name}."]))
    lossy = ["Die 25❶ Hunde➊ von ①.", "Die 52❶ Köter➊ von ①.", "Die 25➊ Köter❶ von ①.", "Die 25❶ Köter➊."]
    pieces = as_pieces("Den 25❶ Kötern➊ von ①.", *lossy, "① ① ② 25 Köter➊")
    faults = text.faults(pieces, masked).numpy()[0]
    assert faults[0] == 0 and all(faults[1:] > 0)
    for line in strings(text.restore(pieces, masked)):
        assert (
            re.findall("</?b>", line) == ["<b>", "</b>"] and line.count("{name}") == 1 and set(line).isdisjoint(COPIED)
        )


def test_a_lost_negation_is_a_fault(text):
    pieces = as_pieces("Ein Junge ohne Helm", "Ein helmloser Junge", "Keinen Helm", "Ein Junge mit Bohnen am Knie")
    assert text.faults(pieces, text.mask(tf.constant(["A boy who isn't in a helmet"]))).numpy().tolist() == [
        [0, 0, 0, 1]
    ]
    assert not text.faults(pieces, text.mask(tf.constant(["Another boy on the piano"]))).numpy().any()


def test_what_needs_no_model(text):
    copies = {
        "add to cart!": "In den Korb!",
        "Dog.": "Köter.",
        "Der Mann hat einen Hut.": "Der Mann hat einen Hut.",
        "🐶 42 ...": "🐶 42 ...",
        "Hut": "",
        "The man has a Hut und Mann": "",
    }
    assert strings(text.mask(tf.constant(list(copies))).copies) == list(copies.values())


def test_where_lines_are_cut(cut):
    wanted = {
        "It opens at 7 p.m. A man waits. Dr. He waves": ["It opens at 7 p.m.", "A man waits.", "Dr. He waves"],
        "- Red\n- Green<br/>Blue | Shop": ["", "Red", "Green", "Blue", "Shop"],
        'A <a title="One. Two">cat</a>': ['A <a title="One. Two">cat</a>'],
    }
    found = cut(tf.constant(list(wanted)))
    assert strings(found.text) == list(itertools.chain(*wanted.values()))


@settings(max_examples=20)
@given(st.lists(st.lists(st.sampled_from(["cat", "cat.", "{x}", "<b>", "</b>", "🐶,", "\n", "<p>", "-"]), max_size=50)))
def test_segments_join_to_their_line_and_never_run_out_of_symbols(text, cut, lines):
    lines = [" ".join(words).replace(" \n", "\n").replace("\n ", "\n") for words in [*lines, ["a {x}"] * 40]]
    found = cut(tf.constant(lines))
    assert strings(tf.strings.unsorted_segment_join(found.text + found.after, found.line, len(lines))) == lines
    for shown in strings(text.mask(found.text).lines):
        assert all(shown.count(symbol) <= 1 for symbol in COPIED)


def test_an_example_is_still_a_translation():
    sources = [" ".join(words) + "." for words in itertools.product(*WORDS)]
    german = {word for words in WORDS for word in words.values()}
    examples, generator = Examples(sources, list(map(translated, sources)), "xx"), np.random.default_rng(0)
    made = [examples(source, translated(source), generator) for source in sources * 10]
    for source, target in made:
        words = re.split(r"(\W+)", re.sub("[⟦⟧]", "", source).strip())
        done = "".join(word if word in german else translated(word.lower()) for word in words)
        assert done == target
    assert all(any(symbol in source for source, _ in made) for symbol in (*COPIED, "⟦"))


def test_a_swapped_noun_phrase_keeps_its_own_article():
    nouns = {"cat": "Katze", "dog": "Hund", "cow": "Kuh", "bird": "Vogel"}
    articles = {"Katze": "Eine", "Kuh": "Eine", "Hund": "Ein", "Vogel": "Ein"}
    verbs = {"sleeps": "schläft", "waits": "wartet", "eats": "frisst"}
    pairs = [(f"A {a} {b}.", f"{articles[x]} {x} {y}.") for a, x in nouns.items() for b, y in verbs.items()]
    pairs += [*nouns.items(), *verbs.items(), ("a", "ein"), ("a", "eine")] * 5  # so that the words align
    aligner, generator = Aligner(*zip(*pairs, strict=True)), np.random.default_rng(0)
    examples = HintExamples(pairs, aligner, "de")
    made = {examples.with_other_nouns(*pairs[0], aligner.links(*pairs[0]), generator) for _ in range(40)}
    definite = {"Eine": "die", "Ein": "der"}
    assert made == {(f"A⟦ {definite[a]} {noun}⟧ sleeps.", f"{a} {noun} schläft.") for noun, a in articles.items()}


@pytest.mark.parametrize(
    ("language", "terms"),
    [
        ("de", "die Fledermaus, die Tierärztin, das Ei, die Bäckerei, das Kätzchen, der Kuchen, das Gartentor"),
        ("de", "der Motor, die rote Beete, das Haus am See, der USB-Stecker, die Zwergfledermaus, der Teppich"),
        ("fr", "la chauve-souris, le garage, la plage, la pomme de terre, le musée, la éléphante, le silence"),
    ],
)
def test_a_hint_gets_its_nouns_article(language, terms):
    for term in terms.split(", "):
        assert with_article(term.partition(" ")[2], language) == with_article(term, language) == term


def test_a_hint_for_a_plural_has_that_form():
    plurals = {
        "Fledermaus": "Fledermäuse",
        "Ärztin": "Ärztinnen",
        "Apfel": "Äpfel",
        "Zelt": "Zelte",
        "Lkw-Rad": "Lkw-Räder",
    }
    assert {noun: in_plural(noun, "de").split()[1] for noun in plurals} == plurals
    assert [in_plural(term, "de") for term in ("rote Beete", "rennen")] == ["die rote Beete", "rennen"]


def test_a_model_that_has_not_learnt_articles_reads_none():
    found = [hint_forms(term, "de", with_articles=False) for term in ("Maus", "der Leiter", "rennen")]
    assert found == [("Maus", "Mäuse"), ("Leiter", "Leiter"), ("rennen", "rennen")]


def test_a_given_article_and_a_term_without_a_noun_are_left_alone():
    assert [with_article(term, "de") for term in ("der Leiter", "rennen", "")] == ["der Leiter", "rennen", ""]


def test_a_number_that_is_half_converted_is_mended():
    cases = {"2,200,50 $": "2.200,50 $", "1,234,567,8": "1.234.567,8", "1,234,567": "1,234,567", "1,2,3": "1,2,3"}
    assert strings(typography.spaced(tf.constant(list(cases)), "de")) == list(cases.values())


def test_french_is_spaced_quoted_and_elided_around_its_literals():
    french = RealText(ALPHABET, {}, "fr")
    cases = [
        ("A view of Oświęcim", "Une vue de ①", "Une vue d'Oświęcim"),
        ("A view of Łódź", "Une vue de ①", "Une vue de Łódź"),
        ("A view of {image}", "Une vue de ①", "Une vue de {image}"),
        ("New: see https://a.b/?x=1;y!", "Nouveau: voir ① !", "Nouveau~: voir https://a.b/?x=1;y~!"),
        ('He says "Hi?" at 10:30', 'Il dit "Salut?" à 10:30', "Il dit «~Salut~?~» à 10:30"),
        ("A <b>cat</b>?", "Un❶ chat➊?", "Un <b>chat</b>~?"),
    ]
    for source, written, wanted in cases:
        found = french.restore(as_pieces(written), french.mask(tf.constant([source])))
        assert strings(found) == [wanted.replace("~", "\N{NO-BREAK SPACE}")]


def test_a_capital_that_t5_never_learnt_follows_from_its_word(text):
    words = "Öl Ölkanne Öltank Österreich Öffnung Ökologie Öfen Äpfel Ältere Ärztin Äste Ägypten Ärmel ÖPNV ÄLTER"
    swapped = " ".join(word if word.isupper() else "ÄÖ"[word[0] == "Ä"] + word[1:] for word in words.split())
    assert strings(text.restore(as_pieces(swapped, words), text.mask(tf.constant(["Words"])))) == [words] * 2
