"""Draws the README's picture: two drawings of ours, and what a preset makes of one caption with each.

python tools/readme_picture.py en-de docs/two-bats.png
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageDraw

import mmnmt_tf

CAPTION = "A drawing of a bat."
_SIDE = 896  # drawn large, and shrunk for smooth edges
# The right half of the animal, from the middle of its head to its tail, in hundredths of the picture.
_OUTLINE = [(0, 43), (2, 43), (5, 36), (6, 46), (9, 47), (19, 35), (33, 34), (46, 48), (39, 48), (35, 51), (33, 57)]
_OUTLINE += [(28, 54), (23, 55), (20, 61), (15, 58), (9, 59), (5, 65), (0, 69)]


def _scaled(*hundredths: float) -> list[float]:
    return [each * _SIDE / 100 for each in hundredths]


def animal() -> Image.Image:
    pen = ImageDraw.Draw(picture := Image.new("RGB", (_SIDE, _SIDE), (70, 80, 135)))
    pen.ellipse(_scaled(22, 16, 78, 72), fill=(250, 240, 200))
    for side in 1, -1:
        pen.polygon([tuple(_scaled(50 + side * x, y)) for x, y in _OUTLINE], fill=(30, 24, 30))
    for x in 47, 51:
        pen.ellipse(_scaled(x, 46, x + 2, 48), fill="white")
    return picture


def baseball_bat() -> Image.Image:
    pen = ImageDraw.Draw(picture := Image.new("RGB", (_SIDE, _SIDE), (150, 205, 245)))
    along = np.linspace(0, 1, 600)
    radii = np.interp(along, [0, 0.01, 0.03, 0.3, 0.7, 1], [3, 3, 1.6, 1.9, 5, 5.4])
    for share, radius in zip(along, radii, strict=True):
        x, y, colour = 16 + 62 * share, 80 - 60 * share, (60, 45, 40) if 0.03 < share < 0.25 else (205, 150, 85)
        pen.ellipse(_scaled(x - radius, y - radius, x + radius, y + radius), fill=colour)
    pen.ellipse(_scaled(66, 56, 80, 70), fill="white")
    pen.arc(_scaled(58, 56, 71, 70), -50, 50, fill="red", width=5)
    pen.arc(_scaled(75, 56, 88, 70), 130, 230, fill="red", width=5)
    return picture


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("run")
    parser.add_argument("out", type=Path)
    args = parser.parse_args()
    pictures = [each.reduce(2) for each in (animal(), baseball_bat())]
    translations = mmnmt_tf.Translator.load(args.run).translate([CAPTION] * 2, pictures)
    figure, panels = plt.subplots(1, 2, figsize=(6.4, 3.7), layout="constrained")
    figure.suptitle(CAPTION, fontsize=15)
    for panel, picture, translation in zip(panels, pictures, translations, strict=True):
        panel.imshow(picture)
        panel.set(xticks=[], yticks=[], frame_on=False)
        panel.set_xlabel(translation, fontsize=12)
    figure.savefig(args.out, dpi=100)
    print(*translations, sep="\n")


if __name__ == "__main__":
    main()
