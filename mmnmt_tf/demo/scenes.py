"""Drawn scenes of one coloured shape. The English caption leaves the colour out, and the German has it."""

import random
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageDraw

COLOURS = {
    "rot": (215, 35, 35),
    "grün": (35, 165, 60),
    "blau": (35, 75, 220),
    "gelb": (245, 215, 35),
    "schwarz": (20, 20, 20),
}
# The German noun, its adjectives' ending, the number of corners and their turn.
_SHAPES = {
    "circle": ("Kreis", "er", 48, 0),
    "square": ("Quadrat", "es", 4, 0),
    "triangle": ("Dreieck", "es", 3, 0),
    "diamond": ("Karo", "es", 4, 45),
}
_SIZES = {"small": ("klein", 40), "large": ("groß", 58)}
_PLACES = {
    "on the left": ("links", 68, 112),
    "on the right": ("rechts", 156, 112),
    "at the top": ("oben", 112, 68),
    "at the bottom": ("unten", 112, 156),
}


class Scene(NamedTuple):
    english: str
    german: str
    colour: str
    photo: Path


def draw_scenes(folder: Path, split: str, count: int) -> list[Scene]:
    """Write a split's pictures and its three text files. The same split always gives the same scenes."""
    generator = random.Random(split)
    (folder / "images").mkdir(parents=True, exist_ok=True)
    colours = list(COLOURS)
    scenes = [
        _draw(generator, colours[index % len(colours)], folder / "images" / f"{split}-{index}.png")
        for index in range(count)
    ]
    columns = {
        "en": [scene.english for scene in scenes],
        "de": [scene.german for scene in scenes],
        "images": [scene.photo.name for scene in scenes],
    }
    for suffix, lines in columns.items():
        (folder / f"{split}.{suffix}").write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return scenes


def _draw(generator: random.Random, colour: str, path: Path) -> Scene:
    shape, size, place = (generator.choice(list(options)) for options in (_SHAPES, _SIZES, _PLACES))
    (noun, ending, corners, turn), (adjective, radius), (adverb, x, y) = _SHAPES[shape], _SIZES[size], _PLACES[place]

    def near(value: int, spread: int) -> int:
        return value + generator.randint(-spread, spread)

    picture = Image.new("RGB", (224, 224), (near(225, 20),) * 3)
    fill = tuple(max(0, min(255, near(channel, 18))) for channel in COLOURS[colour])
    ImageDraw.Draw(picture).regular_polygon((near(x, 6), near(y, 6), near(radius, 4)), corners, near(turn, 8), fill)
    picture.save(path)
    german = f"Ein {adjective}{ending} {colour}{ending} {noun} ist {adverb}."
    return Scene(f"A {size} {shape} is {place}.", german, colour, path)
