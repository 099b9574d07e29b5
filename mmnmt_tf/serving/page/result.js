// Draws one result. Words come from users, so they are only ever set as text.

import { differences, wordsOf, wordsWithTokens } from "./words.js";

const $ = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

export function clearResult() {
  $("result").hidden = true;
  shadePhoto(undefined);
}

// `without` is the translation without the photo, if there is one to compare.
export function showResult(caption, prediction, hasPhoto, without) {
  const compared = without !== undefined;
  const changed = compared ? differences(wordsOf(prediction.translation), wordsOf(without)) : [[], []];
  writeMarked($("translation"), prediction.translation, changed[0]);
  writeMarked($("without"), without ?? "", changed[1]);
  $("title").textContent = compared ? "With the photo" : "Translation";
  $("comparison").hidden = $("verdict").hidden = !compared;
  $("verdict").textContent = changed.flat().length ? "Marked words differ." : "The photo changed nothing.";
  const choices = prediction.photo_choices?.split("\n").filter(Boolean) ?? [];
  $("choices").replaceChildren(...choices.map((choice) => element("li", `The photo decided ${choice}`)));
  showAttention(caption, prediction, hasPhoto && prediction.image_attention?.[0]?.flat().length > 1);
  $("result").hidden = false;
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

function showAttention(caption, prediction, hasPhoto) {
  const sources = wordsWithTokens(caption, prediction.source_tokens);
  const targets = wordsWithTokens(prediction.translation, prediction.target_tokens).filter((word) => word.tokens.length);
  const spans = sources.map((word) => element("span", word.text));
  const buttons = targets.map((word) => element("button", word.text));
  $("source").replaceChildren(...spans);
  $("target").replaceChildren(...buttons);

  // A written word looks where its pieces look on average, and a word of the caption gets the sum over its pieces.
  const mean = (word, rows) => rows[0].map((_, i) => sum(word.tokens.map((t) => rows[t][i])) / word.tokens.length);
  const maps = prediction.image_attention;
  const views = new Map([[$("before"), { map: prediction.pre_attention }]]);
  targets.forEach((word, i) => {
    const byToken = mean(word, prediction.word_attention);
    const weights = sources.map((source) => sum(source.tokens.map((t) => byToken[t])));
    views.set(buttons[i], { weights, map: maps?.[0].map((_, row) => mean(word, maps.map((each) => each[row]))) });
  });

  let chosen;
  function show(button) {
    const { weights, map } = views.get(button) ?? {};
    for (const each of views.keys()) each.setAttribute("aria-pressed", each === button);
    spans.forEach((span, i) => span.style.setProperty("--weight", weights?.[i] ?? 0));
    shadePhoto(hasPhoto ? map : undefined);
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
  $("before").hidden = !(hasPhoto && prediction.pre_attention);
  $("photo-legend").hidden = !hasPhoto;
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
