// Draws one prediction's attention. Tokens come from users, so they are only ever set as text.

const $ = (id) => document.getElementById(id);
const END = "</s>";
const ESCAPES = {
  "&amp;": "&", "&lt;": "<", "&gt;": ">", "&apos;": "'", "&quot;": '"', "&#124;": "|", "&#91;": "[", "&#93;": "]",
};

export function clearAttention() {
  $("attention").hidden = true;
  shadePhoto(undefined);
}

export function showAttention(prediction, hasPhoto) {
  const sources = fill($("source"), prediction.source_tokens, "span");
  const targets = fill($("target"), prediction.target_tokens, "button");

  function select(chosen, weights, map) {
    for (const button of [...targets, $("before")]) button.setAttribute("aria-pressed", button === chosen);
    sources.forEach((word, i) => word.style.setProperty("--weight", weights?.[i] ?? 0));
    shadePhoto(hasPhoto ? map : undefined);
    $("summary").textContent = weights ? summary(chosen, sources, weights) : "";
  }

  function reveal(button, weights, map) {
    button.onpointerenter = button.onfocus = button.onclick = () => select(button, weights, map);
  }

  targets.forEach((button, i) => reveal(button, prediction.word_attention[i], prediction.image_attention?.[i]));
  reveal($("before"), undefined, prediction.pre_attention);
  $("before").hidden = !(hasPhoto && prediction.pre_attention);
  $("attention").onpointerleave = $("attention").onkeydown = (event) => {
    // A finger leaves as soon as it lifts.
    if (event.key === "Escape" || event.pointerType === "mouse") select();
  };
  select();
  $("attention").hidden = !prediction.translation;
}

function fill(parent, padded, tag) {
  const tokens = padded.filter((token) => token !== "");
  const arePieces = tokens.some((token) => token.startsWith("▁"));
  const elements = tokens.map((token) => {
    const element = document.createElement(tag);
    const text = token.replace(/^▁(?=.)/u, "").replace(/&#?\w+;/g, (escape) => ESCAPES[escape] ?? escape);
    element.textContent = token === END ? "(end)" : text;
    element.classList.toggle("end", token === END);
    element.classList.toggle("continues", arePieces && token !== END && !token.startsWith("▁"));
    return element;
  });
  parent.replaceChildren(...elements);
  return elements;
}

// The same as the colours say, for those who cannot see them.
function summary(target, sources, weights) {
  const ranked = sources.map((word, i) => [word.textContent, Math.round(100 * weights[i])]).sort((a, b) => b[1] - a[1]);
  const shares = ranked.slice(0, 3).filter(([, share]) => share > 0).map(([word, share]) => `“${word}” ${share}%`);
  return `“${target.textContent}” looked at ${shares.join(", ")}`;
}

// One pixel for each cell, stretched over the whole photo as the model's grid is. Ignored cells go dark;
// the others glow, so that they show on a dark photo too.
function shadePhoto(map) {
  const canvas = $("shade");
  const pixels = new ImageData(canvas.width, canvas.height);
  const weights = map?.flat() ?? [];
  const most = Math.max(...weights) || 1;
  weights.forEach((weight, i) => {
    const share = weight / most;
    pixels.data.set([255 * share, 170 * share, 0, 160 - 50 * share], 4 * i);
  });
  canvas.getContext("2d").putImageData(pixels, 0, 0);
}
