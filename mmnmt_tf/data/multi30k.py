"""Where Multi30K keeps its files. No other module knows that."""

import os
import re
from pathlib import Path

from mmnmt_tf.errors import InputError

SPLITS = {"train": "train", "val": "val", "test": "test_2016_flickr"}
TEST_SETS = {
    "2016": SPLITS["test"],
    "2017": "test_2017_flickr",
    "MSCOCO": "test_2017_mscoco",
    "2018": "test_2018_flickr",
}
_RAW = Path("data/task1/raw")
_HOW_TO_GET = """\
Multi30K is not in {folder} (there is no {missing}).
  1. git clone https://github.com/multi30k/dataset {folder}
  2. Request the Flickr30K photos from their authors, and put them in {images}. text_only.yaml needs none.
Or give its folder with --data or MMNMT_DATA. `mmnmt demo` needs no data."""
_HOW_TO_MOUNT = """\
Multi30K is not in the container's {folder} (there is no {missing}). On the host:
  1. git clone https://github.com/multi30k/dataset data
  2. Request the Flickr30K photos from their authors, and put them in data/images. text_only.yaml needs none.
  3. Add to `docker run`, before the image's name: -v "$PWD/data:{folder}:ro"
`docker run mmnmt demo` needs no data."""


class Multi30K:
    """A clone of the data set. A `stem` is a value of `SPLITS` or `TEST_SETS`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.raw, self.images = folder, folder / _RAW, folder / "images"

    def text(self, stem: str, language: str) -> Path:
        return self.raw / f"{stem}.{language}.gz"

    def descriptions(self, number: int, language: str) -> Path:
        """One of task 2's five independent descriptions of each training photo."""
        return self.folder / f"data/task2/raw/train.{number}.{language}.gz"

    def photo_list(self, stem: str) -> Path:
        return self.folder / f"data/task1/image_splits/{stem}.txt"

    def photo(self, name: str) -> Path | None:
        """For a line of a photo list, if the photo is there. MSCOCO's names end in the number of a caption."""
        path = self.images / re.sub(r"(?<=\.jpg)#\d+$", "", name.strip())
        return path if path.is_file() else None

    def missing(self, path: Path) -> InputError:
        if self.folder.is_file():
            return InputError(
                f"--data {self.folder} is a file, but it takes Multi30K's folder. For a corpus of your own, name its "
                "files in the config, under data.train and data.val."
            )
        advice = _HOW_TO_MOUNT if os.environ.get("MMNMT_CONTAINER") else _HOW_TO_GET
        return InputError(advice.format(folder=self.folder, missing=path.relative_to(self.folder), images=self.images))
