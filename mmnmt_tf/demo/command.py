"""`mmnmt demo`: trains on drawn scenes by the same code as `train`, then swaps the pictures."""

import logging
import random
from collections.abc import Sequence
from pathlib import Path

from mmnmt_tf.demo.scenes import COLOURS, Scene, draw_scenes
from mmnmt_tf.runtime import start_tensorflow
from mmnmt_tf.training.command import train

log = logging.getLogger(__name__)

_SCENES = {"train": 480, "val": 40, "test": 100}
_SETTINGS = [
    "images.weights=timm/resnet50.a1_in1k",
    "text.lowercase=false",
    "model.hidden_size=48",
    "model.embedding_size=32",
    "model.pre_attention_size=256",
    "model.dropout=0",
    "train.learning_rate=4e-3",
    "train.batch_size=16",
    "train.max_steps=600",
    "train.validate_every=100",
    "train.log_every=100",
    "train.patience=200",
    "decode.beam=3",
]


def run_demo(out: Path) -> list[str]:
    """The lines of the demo's report."""
    data, run, figure = out / "data", out / "run", out / "attention.png"
    log.info(f"Drawing {sum(_SCENES.values())} synthetic scenes in {data}.")
    test = {split: draw_scenes(data, split, count) for split, count in _SCENES.items()}["test"]
    files = [
        f"data.{split}.{key}={data / f'{split}.{suffix}'}"
        for split in _SCENES
        for key, suffix in (("source", "en"), ("target", "de"), ("images", "images"))
    ]
    train("pre_attention.yaml", [*_SETTINGS, *files], data, run)

    start_tensorflow()
    from mmnmt_tf.evaluation.explain import explain
    from mmnmt_tf.translation.translator import Translator

    # Another scene's picture, of whatever colour, so that guessing and reading it both score chance.
    order = random.Random(0).sample(range(len(test)), len(test))
    partner = dict(zip(order, [*order[1:], order[0]], strict=True))
    others = [test[partner[index]] for index in range(len(test))]
    translator, captions = Translator.load(run), [scene.english for scene in test]
    right, wrong = (translator.translate(captions, [scene.photo for scene in shown]) for shown in (test, others))
    explain(translator, test[0].english, test[0].photo, figure)

    lines = ["The data is synthetic: drawn shapes, whose colour the German names and the English leaves out.", ""]
    examples = [index for index, scene in enumerate(test) if scene.colour != others[index].colour][:4]
    for index in examples:
        lines += [
            captions[index],
            f"  right picture {f'({test[index].colour})':<10} {right[index]}",
            f"  wrong picture {f'({others[index].colour})':<10} {wrong[index]}",
        ]
    return [
        *lines,
        "",
        f"Colours right in {len(test)} unseen scenes: {_share_right(test, right):.0%} with the right picture, "
        f"{_share_right(test, wrong):.0%} with a wrong one (chance is {1 / len(COLOURS):.0%}).",
        f"Where the model looked: {figure}",
        f'Try: mmnmt translate {run} --text "{test[1].english}" --image {test[1].photo}',
    ]


def _share_right(scenes: Sequence[Scene], translations: Sequence[str]) -> float:
    named = ([colour for colour in COLOURS if colour in translation] for translation in translations)
    return sum(colours == [scene.colour] for scene, colours in zip(scenes, named, strict=True)) / len(scenes)
