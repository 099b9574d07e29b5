"""`mmnmt tokenize`, and the rules that it adds to those of Moses."""

import unicodedata

from mmnmt_tf.text.moses import Moses
from tests.corpora import output


def test_tokenize_keeps_every_line():
    text = unicodedata.normalize("NFD", "\ufeffZwei\tMädchen,\u00a0<unk>\r\n\r\n</s>\u2028@@")
    expected = "zwei mädchen , &lt; unk &gt;\n\n&lt; / s &gt; @ @\n"
    assert output("tokenize", "--lang", "de", stdin=text.encode()) == expected


def test_invisible_characters_go_and_marks_stay_in_their_word():
    text = "A skate\u00adboarder jumps.\nA skate\u200bboarder jumps.\u200e\nİstanbul\nสุนัข วิ่ง\n"
    expected = "a skateboarder jumps .\n" * 2 + "istanbul\nสุนัข วิ่ง\n"
    assert output("tokenize", "--lang", "en", stdin=text.encode()) == expected


def test_the_first_rules_keep_an_invisible_character_that_the_model_has_learnt():
    assert Moses("en", rules=1, known=["\u00ad"]).tokenize("a\u00adb c\u200bd") == ["a", "\u00ad", "b", "cd"]
