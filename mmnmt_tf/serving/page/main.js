// Takes a caption and a photo, and asks the server for the translation.

import { choosePhoto, photo } from "./photo.js";
import { clearResult, showResult } from "./result.js";
import { ask, post } from "./server.js";

const $ = (id) => document.getElementById(id);
const VISIBLE = /[^\s\p{Cc}\p{Default_Ignorable_Code_Point}]/u;
const EXAMPLE = "Two dogs play with a red ball on the beach.";
let model;
let request = new AbortController();

// Forgets the last result. A slow answer to an earlier caption must not replace a later one.
function startAfresh() {
  request.abort();
  request = new AbortController();
  $("error").textContent = $("status").textContent = "";
  clearResult();
  return request.signal;
}

function showError(message) {
  $("error").textContent = message;
  $("error").scrollIntoView({ block: "nearest" });
}

function check(text) {
  if (!text) throw new Error("Type a caption first.");
  if (!VISIBLE.test(text)) throw new Error("The caption has only invisible characters. Type some words.");
  const sizes = [[text.split(/\s+/).length, model.limits.tokens, "words"], [[...text].length, model.limits.characters, "characters"]];
  for (const [size, most, unit] of sizes) {
    if (size > most) throw new Error(`The caption has ${size} ${unit}, and the limit is ${most}. Translate it in parts.`);
  }
}

async function translateLine(source, image, signal) {
  if (!VISIBLE.test(source)) return { source, translation: "", without: "", notes: [] };
  const url = `v1/models/${encodeURIComponent(model.name)}:predict`;
  const predict = async (signature_name, instance) =>
    (await post(url, { signature_name, instances: [instance] }, signal)).predictions[0];
  const [found, blind] = await Promise.all([
    predict("with_attention", image ? { text: source, image: { b64: image } } : { text: source }),
    image && model.image === "optional" ? predict("serving_default", { text: source }) : undefined,
  ]);
  const notes = await post("page/review", { source, translation: found.translation, score: found.score }, signal);
  return { ...found, source, without: blind?.translation, notes };
}

function gapNotes(text, image) {
  if (!text.includes("___") || (model.fills_gaps && image)) return [];
  if (!model.fills_gaps) return ["this model cannot fill a gap. Type the word in place of ___."];
  return ["there is no photo, so the word for ___ is a guess. Add a photo, or type the word."];
}

async function translate() {
  const signal = startAfresh();
  const text = $("caption").value.trim();
  $("status").textContent = "Translating…";
  try {
    if (!model) await loadModel();
    const image = await photo();
    check(text);
    if (!image && model.image === "required") throw new Error("This model needs a photo too. Choose or drop one.");
    const lines = [];
    for (const line of model.keeps_line_breaks ? [text] : text.split("\n")) {
      lines.push(await translateLine(line, image, signal));
    }
    lines[0].notes.unshift(...gapNotes(text, image));
    if (!signal.aborted) showResult(lines, Boolean(image), Boolean(image) && model.image === "optional");
  } catch (error) {
    if (!signal.aborted) showError(error.message);
  }
  if (!signal.aborted) $("status").textContent = "";
}

function usePhoto(file) {
  choosePhoto(file, 0.75 * (model.limits.body_bytes - model.limits.text_bytes));
  if ($("caption").value.trim()) translate();
  else startAfresh();
  // Also if typing has cancelled that translation by then.
  photo().catch((error) => showError(error.message));
}

function takeFiles(event) {
  document.body.classList.remove("dragging");
  const { files, items } = event.dataTransfer ?? event.clipboardData;
  // A spreadsheet or a word processor copies its text together with a picture of it.
  if (!files.length || event.clipboardData?.getData("text/plain").trim()) return;
  event.preventDefault();
  const name = `“${files[0].name}”`;
  if (model.image === "none") showError(`This model reads no photos, so ${name} is not used. Type a caption.`);
  else if (files.length > 1) showError(`That is ${files.length} files. Drop one photo at a time.`);
  else if ([...items].some((item) => item.webkitGetAsEntry()?.isDirectory)) {
    showError(`${name} is a folder. Open it, and drop one of its photos.`);
  } else usePhoto(files[0]);
}

function offerPhotos() {
  $("picture").hidden = $("choose").hidden = false;
  if (model.image === "optional") $("invitation").textContent += ", if you have one";
  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    usePhoto($("file").files[0]);
    $("file").value = ""; // or Back would bring a name without its photo
  };
  $("remove").onclick = () => {
    usePhoto(undefined);
    $("choose").focus();
  };
}

function languageName(code) {
  // A run may call its languages anything.
  return /^[a-z]{2,3}$/.test(code) ? new Intl.DisplayNames("en", { type: "language" }).of(code) : code;
}

async function loadModel() {
  model = await (await ask("info")).json();
  $("languages").textContent = `${languageName(model.source_language)} to ${languageName(model.target_language)}`;
  $("caption").lang = $("source").lang = model.source_language;
  $("translation").lang = $("without").lang = $("target").lang = model.target_language;
  if (model.source_language !== "en") $("caption").placeholder = "";
  $("gap").hidden = !model.fills_gaps;
  offerExample();
  if (model.image !== "none") offerPhotos();
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = document.onpaste = takeFiles;
}

// Only while it would replace nothing.
function offerExample() {
  $("example").hidden = model?.source_language !== "en" || Boolean($("caption").value);
}

$("example").onclick = () => {
  $("caption").value = EXAMPLE;
  $("translate").focus();
  offerExample();
  translate();
};
$("form").onsubmit = (event) => {
  event.preventDefault();
  translate();
};
$("caption").oninput = () => {
  offerExample();
  startAfresh();
};
$("caption").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  translate();
};
loadModel().catch((error) => showError(error.message));
