import pytest
import tensorflow as tf
from hypothesis import given
from hypothesis import strategies as st

from mmnmt_tf.config.schema import TextConfig
from mmnmt_tf.export.moses_graph import GraphLossless
from mmnmt_tf.text.codecs import LosslessSubwords
from mmnmt_tf.text.tokenizers import Lossless
from tests.corpora import GERMAN

TEXT = st.text(st.characters(max_codepoint=0x1FAFF, exclude_categories=["Cs", "Cn"]) | st.sampled_from(" ▁\t\u00ad"))


@pytest.fixture(scope="module")
def codec():
    return LosslessSubwords.learn(GERMAN, TextConfig(subwords="bpe", subword_size=400))


@given(TEXT | st.sampled_from(["<unk> </s> <0x41>", "H&M: „rotes“ https://a.de/b?c=1 #x @y 👩‍🚒"]))
def test_any_text_comes_back_from_its_ids(codec, text):
    line = " ".join(Lossless().tokenize(text))
    ids = codec.encode(GraphLossless(Lossless()).tokenize(tf.constant([text])))
    assert codec.unknown_id not in ids.values.numpy()
    assert codec.join(tf.gather(codec.label_table(), ids)).numpy()[0].decode() == line


def test_stray_ids_never_write_the_unknown_word_or_broken_bytes(codec):
    ids = tf.ragged.constant([[codec.unknown_id, codec.labels.index("<0xC3>")]])
    assert codec.join(tf.gather(codec.label_table(), ids)).numpy()[0].decode() == "\ufffd"
