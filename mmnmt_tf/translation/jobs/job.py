"""One `translate` command, whatever it reads: check the rows, translate them, and put the output in place."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import mmnmt_tf
from mmnmt_tf.config import Config
from mmnmt_tf.images.store import FeatureStore
from mmnmt_tf.outputs import refuse_overwriting, replaced_file, safe_output
from mmnmt_tf.pretrained import meaning_tables
from mmnmt_tf.runs.folder import RunFolder
from mmnmt_tf.runtime import without_graphs
from mmnmt_tf.storage import digest, file_stamp
from mmnmt_tf.translation.glossary import Entries, glossary_for
from mmnmt_tf.translation.jobs.journal import Found, Translate, Translation, resuming
from mmnmt_tf.translation.jobs.repeats import once_each
from mmnmt_tf.translation.jobs.results import Reviewer
from mmnmt_tf.translation.jobs.rows import Row, RowChecker
from mmnmt_tf.translation.jobs.running import Chunker, Translated, refuse_bad_rows, translated_chunks
from mmnmt_tf.translation.jobs.sources import translator_with_terms

if TYPE_CHECKING:
    from mmnmt_tf.translation.translator import Translator

_MODEL_ENDINGS = (".json", ".yaml", ".safetensors", ".model", ".h5", ".keras")


@dataclass
class Task:
    """What differs between the kinds of input."""

    origin: Path | IO[bytes] | None  # where the rows are read from; None for --text
    rows: Callable[[], Iterator[Row | None]]  # from the first, at each call
    write: Callable[[Iterable[Translated], IO[bytes]], None]
    features: FeatureStore | None = None
    reviewed: bool = True  # all but plain lines. Such a task also skips repeats and blanks.


@dataclass
class Job:
    runs: tuple[Path, ...]
    out: Path | None
    glossary: Path | None
    keep_going: bool
    n_best: int | None
    beam: int | None
    batch_size: int
    tokenized: bool
    plugins: tuple[Path, ...] = ()
    gender: bool = True

    def run(self, task: Task) -> None:
        refuse_overwriting(self.out or sys.stdout.buffer, [task.origin, *self._model_files()])
        name, target = self._name(task), replaced_file(self.out)
        journal = target and target.with_name(f"{target.name}.partial")
        checker = RowChecker(self.runs, has_features=task.features is not None)
        with ExitStack() as stack:
            file = stack.enter_context(safe_output(self.out))
            translate: Translate = partial(self._translate, task)
            if task.reviewed:
                translate = once_each(translate, by_photo=checker.reads_photos)
            if journal:
                translate = stack.enter_context(resuming(translate, journal, name, like=file))
            # All rows are checked before any is translated, unless they come from a pipe, which is read only once.
            rereadable = task.origin is None or (isinstance(task.origin, Path) and _is_stored(task.origin))
            total = refuse_bad_rows(self._rows(task), checker) if rereadable and not self.keep_going else None
            chunker = Chunker(checker if total is None else None, self.keep_going)
            chunks = translated_chunks(chunker.chunks(self._rows(task)), translate, total)
            if self.out is None:  # a run that cannot be loaded must fail before a header is printed
                chunks = itertools.chain(list(itertools.islice(chunks, 1)), chunks)
            task.write(chunks, file)
        if journal:
            journal.unlink(missing_ok=True)
        self.reviewer.report()
        chunker.report_faults()

    @cached_property
    def reviewer(self) -> Reviewer:
        return Reviewer(self.configs[0], self._terms)

    @cached_property
    def configs(self) -> list[Config]:
        return [RunFolder(run).config() for run in self.runs]

    @property
    def needs_photo(self) -> bool:
        return any(config.needs_photo for config in self.configs)

    def _rows(self, task: Task) -> Iterator[Row | None]:
        for row in task.rows():
            if row and row.photo and self.out:
                refuse_overwriting(self.out, [row.photo])
            yield row

    def _translate(self, task: Task, rows: list[Row]) -> list[Found]:
        store, translator = task.features, self._translator
        images = [row.photo for row in rows] if store is None else store.part([row.record.number - 1 for row in rows])
        sentences, search = [row.record.source for row in rows], {"batch_size": self.batch_size, **self._search}
        with without_graphs() if task.origin is None else nullcontext():
            if task.reviewed and self.configs[0].decode.meanings:
                from mmnmt_tf.translation.jobs.settling import with_settled_words  # it imports TensorFlow

                return with_settled_words(translator, sentences, images, **search)
            found = translator.n_best(sentences, images, **search)
        return [[Translation(*each) for each in hypotheses] for hypotheses in found]

    def _name(self, task: Task) -> str:
        """Changes with all but the rows that could change a translation, an upgrade of mmnmt included."""
        package = sorted([*Path(mmnmt_tf.__file__).parent.rglob("*.py"), *meaning_tables.FOLDER.iterdir()])
        features = [] if task.features is None else [task.features.path]
        files = [*package, *self.plugins, *self._model_files(), *features]
        return digest(list(map(file_stamp, files)), self._terms, self._search, self.gender)

    def _model_files(self) -> Iterator[Path]:
        """Not all files of a run, since users keep their results there too."""
        for run in map(RunFolder, self.runs):
            files = {*run.vocabulary_files(), *(path for path in run.path.glob("*") if path.suffix in _MODEL_ENDINGS)}
            yield from sorted(filter(Path.is_file, files))

    @property
    def _search(self) -> dict[str, Any]:
        return {"n": self.n_best or 1, "beam": self.beam, "tokenized": self.tokenized}

    @cached_property
    def _terms(self) -> Entries | None:
        return glossary_for(RunFolder(self.runs[0]), self.glossary)

    @cached_property
    def _translator(self) -> Translator:
        return translator_with_terms(self.runs, self._terms, self.gender)


def _is_stored(path: Path) -> bool:
    return path.is_file() or path.is_dir()
