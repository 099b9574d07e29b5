"""Draws the README's picture: one caption, two drawings, and what a preset makes of each.

python tools/readme_picture.py en-de docs/bat.png
"""

import io
import itertools
import sys

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Ellipse, Polygon
from PIL import Image

import mmnmt_tf

CAPTION = "A bat flies through the air."


def draw_animal(axes: Axes) -> None:
    axes.set_facecolor("#35508c")
    axes.add_patch(Circle((0.1, 0.15), 0.62, color="#f4efc9"))
    tips = [(0.9, 0.12), (0.62, -0.1), (0.36, -0.2), (0.08, -0.24)]
    wing = [(0.06, 0.08), (0.25, 0.2), (0.42, 0.42), (0.68, 0.34)]
    for start, end in itertools.pairwise(tips):  # the skin curves in between two fingers
        steps = np.linspace(0, 1, 12)[:, None]
        wing += list(start + steps * np.subtract(end, start) + np.sin(np.pi * steps) * (-0.03, 0.09))
    for side in (-1, 1):
        axes.add_patch(Polygon(np.multiply(wing, (side, 1)), color="#1c1720"))
        axes.add_patch(Polygon(np.multiply([(0.02, 0.26), (0.11, 0.42), (0.11, 0.2)], (side, 1)), color="#1c1720"))
        axes.add_patch(Circle((0.04 * side, 0.2), 0.016, color="#f4efc9", zorder=3))
    axes.add_patch(Ellipse((0, -0.08), 0.24, 0.52, color="#1c1720"))
    axes.add_patch(Circle((0, 0.18), 0.115, color="#1c1720"))


def draw_club(axes: Axes) -> None:
    axes.set_facecolor("#a9d6f5")
    axes.axhspan(-1, -0.75, color="#5aa54f")
    along = np.linspace(-0.95, 0.95, 200)
    width = np.interp(along, [-0.95, -0.93, -0.89, -0.87, -0.4, 0.35, 0.9, 0.95], [3, 6, 6, 3, 3.5, 10, 10.5, 5]) / 100
    turn = np.array([[0.77, 0.64], [-0.64, 0.77]])
    for part, colour in ((slice(None), "#c98b45"), (slice(9, 55), "#30302e")):
        outline = np.concatenate([np.c_[along, width][part], np.c_[along, -width][part][::-1]])
        axes.add_patch(Polygon(outline @ turn + (0, 0.08), facecolor=colour, edgecolor="#5c3a17"))
    axes.add_patch(Circle((0.55, -0.25), 0.16, facecolor="white", edgecolor="#777777"))
    angles = np.linspace(-0.75, 0.75, 20)
    for side in (-1, 1):
        axes.plot(0.55 + side * (0.23 - 0.16 * np.cos(angles)), -0.25 + 0.16 * np.sin(angles), ":", color="#cc2222")


def drawings() -> list[Image.Image]:
    images = []
    for draw in (draw_animal, draw_club):
        figure, file = Figure(figsize=(4, 4)), io.BytesIO()
        draw(figure.add_axes((0, 0, 1, 1), xlim=(-1, 1), ylim=(-1, 1), xticks=[], yticks=[]))
        figure.savefig(file, dpi=100)
        images.append(Image.open(file).convert("RGB"))
    return images


if __name__ == "__main__":
    run, out = sys.argv[1:]
    images, figure = drawings(), Figure(figsize=(8, 3.2), layout="constrained")
    translations = mmnmt_tf.Translator.load(run).translate([CAPTION] * 2, images)
    figure.suptitle(CAPTION, fontsize=15)
    for axes, image, translation in zip(figure.subplots(1, 2), images, translations, strict=True):
        axes.imshow(image)
        axes.set(xticks=[], yticks=[])
        axes.set_xlabel(translation, fontsize=13)
    figure.savefig(out, dpi=80)
    print(*translations, sep="\n")
