import gzip
import random
import unicodedata

import pytest
import tensorflow as tf

from mmnmt_tf.export.moses_graph import GraphMoses
from mmnmt_tf.text.moses import Moses

LANGUAGES = ["en", "de", "fr", "it", "cs", "fi", "ga", "zh", "ko", "xx"]
WORDS = (
    "a dog Jones Hans s t li mail ssa Dr Mr No no Art pp Nr z.B ca bzw U.S.A e.g M г I l qu don Straße Über café "
    "cafe\u0301 ÉTÉ İ ΟΔΟΣ žluť Собака 犬 が 개 犬l' हिन्दी วิ่ง 1 5 12 1990 3,5 1.000 ٣ ½ ² 😀 <unk> </s> @@ "
    "@-@ &amp; &apos;"
)
MARKS = [*".....,,,''''\"\"\"--:;!?()[]{}<>&|%$€¿/\\`´„“”‘’‚«»–—…", "...", "..", "''", "\0", "\x07", "\u200b", "\xad"]
GAPS = ["", "", "", "", " ", " ", " ", " ", "  ", "\t", "\xa0", "\n", "\u2028", "\x85", "\x1c"]


def generated(seed, count, marks=MARKS):
    rng, words = random.Random(seed), WORDS.split()
    return [
        "".join(rng.choice(rng.choice([words, marks])) + rng.choice(GAPS) for _ in range(rng.randrange(14)))
        for _ in range(count)
    ]


def run(method, lines):
    return [line.decode() for line in method(tf.constant(lines, tf.string)).numpy()]


def assert_agrees(method, lines, expected):
    assert [row for row in zip(lines, run(method, lines), expected, strict=True) if row[1] != row[2]][:5] == []


def assert_both_ways(language, lowercase, lines, rules=2):
    moses = Moses(language, lowercase, rules)
    graph = GraphMoses(moses)
    tokenised = [" ".join(moses.tokenize(line)) for line in lines]
    assert_agrees(graph.tokenize, lines, tokenised)
    assert_agrees(graph.detokenize, tokenised, [moses.detokenize(line.split()) for line in tokenised])


@pytest.mark.slow
@pytest.mark.parametrize("lowercase", [True, False])
@pytest.mark.parametrize("language", ["en", "de"])
def test_equals_moses_on_multi30k(multi30k, language, lowercase):
    files = sorted((multi30k / "data/task1/raw").glob(f"*.{language}.gz"))
    lines = [line for file in files for line in gzip.decompress(file.read_bytes()).decode().split("\n")]
    assert len(lines) > 31_000
    assert_both_ways(language, lowercase, lines)


@pytest.mark.parametrize(("language", "lowercase"), [("en", True), ("de", True), *((x, False) for x in LANGUAGES)])
def test_equals_moses_on_generated_text(language, lowercase):
    assert_both_ways(language, lowercase, generated(f"{language}{lowercase}", 1000))


@pytest.mark.parametrize("language", LANGUAGES)
def test_detokenises_tokens_that_only_a_subword_model_could_write(language):
    lines = generated(language, 1000, [*MARKS, "&quot;", "&apos;", "&lt;", "&#91;", "&bar;"])
    moses = Moses(language)
    assert_agrees(GraphMoses(moses).detokenize, lines, [moses.detokenize(line.split()) for line in lines])


def test_equals_moses_on_each_character():
    # Later versions of Unicode may be known to only one of Python and TensorFlow.
    known = [c for c in map(chr, range(0x3400)) if unicodedata.ucd_3_2_0.category(c) != "Cn"]
    assert_both_ways("en", True, [f"{c}'{c},1 b. {c}" for c in known])


def test_equals_moses_under_the_first_rules():
    assert_both_ways("en", True, generated(1, 1000), rules=1)


def test_broken_utf8_is_replaced():
    assert run(GraphMoses(Moses("en")).tokenize, [b"A \xff dog."]) == ["a \ufffd dog ."]


def test_works_in_a_saved_model_at_any_batch_size(tmp_path):
    graph, module = GraphMoses(Moses("en")), tf.Module()
    lines = [tf.TensorSpec([None], tf.string)]
    module.tokenize = tf.function(graph.tokenize, input_signature=lines)
    module.detokenize = tf.function(graph.detokenize, input_signature=lines)
    tf.saved_model.save(module, tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    for batch in [[], [""], ["", " "]]:
        assert run(loaded.tokenize, batch) == run(loaded.detokenize, batch) == [""] * len(batch)
    tokens = ["dr. no &apos;s &quot; dog &quot; runs .", "", "&quot; hi"]
    assert run(loaded.tokenize, ["Dr. No's “dog” runs.", "", '"Hi']) == tokens
    assert run(loaded.detokenize, tokens) == ['dr. no\'s "dog" runs.', "", '"hi']
