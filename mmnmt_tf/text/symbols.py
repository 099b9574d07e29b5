"""The symbols that a model reads in place of words. Stored vocabularies hold them, so they never change."""

GAP = "___"  # a missing word, which the model fills from the photo
PLACEHOLDERS = tuple("①②③④⑤⑥⑦⑧⑨⑩⑪⑫")  # each stands for one literal of a sentence

# Only a pretrained model knows the rest.
OPENING_TAGS, CLOSING_TAGS = tuple("❶❷❸❹"), tuple("➊➋➌➍")  # for markup, such as <b> and </b>
HINT_START, HINT_END = "⟦", "⟧"  # around a target word that stands in the source, for the model to inflect
COPIED = (*PLACEHOLDERS, *OPENING_TAGS, *CLOSING_TAGS)


def hint(translation: str, ending: str = "") -> str:
    """What stands in place of a source word and the space before it. Its `ending`, such as a plural's s, stays."""
    return f"{HINT_START} {translation}{HINT_END}{ending}"
