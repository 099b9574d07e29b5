"""`mmnmt test` on a folder in Multi30K's layout."""

import gzip
import json
import shutil

import pytest
import sacrebleu

from mmnmt_tf.evaluation import results_table
from tests.corpora import ENGLISH, GERMAN, TOKENIZED, output, photos_of, refusal, write_lines


def test_every_test_set_of_every_run(text_run, photo_run, tmp_path):
    assert "git clone" in refusal("test", text_run, "--data", tmp_path)
    for folder in ("data/task1/raw", "data/task1/image_splits", "images"):
        (tmp_path / folder).mkdir(parents=True)
    for index, photo in enumerate(photos_of(photo_run.parent)[:5]):
        shutil.copy(photo, tmp_path / f"images/COCO_{index}.jpg")
    references = [*GERMAN[:7], "Ein Hund fängt etwas."]
    for stem, name in (("test_2017_mscoco", "COCO_{}.jpg#367178"), ("test_2018_flickr", "{}.jpg")):
        write_lines(tmp_path / f"data/task1/image_splits/{stem}.txt", map(name.format, range(8)))
        for language, lines in (("en", ENGLISH), ("de", references)):
            (tmp_path / f"data/task1/raw/{stem}.{language}.gz").write_bytes(gzip.compress("\n".join(lines).encode()))

    rows = json.loads(output("test", text_run, photo_run, "--data", tmp_path, "--format", "json"))
    counts = [(row["test_set"], row["scored"], row["with_photo"]) for row in rows]
    assert counts == [("MSCOCO", 8, 0), ("2018", 8, 0), ("MSCOCO", 5, 5), ("2018", 0, 0)]
    tokenized = sacrebleu.corpus_bleu(TOKENIZED, [[*TOKENIZED[:7], "ein hund fängt etwas ."]], tokenize="none").score
    cased = sacrebleu.corpus_bleu([line.lower() for line in GERMAN], [references]).score
    assert (rows[0]["tokenized"]["bleu"], rows[0]["cased"]["bleu"]) == pytest.approx((tokenized, cased))

    rows[0]["run"] = "a_b|c&d"
    markdown, latex = ("\n".join(form(rows)) for form in (results_table.markdown, results_table.latex))
    assert (
        rf"| a\_b\|c&d | MSCOCO | 8 | 0 | {tokenized:.2f} | {cased:.2f} |" in markdown and "| 5 of 8 | 5 |" in markdown
    )
    assert rf"a\_b\textbar{{}}c\&d & MSCOCO & 8 & 0 & {tokenized:.2f}" in latex
    assert "case:mixed|eff:no|tok:13a" in markdown and "writes no capitals" in markdown
