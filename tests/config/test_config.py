import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from mmnmt_tf.config import Config, dump_config, flatten, load_config
from mmnmt_tf.errors import InputError
from tests.corpora import refusal
from tests.rows import TABLE_1
from tools.config_reference import reference


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("configs") / "mine.yaml"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def test_rows_have_the_papers_settings_and_differ_only_in_fusion():
    rows = {row: load_config(f"{row}.yaml") for row in TABLE_1}
    for config in rows.values():
        train, model = config.train, config.model
        assert (train.learning_rate, train.l2, train.batch_size, train.patience) == (0.0007, 1e-5, 32, 10000)
        assert (model.hidden_size, model.embedding_size, config.images.weights) == (512, 512, "imagenet")
        changed = {key for key, value in flatten(config).items() if value != flatten(Config())[key]}
        scalings = {"model.scale_embeddings", "model.scale_fusion"} if model.multimodal else {"model.scale_embeddings"}
        assert changed - {"model.fusion", "model.pre_attention"} == scalings
    fusions = [(config.model.fusion, config.model.pre_attention) for config in rows.values()]
    assert fusions[:5] == [(fusion, "none") for fusion in ("none", "concat", "sum", "product", "mcb")]
    assert fusions[5:] == [("product", pooling) for pooling in ("sum", "product", "mcb")]
    assert (rows["attention_mcb"].model.fusion_size, rows["pre_attention"].model.pre_attention_size) == (1024, 4096)


def test_values_and_paths_as_people_write_them(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "parent.yaml").write_text("extends: pre_attention\nimages:\n  weights: r.h5\nseed: 4\n")
    (tmp_path / "text_only.yaml").write_bytes(
        b"\xef\xbb\xbfextends: sub/parent.yaml\r\ntrain:\r\n  learning_rate: 3e-4\r\n  clip_norm:\r\nmodel:\r\n"
        b"data:\r\n  target_language: no\r\n  image_dir: ~/photos\r\ndata.train.features: maps/t.npy"
    )
    monkeypatch.chdir(tmp_path / "sub")
    config = load_config("../text_only.yaml", ["seed=7", "data.val.features=v.npy"])
    assert (config.train.learning_rate, config.train.clip_norm, config.seed) == (0.0003, None, 7)
    assert (config.data.target_language, config.model.pre_attention) == ("no", "mcb")
    assert config.data.image_dir == tmp_path / "home/photos"
    assert config.data.train[0].features.resolve() == tmp_path / "maps/t.npy"
    assert config.data.val.features == tmp_path / "sub/v.npy"
    assert Path(config.images.weights).resolve() == tmp_path / "sub/r.h5"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("seed: 1\nmodel:\n  hiden_size: 3\n", ["line 3", "Did you mean model.hidden_size?"]),
        ("modle:\n  hidden_size: 3\n", ["line 1", "Did you mean model?"]),
        ("model:\n  learning_rate: 3\n", ["line 2", "Did you mean train.learning_rate?"]),
        ("train:\n  l2: 0\n  l2: 1\n", ["line 3", "train.l2 is repeated"]),
        ("train:\n  l2: 0\ntrain:\n  patience: 1\n", ["line 3", "train is repeated"]),
        ("train:\n  l2: 0\ntrain.l2: 1\n", ["line 3", "train.l2 is repeated"]),
        ("\nseed: many\n", ["line 2", "seed is many", "integer"]),
        ("model:\n  hidden_size: true\n", ["line 2", "integer"]),
        ("train:\n  learning_rate: .nan\n", ["line 2", "train.learning_rate"]),
        ("model:\n  scorer: cosine\n", ["line 2", "additive, dot"]),
        ("seed: [1, 2]\n", ["line 1", "single value"]),
        ("model:\n\thidden_size: 3\n", ["line 2", "indent with spaces"]),
        ("- seed\n", ["line 1", "key: value"]),
        ("extends: nothing.yaml\n", ["line 1", "pre_attention.yaml"]),
        ("data:\n  train:\n    source: a\n    target: b\n", ["data.val.source is needed"]),
        (b"# caf\xe9\n", ["UTF-8"]),
        pytest.param("seed: " + "[" * 5000, ["nested too deeply"], id="deep"),
        pytest.param("# " + "x" * 200_000, ["100,000 bytes"], id="large"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(saved, content, expected):
    message = refusal("train", "--config", saved(content))
    assert all(part in message for part in ["mine.yaml", *expected]), message


def test_slips_get_the_advice_that_fits(tmp_path, monkeypatch):
    train = "train", "--config", "text_only.yaml", "--out", tmp_path / "run"
    assert "data.test.source" in refusal(*train, "--set", "data.test=x")
    (tmp_path / "rows.csv").touch()
    assert "is a file" in (message := refusal(*train, "--data", tmp_path / "rows.csv")) and "clone" not in message
    monkeypatch.setenv("MMNMT_CONTAINER", "1")
    assert f'-v "$PWD/data:{tmp_path}:ro"' in refusal(*train, "--data", tmp_path)


def test_a_tilde_that_names_no_user_is_part_of_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert load_config("text_only", ["data.image_dir=~photos"]).data.image_dir == tmp_path / "~photos"
    assert "~photos is not a run folder" in refusal("translate", "~photos", "--text", "A dog.")
    assert "no config ~photos" in refusal("train", "--config", "~photos")
    assert "not in ~photos" in refusal("train", "--config", "text_only", "--data", "~photos")


def test_a_circle_of_extends(tmp_path):
    (tmp_path / "a.yaml").write_text("extends: b.yaml")
    (tmp_path / "b.yaml").write_text("extends: a.yaml")
    assert "circle" in refusal("train", "--config", tmp_path / "a.yaml")


@pytest.mark.parametrize(
    "settings",
    [
        "model.pre_attention=mcb",
        "data.missing_images=mask",
        "images.normalize=l2",
        "model.fusion=sum model.pre_attention_normalize=true",
        "model.tie_embeddings=all",
        "text.subwords=bpe text.sampling=0.5",
        "text.subwords=bpe text.min_count=2",
        "model.output=nce train.label_smoothing=0.1",
        "model.output=hierarchical decode.shortlist=100",
        "decode.unknown=copy",
        "decode.dictionary=words.txt",
        "model.dropout=0 model.variational_dropout=true",
        "train.decay=cosine",
        "model.decoder_layers=2",
        "model.heads=4",
        "model.fusion_size=512",
        "model.fusion=sum model.pre_attention_size=512",
        "model.scorer_rank=8",
        "model.output_samples=8",
        "model.architecture=transformer model.cell=lstm",
        "model.architecture=transformer model.cell=gru",
        "model.architecture=transformer model.embedding_size=8",
        "model.fusion=gate model.photo_dropout=0.1",
        "text.lowercase=false text.tokenizer=lossless",
        "text.subwords=bpe text.tokenizer=lossless",
        "text.caseless_source=true",
        "text.literals=true",
        "text.gaps=0.5",
        "text.gap_words=red",
        "decode.split_sentences=true",
        "model.fusion=sum decode.guidance=2",
        "train.decay=inverse_sqrt",
        "train.decay_steps=100",
        "train.decay=cosine train.warmup_steps=9 train.decay_steps=9",
        "data.val.images=a data.val.features=b",
    ],
)
def test_a_senseless_combination_is_refused(settings):
    with pytest.raises(InputError, match=f"--set {settings.split()[-1]}: .*, but "):
        load_config("text_only", settings.split())


def test_an_ignored_key_is_refused_only_where_the_user_chose_it_for_this_model(tmp_path):
    (tmp_path / "sizes.yaml").write_text("extends: attention_mcb\nmodel: {fusion_size: 64}")
    (tmp_path / "sum.yaml").write_text("extends: sizes.yaml\nmodel: {fusion: sum}")
    assert load_config(tmp_path / "sizes.yaml", ["model.fusion=sum"]) == load_config(tmp_path / "sum.yaml")
    assert "fusion_size" not in dump_config(load_config(tmp_path / "sum.yaml"))

    (own := tmp_path / "config.yaml").write_text("model:\n  fusion: sum\n  fusion_size: 64")
    with pytest.raises(InputError, match=r"line 3: model.fusion_size is 64, but this model would ignore it"):
        load_config(own)
    (tmp_path / "run.json").touch()  # earlier releases stored every key
    assert load_config(own).model.fusion == "sum"


SETTINGS = st.fixed_dictionaries(
    {},
    optional={
        "seed": st.integers(0, 2**31 - 1),
        "train.learning_rate": st.floats(1e-12, 10),
        "train.max_steps": st.none() | st.integers(1, 10**9),
        "model.layer_norm": st.booleans(),
        "data.source_language": st.sampled_from(["en", "no", "on", "yes", "nan"]),
        "data.image_dir": st.text("aé :#'1", min_size=1).map(lambda name: f"/{name}x"),
    },
)


@given(SETTINGS)
def test_file_flags_and_dump_agree(saved, settings):
    from_file = load_config(saved(yaml.safe_dump(settings)))
    assert {key: str(flatten(from_file)[key]) for key in settings} == {key: str(v) for key, v in settings.items()}
    assert load_config(saved(""), [f"{key}={'null' if v is None else v}" for key, v in settings.items()]) == from_file
    assert load_config(saved(dump_config(from_file))) == from_file


@given(
    st.lists(st.sampled_from([*"\n :-[]{}&*!?#'\t", "seed", "model", "extends", "cell", "1", "a", "<<", "\n  ", "~"]))
)
def test_any_text_is_a_config_or_a_refusal_that_names_the_file(saved, parts):
    try:
        assert isinstance(load_config(saved("".join(parts))), Config)
    except InputError as error:
        assert "mine.yaml" in str(error)


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs" / "config.md"
    assert page.read_text(encoding="utf-8") == reference(), "Run: python tools/config_reference.py > docs/config.md"


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("--help", "translate"),
        ("train --config text_only.yaml --set model.sizes=1", "unknown key"),
        ("train --config pre_attention.yaml --data nowhere", "git clone"),
        ("translate nowhere --text a", "not a run folder"),
    ],
)
def test_help_and_refusals_do_not_import_tensorflow(arguments, expected, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "mmnmt_tf", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, timeout=60)
    imported = {line.split("|")[-1].strip() for line in result.stderr.splitlines()}
    assert "mmnmt_tf.cli" in imported and not imported & {"tensorflow", "keras"}
    assert expected in result.stdout + result.stderr and not list(tmp_path.iterdir())
