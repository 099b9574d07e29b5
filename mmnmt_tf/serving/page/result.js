// Draws one result. Words come from users, so they are only ever set as text.

import { differences, wordsOf, wordsWithTokens } from "./words.js";

const $ = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export function clearResult() {
  $("result").hidden = true;
  shadePhoto(undefined);
}

// Each of `lines` is the server's prediction, with its `source`, its `notes`, and its translation `without` the photo.
export function showResult(lines, hasPhoto, compared) {
  const [translation, without] = ["translation", "without"].map((key) => lines.map((line) => line[key]).join("\n"));
  const changed = compared ? differences(wordsOf(translation), wordsOf(without)) : [[], []];
  writeMarked($("translation"), translation, changed[0]);
  writeMarked($("without"), without, changed[1]);
  $("title").textContent = compared ? "With the photo" : "Translation";
  $("comparison").hidden = $("verdict").hidden = !compared;
  $("verdict").textContent = changed.flat().length ? "Marked words differ." : "The photo changed nothing.";
  const remarks = lines.map(remarksOn);
  for (const list of ["choices", "notes"]) {
    $(list).replaceChildren(...[...new Set(remarks.flatMap((each) => each[list]))].map((text) => element("li", text)));
  }
  $("copied").textContent = "";
  $("copy").onclick = () => copy(translation);
  showAttention(lines.filter((line) => line.word_attention), hasPhoto);
  $("result").hidden = false;
  $("translations").scrollIntoView({ block: "nearest" });
}

// A word that the photo has settled needs no review. Its meanings are shown in place of the note.
function remarksOn({ notes, photo_choices = "", photo_settled = "" }) {
  const byNote = (text) => new Map(text.split("\n").filter(Boolean).map((each) => [`ambiguous: ${each.split(":")[0]}`, each]));
  const [decided, settled] = [byNote(photo_choices), byNote(photo_settled)];
  const confirmed = notes.filter((note) => settled.has(note) && !decided.has(note));
  return {
    choices: [
      ...[...decided.values()].map((each) => `The photo decided ${each}`),
      ...confirmed.map((note) => `The photo confirmed ${settled.get(note)}`),
    ],
    notes: notes.filter((note) => !settled.has(note)).map((note) => `To review: ${note}`),
  };
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    $("copied").textContent = "Copied.";
  } catch {
    // Browsers give no clipboard to a page that another machine serves without TLS.
    getSelection().selectAllChildren($("translation"));
    $("copied").textContent = "The translation is selected. Press Ctrl+C to copy it.";
  }
}

function writeMarked(parent, text, marked) {
  let done = 0;
  parent.replaceChildren();
  for (const word of marked) {
    parent.append(text.slice(done, word.start), element("mark", word.text));
    done = word.start + word.text.length;
  }
  parent.append(text.slice(done));
}

function element(tag, textContent) {
  return Object.assign(document.createElement(tag), { textContent });
}

// A line's words, and where each written one looked.
function attentionOf(line) {
  const sources = wordsWithTokens(line.source, line.source_tokens);
  const written = wordsWithTokens(line.translation, line.target_tokens).filter((word) => word.tokens.length);
  // A written word looks where its pieces look on average, and a word of the caption gets the sum over its pieces.
  const mean = (word, rows) => rows[0].map((_, i) => sum(word.tokens.map((t) => rows[t][i])) / word.tokens.length);
  const maps = line.image_attention;
  const targets = written.map((word) => {
    const byToken = mean(word, line.word_attention);
    const shares = new Map(sources.map((source) => [source, sum(source.tokens.map((t) => byToken[t]))]));
    return { ...word, shares, map: maps?.[0].map((_, row) => mean(word, maps.map((each) => each[row]))) };
  });
  return { sources, targets };
}

function showAttention(lines, hasPhoto) {
  const hasGrid = hasPhoto && lines.some((line) => line.image_attention?.[0]?.flat().length > 1);
  const found = lines.map(attentionOf);
  const [sources, targets] = ["sources", "targets"].map((side) => found.flatMap((line) => line[side]));
  const spans = sources.map((word) => element("span", word.text));
  const buttons = targets.map((word) => element("button", word.text));
  $("source").replaceChildren(...spans);
  $("target").replaceChildren(...buttons);

  const before = lines[0].pre_attention?.map((cells, row) =>
    cells.map((_, column) => sum(lines.map((line) => line.pre_attention[row][column]))));
  const views = new Map([[$("before"), { map: before }]]);
  targets.forEach(({ shares, map }, i) => views.set(buttons[i], { weights: sources.map((word) => shares.get(word) ?? 0), map }));

  let chosen;
  function show(button) {
    const { weights, map } = views.get(button) ?? {};
    for (const each of views.keys()) each.setAttribute("aria-pressed", each === button);
    spans.forEach((span, i) => span.style.setProperty("--weight", weights?.[i] ?? 0));
    shadePhoto(hasGrid ? map : undefined);
    $("summary").textContent = weights ? summary(button, sources, weights) : "";
  }
  for (const button of views.keys()) {
    button.onfocus = button.onclick = () => show((chosen = button));
    button.onpointerenter = () => show(button);
    button.onpointerleave = () => show(chosen);
  }
  $("attention").onkeydown = (event) => {
    if (event.key === "Escape") show((chosen = undefined));
  };
  $("before").hidden = !(hasGrid && before);
  $("photo-legend").hidden = !hasGrid;
  show(undefined);
}

// The same as the colours say, for those who cannot see them.
function summary(target, sources, weights) {
  const ranked = sources.map((word, i) => [word.text, Math.round(100 * weights[i])]).sort((a, b) => b[1] - a[1]);
  const shares = ranked.slice(0, 3).filter(([, share]) => share > 0).map(([word, share]) => `“${word}” ${share}%`);
  return `“${target.textContent}” looked at ${shares.join(", ") || "the end of the caption"}`;
}

// One pixel for each cell, stretched over the whole photo as the model's grid is. Ignored cells go dark and
// the others glow, and the ring is black and white, so that some of it shows on any photo.
function shadePhoto(map = [[]]) {
  const weights = map.flat();
  const [width, height, most] = [map[0].length || 1, map.length, Math.max(...weights)];
  const pixels = new ImageData(width, height);
  weights.forEach((weight, i) => {
    const share = weight / most;
    pixels.data.set([255 * share, 170 * share, 0, 160 - 50 * share], 4 * i);
  });
  Object.assign($("shade"), { width, height }).getContext("2d").putImageData(pixels, 0, 0);
  const peak = weights.indexOf(most);
  $("ring").hidden = peak < 0;
  $("ring").style.left = `${(100 * ((peak % width) + 0.5)) / width}%`;
  $("ring").style.top = `${(100 * (Math.floor(peak / width) + 0.5)) / height}%`;
}
