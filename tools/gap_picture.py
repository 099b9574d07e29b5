"""Draws the README's picture of a gap being filled: python tools/gap_picture.py en-de docs/gap.png"""

import sys
import textwrap

from matplotlib.figure import Figure
from PIL import Image, ImageDraw

import mmnmt_tf

CAPTION = "A man in a ___ shirt is smiling."
SHIRTS = ("#d62828", "#1d4ed8", "#ffd60a")
SKIN, HAIR, SHORTS = "#e0a97f", "#3b2a1e", "#444444"


def man_in(shirt: str) -> Image.Image:
    image = Image.new("RGB", (900, 900), "#f1efea")
    draw = ImageDraw.Draw(image)
    for side in (-1, 1):
        draw.line((450 + 50 * side, 640, 450 + 58 * side, 840), SKIN, 52)
        draw.line((450 + 36 * side, 845, 450 + 112 * side, 845), SKIN, 28)
        draw.line((450 + 48 * side, 540, 450 + 54 * side, 690), SHORTS, 94)
        draw.line((450 + 135 * side, 340, 450 + 165 * side, 560), SKIN, 42)
    draw.rectangle((425, 200, 475, 270), SKIN)
    half = [(0, 285), (38, 250), (120, 270), (180, 385), (115, 412), (100, 380), (100, 560)]
    draw.polygon([(450 + x, y) for x, y in half] + [(450 - x, y) for x, y in reversed(half)], shirt)
    draw.ellipse((385, 75, 515, 230), SKIN)
    draw.chord((383, 65, 517, 185), 180, 360, HAIR)
    for x in (425, 475):
        draw.ellipse((x - 6, 145, x + 6, 157), HAIR)
    draw.arc((425, 165, 475, 203), 25, 155, HAIR, 4)
    return image.resize((450, 450), Image.Resampling.LANCZOS)


def main(run: str, out: str) -> None:
    drawings = [man_in(shirt) for shirt in SHIRTS]
    translations = mmnmt_tf.Translator.load(run).translate([CAPTION] * len(drawings), drawings)
    figure = Figure(figsize=(8, 3.5), layout="constrained")
    figure.suptitle(CAPTION)
    for panel, drawing, translation in zip(figure.subplots(1, len(drawings)), drawings, translations, strict=True):
        panel.imshow(drawing)
        panel.set(xticks=[], yticks=[], xlabel=textwrap.fill(translation, 30))
    figure.savefig(out, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
