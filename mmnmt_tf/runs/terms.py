"""Under which terms a run's weights may be used: those of everything that they were made from."""

from collections.abc import Iterable

from mmnmt_tf.config import Config
from mmnmt_tf.runs.folder import RunFolder

Terms = dict[str, str]  # by the model or the data that they come with

MULTI30K = {"Multi30K": "non-commercial research and education"}
_OWN_DATA = {"own data": "its owner's terms"}
_OF_BASES = dict.fromkeys(("google-t5/t5-small", "google-t5/t5-base"), "Apache-2.0")


def terms_of(run: RunFolder) -> Terms:
    manifest, config = run.manifest(), run.config()
    if "card" in manifest:  # a preset, whose other data restricts nothing
        return _of_base(config) | {"Multi30K": manifest["card"]["terms"]}
    if "terms" in manifest:
        return manifest["terms"]
    # An older run. Its parent may have been replaced since.
    return terms_for(config, None) | (
        {"the run that it started from": "not recorded"} if config.train.init_from else {}
    )


def terms_for(config: Config, parent: RunFolder | None) -> Terms:
    """Those of a new run."""
    inherited = terms_of(parent) if parent else _of_base(config)
    parts = config.data.train
    return inherited | ({} if parts[0].has_text else MULTI30K) | (_OWN_DATA if parts[-1].has_text else {})


def joint_terms(runs: Iterable[RunFolder]) -> Terms:
    """Of an ensemble or an average."""
    return {source: terms for run in runs for source, terms in terms_of(run).items()}


def describe_terms(terms: Terms) -> str:
    return "; ".join(f"{each} ({source})" for source, each in terms.items())


def _of_base(config: Config) -> Terms:
    base = config.model.base
    if base in _OF_BASES:
        return {base: _OF_BASES[base]}
    return {f"the checkpoint {base.rpartition('/')[2]}": "its own licence"} if base else {}
