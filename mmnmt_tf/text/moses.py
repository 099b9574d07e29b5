"""Moses's text pipeline, in the order that made Multi30K's official files: lower-case, normalise, tokenise."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

Rule = tuple[str, str]

# Moses has no German rules for joining. These patterns mean the same to Python and to RE2, so the export shares them.
# Before Moses joins, while a lone apostrophe cannot yet be mistaken for an opening quote: geht's, McDonald's.
BEFORE_JOINING: dict[str, list[Rule]] = {"de": [(r"([^ ;:(,]) &apos; ([st])([ .-]|$)", r"\1&apos;\2\3")]}
# Afterwards, once it is known which quotes open and which close.
AFTER_JOINING: dict[str, list[Rule]] = {
    "de": [
        (r"""(["')]) -([^ -])""", r"\1-\2"),  # "Stopp"-Schild
        # Hans' Hund, unless another apostrophe closes a quotation.
        (r"^((?:[^']|'[st])*[sßxz]) '([^' .,:;!?)](?:[^']|'[st])*)$", r"\1' \2"),
        (r"([0-9]): ([0-9])", r"\1:\2"),  # 11:27
        (r" / ", "/"),  # und/oder
    ]
}

# They show nothing and mean nothing: the soft hyphen, zero-width spaces, and marks of the writing direction.
INVISIBLE = "\u00ad\u200b\u2060\ufeff\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069"
NEWEST_RULES = 2


class Moses:
    """Raw text to XML-escaped tokens and back. A language that Moses does not know gets its general rules.

    `rules` is the config's `text.rules`. `known` is a trained model's vocabulary: under rules 1, an invisible
    character stays only if the model has learnt it.
    """

    def __init__(
        self, language: str, lowercase: bool = True, rules: int = NEWEST_RULES, known: Sequence[str] | None = None
    ) -> None:
        # Over half a second, which commands that handle no text should not pay.
        import sacremoses

        self.language = language
        self.lowercase = lowercase
        self.normalizer = sacremoses.MosesPunctNormalizer(language, perl_parity=True)
        self.tokenizer = sacremoses.MosesTokenizer(language)
        kept = "" if rules > 1 else INVISIBLE if known is None else "".join(known)
        self.replacements = {character: "" for character in INVISIBLE if character not in kept}
        self.word_characters = self.tokenizer.IsAlnum
        if rules > 1:
            if lowercase:
                self.replacements["İ"] = "i"  # Unicode's own rule leaves the dot behind as a second character
            self.word_characters += _combining_marks()
            pattern, spaced = self.tokenizer.PAD_NOT_ISALNUM
            wider = pattern.pattern.replace(self.tokenizer.IsAlnum, self.word_characters)
            self.tokenizer.PAD_NOT_ISALNUM = re.compile(wider), spaced
        self._table = str.maketrans(self.replacements)
        # sacremoses's Czech rules glue any number to the word before it, and raise an error on "e' - mail".
        self.detokenizer = sacremoses.MosesDetokenizer("" if language == "cs" else language)
        # The same tests as sacremoses's own, which build a set of thousands of letters for every full stop.
        letters = frozenset(self.tokenizer.IsAlpha)
        self.tokenizer.isanyalpha = lambda text: not letters.isdisjoint(text)
        self.tokenizer.islower = frozenset(self.tokenizer.IsLower).issuperset

    def tokenize(self, line: str) -> list[str]:
        text = " ".join(unicodedata.normalize("NFC", line).translate(self._table).split())
        if self.lowercase:
            text = text.lower()
        # The Perl script sees the line's end, and its rule for a full stop inside quotes depends on that.
        return self.tokenizer.tokenize(self.normalizer.normalize(text + "\n"))

    def detokenize(self, tokens: Sequence[str]) -> str:
        words = " ".join(tokens).split()
        text = self.detokenizer.detokenize(self._rewrite(" ".join(words), BEFORE_JOINING).split())
        return self._rewrite(text, AFTER_JOINING)

    def _rewrite(self, text: str, rules: dict[str, list[Rule]]) -> str:
        for pattern, replacement in rules.get(self.language, []):
            text = re.sub(pattern, replacement, text)
        return text


@cache
def _combining_marks() -> str:
    """Accents, vowel signs and tone marks, which belong to their word. Variation selectors belong to an emoji."""
    characters = map(chr, range(0x20000))
    return "".join(c for c in characters if unicodedata.category(c) in ("Mn", "Mc") and not "\ufe00" <= c <= "\ufe0f")
