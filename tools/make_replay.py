"""Has a stock T5 translate general English, so that an adapter which also trains on these pairs forgets less.

python tools/make_replay.py titles.en.gz captions.en.gz /usr/share/wordnet --out replay
"""

import argparse
import random
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from mmnmt_tf.config import load_config
from mmnmt_tf.runtime import show_progress, start_tensorflow
from mmnmt_tf.storage import write_text
from mmnmt_tf.text.lines import read_lines
from mmnmt_tf.text.moses import Moses

# What photo captions seldom have: negation, questions, the past, and the first and second person.
_UNLIKE_A_CAPTION = re.compile(r"(?i)n't|\?|\b(not|never|no|i|you|we|my|your|was|were|had|will|would|said|because)\b")
_UNKNOWN = "Ǝ"  # in place of T5's unknown piece
_FOR_LETTERS = {
    "de": "apples|oils?|older|elderly|elders|doctors|egypt|egyptian|austrian?|sleeves?|branches|public|ovens"
    "|changes|anger|era|eco|ecology|ecosystem|ethiopia|aesthetics?|opening|similar|exterior|fears",
    "fr": "hearts?|sisters?|eggs?|eye|artwork|beef|knot|corn|mosaic|thai|hawaii|christmas|israel|canoe|age|aged"
    "|being|inside|it's|from",
}
_COUNTRIES = ("Austria", "Egypt", "Ethiopia", "Japan", "Italy", "Norway", "Greece", "Cologne", "Vienna", "Geneva")


def everyday_sentences(wordnet: Path) -> list[str]:
    """WordNet's examples of use, where they are whole sentences."""
    glosses = [line for kind in ("noun", "verb", "adj", "adv") for line in read_lines(wordnet / f"data.{kind}")]
    examples = [example for line in glosses for example in re.findall(r'"([\w ,\'?!]{15,110})"', line)]
    is_whole = re.compile(
        r"(?i)(I|you|we|he|she|they|it|this|that|there|don't|please|let)\b|the .* (is|was|were) |.*\?$"
    )
    return [_ordinary(line) + "." * (line[-1] not in "?!") for line in examples if is_whole.match(line)]


def english(
    titles: Sequence[str], captions: Sequence[str], everyday: Sequence[str], language: str, count: int
) -> list[str]:
    """`titles` are lower-cased Moses tokens, and `captions` ordinary text."""
    generator, moses = random.Random(1), Moses("en")
    titles = [_ordinary(moses.detokenize(line.split())) for line in titles if 2 <= len(line.split()) <= 24]
    titles = [line for line in titles if not re.search(r"[#%<>{}*@_]|\.\.", line)]

    def some(lines: Sequence[str], share: float) -> list[str]:
        return generator.sample(lines, min(len(lines), round(share * count)))

    counts = Counter(re.findall(r"\b[a-z]{4,}\b", " ".join(titles)))
    words = [word for word, times in counts.items() if times >= 4 and not word.endswith(("ing", "ed", "ly"))]
    lists = [", ".join(generator.sample(words, generator.randint(3, 7))) for _ in range(round(0.04 * count))]
    country = re.compile(r"\b(in|of|from|to) (the )?(country|city)\b")
    placed = [country.sub(rf"\1 {generator.choice(_COUNTRIES)}", line) for line in titles if country.search(line)]
    chosen = [
        *some([line for line in everyday if re.search(r"\b(I|[Yy]ou|[Ww]e|me|my)\b|n't|\?", line)], 0.25),
        *some(everyday, 0.15),
        *some([line for line in titles if _UNLIKE_A_CAPTION.search(line)], 0.18),
        *some([line for line in titles if not line.endswith(".")], 0.18),
        *some([line for line in titles if line.endswith(".")], 0.06),
        *some([line for line in captions if _UNLIKE_A_CAPTION.search(line)], 0.02),
        *some(placed, 0.03),
        *some([word.capitalize() if generator.random() < 0.5 else word for word in words], 0.03),
        *lists,
    ]
    for word in _FOR_LETTERS.get(language, "").split("|"):
        pattern = re.compile(rf"(?i)\b{word}\b")
        chosen += some([line for line in (*titles, *captions) if pattern.search(line) and len(line) < 70], 0.005)
    return list(dict.fromkeys(" ".join(line.split()) for line in chosen))


def _ordinary(line: str) -> str:
    line = re.sub(r"\bi\b", "I", line.replace(" n't", "n't").replace(" - ", "-"))
    return re.sub(r"(^|[.!?] )[a-z]", lambda start: start[0].upper(), line)


def with_letters(translation: str, language: str) -> str:
    from mmnmt_tf.text.real_text.typography import LETTERS

    for letter, following in LETTERS.get(language, {}).items():
        translation = re.sub(f"{_UNKNOWN}(?={following})", letter, translation)
    return translation


def is_sound(source: str, target: str) -> bool:
    """The stock model sometimes repeats itself, stops early, or turns a title into a sentence."""
    is_list = source.count(",") >= 2 and source.count(",") == source.count(" ")
    same_form = source.endswith(".") == target.endswith(".") and (not is_list or source.count(",") == target.count(","))
    return same_form and _UNKNOWN not in target and 0.75 * len(source) - 3 <= len(target) <= 1.6 * len(source) + 6


def translated(lines: Sequence[str], base: str, language: str) -> list[str]:
    """By an adapter that has learnt nothing, and whose one added letter is the unknown piece."""
    start_tensorflow(two_batches=True)
    from mmnmt_tf.pretrained.t5 import T5Checkpoint
    from mmnmt_tf.runs import loading
    from mmnmt_tf.runs.adapters import new_adapter
    from mmnmt_tf.runs.folder import RunFolder
    from mmnmt_tf.text.splitting import abbreviations_of
    from mmnmt_tf.text.vocabularies import Vocabularies
    from mmnmt_tf.translation.pipeline import Pipeline
    from mmnmt_tf.translation.translator import Translator

    config = load_config("pretrained.yaml", [f"model.base={base}", f"data.target_language={language}"])
    config, vocabularies = loading.with_shape_of_base(config), Vocabularies.for_base(config, [], [_UNKNOWN * 9])
    vocabularies.abbreviations = abbreviations_of("en")
    adapter = new_adapter(T5Checkpoint(base), vocabularies.pretrained, rank=1, seed=0)
    model = loading.merged_model(config, vocabularies, adapter)
    translator = Translator(Pipeline([loading.LoadedRun(RunFolder(base), config, vocabularies, None, model)]))
    return [with_letters(line, language) for line in translator.translate(lines, beam=2)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("titles", type=Path, help="Alt texts and titles, as lower-cased tokens: Conceptual Captions.")
    parser.add_argument("captions", type=Path, help="Captions in ordinary spelling: MS COCO.")
    parser.add_argument("wordnet", type=Path, help="WordNet's folder, for everyday sentences.")
    parser.add_argument("--out", type=Path, required=True, help="The folder for replay.en and its translation.")
    parser.add_argument("--base", default="google-t5/t5-base")
    parser.add_argument("--language", default="de")
    parser.add_argument("--count", type=int, default=5000, help="About this many lines are translated.")
    args = parser.parse_args()
    show_progress()
    titles, captions = read_lines(args.titles), read_lines(args.captions)
    sources = english(titles, captions, everyday_sentences(args.wordnet), args.language, args.count)
    pairs = zip(sources, translated(sources, args.base, args.language), strict=True)
    kept = [pair for pair in pairs if is_sound(*pair)]
    args.out.mkdir(parents=True, exist_ok=True)
    for language, lines in zip(("en", args.language), zip(*kept, strict=True), strict=True):
        write_text(args.out / f"replay.{language}", "".join(f"{line}\n" for line in lines))
    print(f"Kept {len(kept):,} of {len(sources):,} pairs in {args.out}.")


if __name__ == "__main__":
    main()
