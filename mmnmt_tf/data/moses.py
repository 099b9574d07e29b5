"""Moses's text pipeline, in the order that made Multi30K's official files: lower-case, normalise, tokenise."""

import re
import unicodedata
from collections.abc import Sequence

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


class Moses:
    """Raw text to XML-escaped tokens and back. A language that Moses does not know gets its general rules."""

    def __init__(self, language: str, lowercase: bool = True) -> None:
        # Over half a second, which commands that handle no text should not pay.
        import sacremoses

        self.language = language
        self.lowercase = lowercase
        self.normalizer = sacremoses.MosesPunctNormalizer(language, perl_parity=True)
        self.tokenizer = sacremoses.MosesTokenizer(language)
        # sacremoses's Czech rules glue any number to the word before it, and raise an error on "e' - mail".
        self.detokenizer = sacremoses.MosesDetokenizer("" if language == "cs" else language)
        # The same tests as sacremoses's own, which build a set of thousands of letters for every full stop.
        letters = frozenset(self.tokenizer.IsAlpha)
        self.tokenizer.isanyalpha = lambda text: not letters.isdisjoint(text)
        self.tokenizer.islower = frozenset(self.tokenizer.IsLower).issuperset

    def tokenize(self, line: str) -> list[str]:
        text = " ".join(unicodedata.normalize("NFC", line).split())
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
