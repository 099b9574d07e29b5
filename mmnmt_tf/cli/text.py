"""Commands on text alone."""

import json
import logging
import re
import unicodedata
from pathlib import Path

import click

from mmnmt_tf.cli import options
from mmnmt_tf.errors import InputError
from mmnmt_tf.text.lines import align_files, read_lines
from mmnmt_tf.text.moses import Moses

language = click.option("--lang", default="de", show_default=True, help="The translations' language.")
tokenized = click.option("--tokenized", is_flag=True, help="The files are lower-cased Moses tokens already.")
reference = click.option(
    "--ref", "refs", type=options.PATH, required=True, multiple=True, help="References, one a line. Repeat it for more."
)

log = logging.getLogger(__name__)

_RAW = re.compile(r"[^\W\d]{4}[.!?]$|[^\W\d][,!?] ")  # punctuation that Moses would have parted from its word


def _read_aligned(paths: list[Path]) -> list[list[str]]:
    by_name = {str(path): read_lines(path) for path in paths}
    align_files(by_name)
    if not by_name[str(paths[0])]:
        raise InputError(f"{paths[0]} is empty. Put one sentence on each line.")
    return [[" ".join(unicodedata.normalize("NFC", line).split()) for line in by_name[str(path)]] for path in paths]


def read_for_scoring(paths: list[Path], lang: str, already_tokenized: bool) -> list[list[str]]:
    files = _read_aligned(paths)
    if already_tokenized:
        for name, lines in zip(paths, files, strict=True):
            raw = [number for number, line in enumerate(lines, 1) if _RAW.search(line)]
            if len(raw) > len(lines) / 4:
                log.warning(
                    f"Warning: {name} does not look tokenised (line {raw[0]}, and {len(raw) - 1:,} more), so the "
                    "scores will be wrong. Leave out --tokenized, and give raw text in every file."
                )
        return files
    moses = Moses(lang)
    return [[" ".join(moses.tokenize(line)) for line in lines] for lines in files]


@click.command()
@click.option("--hyp", type=options.PATH, required=True, help="Translations, one a line.")
@reference
@language
@tokenized
@click.option("--cased", is_flag=True, help="Score the raw text with its capitals, as sacreBLEU does by default.")
@options.as_json
def evaluate(hyp: Path, refs: tuple[Path, ...], lang: str, tokenized: bool, cased: bool, as_json: bool) -> None:
    """Score translations by BLEU, chrF, TER and METEOR, on lower-cased Moses tokens."""
    from mmnmt_tf.evaluation.metrics import all_scores, cased_scores, describe

    if cased and tokenized:
        raise click.UsageError("--cased scores raw text. Leave out --tokenized.")
    hypotheses, *references = read_for_scoring([hyp, *refs], lang, tokenized)
    scores = all_scores(hypotheses, references, lang)
    if cased:
        hypotheses, *references = _read_aligned([hyp, *refs])
        raw = cased_scores(hypotheses, references, lang)
        scores |= raw | {"signatures": scores["signatures"] | raw["signatures"]}  # METEOR has no cased form
    methods = [f"{name}: {signature}" for name, signature in scores["signatures"].items()]
    options.print_lines([json.dumps(scores, indent=2)] if as_json else [describe(scores), *methods])


@click.command()
@click.option("--lang", required=True, help="A language code, such as en or de.")
def tokenize(lang: str) -> None:
    """Lower-case and tokenise standard input, as Multi30K's official files were."""
    moses = Moses(lang)
    options.print_lines(" ".join(moses.tokenize(line)) for line in read_lines(None))


COMMANDS = [evaluate, tokenize]
