// Takes a caption and a photo, and asks the server for the translation.

import { clearResult, showResult } from "./result.js";

const $ = (id) => document.getElementById(id);
const PATIENCE_MS = 30_000;
let model;
let photo; // in base64
let request = new AbortController();

async function ask(url, options = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(PATIENCE_MS), options.signal].filter(Boolean));
  const response = await fetch(url, { ...options, signal }).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and press Translate to try again.");
  });
  if (response.ok) return response;
  const reply = await response.json().catch(() => ({}));
  // A request from this page has one row, so the row's number says nothing.
  const cause = reply.error?.replace(/^image\[0\]: /, "").replace(/^text\[0\]/, "The caption");
  throw new Error(cause ?? `The server answered with status ${response.status}. Press Translate to try again.`);
}

async function predict(instance, signature_name, signal) {
  const body = JSON.stringify({ signature_name, instances: [instance] });
  const response = await ask(`v1/models/${encodeURIComponent(model.name)}:predict`, { method: "POST", body, signal });
  return (await response.json()).predictions[0];
}

// Forgets the last result. A slow answer to an earlier caption must not replace a later one.
function startAfresh() {
  request.abort();
  request = new AbortController();
  $("error").textContent = $("status").textContent = "";
  clearResult();
  return request.signal;
}

async function translate() {
  const signal = startAfresh();
  const text = $("caption").value.trim();
  $("status").textContent = "Translating…";
  try {
    if (!model) await loadModel();
    if (!text) throw new Error("Type a caption first.");
    if (!photo && model.image === "required") throw new Error("This model needs a photo too.");
    const [prediction, without] = await Promise.all([
      predict(photo ? { text, image: { b64: photo } } : { text }, "with_attention", signal),
      photo && model.image === "optional" ? predict({ text }, "serving_default", signal) : undefined,
    ]);
    if (!signal.aborted) showResult(text, prediction, Boolean(photo), without?.translation);
  } catch (error) {
    if (!signal.aborted) $("error").textContent = error.message;
  }
  if (!signal.aborted) $("status").textContent = "";
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1]);
    reader.onerror = () => reject(new Error("The photo could not be read. Choose it again."));
    reader.readAsDataURL(file);
  });
}

// The server draws the photo, so that it looks as the model sees it, even in a format that browsers do not know.
async function choosePhoto(file) {
  try {
    const room = 0.75 * (model.limits.body_bytes - model.limits.text_bytes);
    if (file.size > room) throw new Error(`The photo is over ${Math.floor(room / 1e6)} MB. Choose a smaller one.`);
    const preview = await (await ask("page/preview", { method: "POST", body: file })).blob();
    usePhoto(await base64(file), preview);
  } catch (error) {
    $("error").textContent = error.message;
  }
}

function usePhoto(encoded, preview) {
  photo = encoded;
  URL.revokeObjectURL($("photo").src);
  if (photo) $("photo").src = URL.createObjectURL(preview);
  $("frame").hidden = $("remove").hidden = !photo;
  $("invitation").hidden = Boolean(photo);
  if ($("caption").value.trim()) translate();
  else startAfresh();
}

function acceptPhotos() {
  $("picture").hidden = $("choose").hidden = false;
  if (model.image === "optional") $("invitation").textContent += ", if you have one";
  $("choose").onclick = () => $("file").click();
  $("file").onchange = () => {
    choosePhoto($("file").files[0]);
    $("file").value = ""; // or Back would bring a name without its photo
  };
  $("remove").onclick = () => {
    usePhoto(undefined);
    $("choose").focus();
  };
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = document.onpaste = (event) => {
    document.body.classList.remove("dragging");
    const [file] = (event.dataTransfer ?? event.clipboardData).files;
    // A spreadsheet or a word processor copies its text together with a picture of it.
    if (!file || event.clipboardData?.getData("text/plain").trim()) return;
    event.preventDefault();
    choosePhoto(file);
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
  if (model.image !== "none") acceptPhotos();
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  translate();
};
$("caption").oninput = startAfresh;
$("caption").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  translate();
};
loadModel().catch((error) => ($("error").textContent = error.message));
