// Finds the words that a person sees behind a model's tokens, and compares two lists of words.

const LINK = /(?:https?:\/\/|www\.)[^\s<>"“”]*[\p{L}\p{N}/]|[\w.+-]+@[\w-]+(?:\.[\w-]+)+/u;
const PLAIN_WORD = /_{3,}|[\p{L}\p{N}\p{M}]+(?:(?:['’-]|(?<=\d)[.,:](?=\d))[\p{L}\p{N}\p{M}]+)*|\S\p{M}*/u;
const WORD = new RegExp(`${LINK.source}|${PLAIN_WORD.source}`, "gu");
const ESCAPES = {
  "&amp;": "&", "&lt;": "<", "&gt;": ">", "&apos;": "'", "&quot;": '"', "&#124;": "|", "&#91;": "[", "&#93;": "]",
};

export function wordsOf(text) {
  return [...text.matchAll(WORD)].map((match) => ({ text: match[0], start: match.index }));
}

// The words of `text`, each with the places of the tokens that spell it. Words that share a token are one.
export function wordsWithTokens(text, tokens) {
  const words = wordsOf(text).map((word) => ({ ...word, tokens: [] }));
  // As the model reads them: one case, and plain quotes.
  const letters = words.flatMap((word) => [...plain(word.text)].map((letter) => ({ letter, word })));
  let next = 0;
  for (const { spelling, places } of joinPieces(tokens)) {
    const wanted = [...plain(spelling)];
    const found = letters.findIndex((_, i) => i >= next && wanted.every((c, k) => letters[i + k]?.letter === c));
    // A token that the tokeniser rewrote, such as … to ..., belongs to the word that comes next.
    const [start, end] = found < 0 || found > next + 30 ? [next, next + 1] : [found, found + wanted.length];
    const [first, ...more] = new Set(letters.slice(start, end).map(({ word }) => word));
    first?.tokens.push(...places);
    for (const word of more) word.continues = true;
    next = end;
  }
  const joined = [];
  for (const word of words) {
    const last = joined.at(-1);
    if (!word.continues) joined.push(word);
    else Object.assign(last, { text: text.slice(last.start, word.start + word.text.length) }).tokens.push(...word.tokens);
  }
  return joined;
}

function joinPieces(tokens) {
  const arePieces = tokens.some((token) => token.startsWith("▁"));
  const joined = [];
  tokens.forEach((token, place) => {
    if (token === "" || token === "</s>") return;
    // A lossless model writes no space beside punctuation.
    const atEdge = /^[▁.,:!?"„“()]/.test(token) || /["„“(]$/.test(joined.at(-1)?.spelling);
    const afterBareSpace = joined.at(-1)?.spelling === ""; // which spells nothing, and so belongs to what follows
    if (!arePieces || (atEdge && !afterBareSpace) || !joined.length) joined.push({ spelling: "", places: [] });
    joined.at(-1).spelling += token.replace(/[▁\s]/g, "");
    joined.at(-1).places.push(place);
  });
  for (const token of joined) token.spelling = token.spelling.replace(/&#?\w+;/g, (code) => ESCAPES[code] ?? code);
  return joined;
}

function plain(text) {
  return text.normalize("NFC").toLowerCase().replace(/[‘’‚´`]/g, "'").replace(/[“”„«»]/g, '"').replace(/[–—]/g, "-");
}

// For each of two lists of words, those that are outside their longest common subsequence.
export function differences(first, second) {
  const common = Array.from({ length: first.length + 1 }, () => new Array(second.length + 1).fill(0));
  for (let i = first.length - 1; i >= 0; i--) {
    for (let j = second.length - 1; j >= 0; j--) {
      const same = first[i].text === second[j].text;
      common[i][j] = same ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const found = [[], []];
  for (let i = 0, j = 0; i < first.length || j < second.length; ) {
    if (first[i]?.text === second[j]?.text) [i, j] = [i + 1, j + 1];
    else if (j === second.length || (i < first.length && common[i + 1][j] >= common[i][j + 1])) found[0].push(first[i++]);
    else found[1].push(second[j++]);
  }
  return found;
}
