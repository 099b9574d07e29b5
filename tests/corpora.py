"""A corpus of eight captions, and short cuts for using the product on it."""

import numpy as np
from click.testing import CliRunner

from mmnmt_tf.cli import main
from tests.images.fixtures import picture

PAIRS = [
    ("A dog runs.", "Ein Hund rennt."),
    ("Two girls are playing in the snow.", "Zwei Mädchen spielen im Schnee."),
    ("A man in a red hat sings.", "Ein Mann mit rotem Hut singt."),
    ("A woman crosses the street.", "Eine Frau überquert die Straße."),
    ("Children laugh, and a dog barks.", "Kinder lachen, und ein Hund bellt."),
    ("A boy jumps into the lake.", "Ein Junge springt in den See."),
    ("Two men are cooking.", "Zwei Männer kochen."),
    ("A white dog catches a ball.", "Ein weißer Hund fängt einen Ball."),
]
ENGLISH, GERMAN = map(list, zip(*PAIRS, strict=True))
TOKENIZED = [line.lower().replace(".", " .").replace(",", " ,") for line in GERMAN]

_SHARED = """\
extends: {row}.yaml
data:
  image_dir: photos
  train: {{source: text.en, target: text.de, {pictures}}}
  val: {{source: text.en, target: text.de, {pictures}}}
  test: {{source: text.en, target: text.de, {pictures}}}
model:
  hidden_size: 24
  embedding_size: 16
  fusion_size: 64
  pre_attention_size: 32
  scorer_rank: 8
  output_samples: 100
  dropout: 0
train:
  learning_rate: 2e-2
  batch_size: 8
  max_steps: 80
  validate_every: 40
  log_every: 2
  xla: false
decode:
  beam: 3
"""


def write_lines(path, lines):
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_table(path, header, rows):
    return write_lines(path, ["\ufeffOur captions", header, *map(";".join, rows), ";"])


def features(count=8):
    """Sparse and positive, with a pattern for each photo, as real maps are."""
    random = np.random.default_rng(0)
    signal = random.normal(size=(count, 1, 1, 1024)) + random.normal(size=(count, 14, 14, 1024))
    return np.float16(0.1 * np.maximum(signal - 1.5, 0))  # small, for the high learning rate of these tests


def small_features():
    """A corner of them. With these, a training step takes a third of the time."""
    return 3 * features()[:, :2, :3, :40]


def write_corpus(folder, row="text_only", photos=False, maps=features):
    """Write the corpus with photos or with the features that `maps` makes, and return the path of its config."""
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    write_lines(folder / "text.en", ENGLISH)
    write_lines(folder / "text.de", GERMAN)
    if photos:
        names = [f"Foto {index} é.JPG" for index in range(len(PAIRS))]
        write_lines(folder / "photos.txt", names)
        for index, name in enumerate(names):
            picture(index).save(folder / "photos" / name, "JPEG")
    else:
        np.save(folder / "maps.npy", maps())
    pictures = "images: photos.txt" if photos else "features: maps.npy"
    (folder / "shared.yaml").write_text(_SHARED.format(row=row, pictures=pictures))  # with sizes for every model
    config = folder / "own.yaml"
    config.write_text("extends: shared.yaml\n")
    return config


def photos_of(folder):
    return sorted((folder / "photos").iterdir())


def train_arguments(config, out, settings=""):
    return ["train", "--config", config, "--out", out, *(part for s in settings.split() for part in ("--set", s))]


def invoke(*arguments, stdin=None):
    """An exception, which a user would see as a traceback, fails the test."""
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def output(*arguments, stdin=None):
    result = invoke(*arguments, stdin=stdin)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def refusal(*arguments, stdin=None):
    result = invoke(*arguments, stdin=stdin)
    assert result.exit_code != 0 and not result.stdout
    return result.stderr


def train(config, out, settings=""):
    output(*train_arguments(config, out, settings))
    return out
