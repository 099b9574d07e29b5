// Takes a caption and a photo, and asks the server for the translation.

import { clearAttention, showAttention } from "./attention.js";

const $ = (id) => document.getElementById(id);
let model;
let photo;
let request = new AbortController();

async function ask(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server did not answer. Is it still running?");
  });
  const reply = await response.json().catch(() => ({ error: `The server answered with status ${response.status}.` }));
  // A request from this page has one row, so the row's number says nothing.
  if (reply.error) throw new Error(reply.error.replace(/^image\[0\]: /, "").replace(/^text\[0\]/, "The caption"));
  return reply;
}

function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error("The photo could not be read. Choose it again."));
    reader.readAsDataURL(file);
  });
}

async function predict(text, signal) {
  const instance = { text };
  if (photo) {
    const room = 0.75 * (model.limits.body_bytes - model.limits.text_bytes);
    if (photo.size > room) throw new Error(`The photo is over ${Math.floor(room / 1e6)} MB. Choose a smaller one.`);
    instance.image = { b64: await base64(photo) };
  } else if (model.image === "required") {
    throw new Error("This model needs a photo too.");
  }
  const body = JSON.stringify({ signature_name: "with_attention", instances: [instance] });
  const reply = await ask(`v1/models/${encodeURIComponent(model.name)}:predict`, { method: "POST", body, signal });
  return reply.predictions[0];
}

async function translate() {
  // A slow answer to an earlier caption must not replace a later one.
  request.abort();
  const { signal } = (request = new AbortController());
  const text = $("caption").value.trim();
  $("error").textContent = $("translation").textContent = "";
  $("status").textContent = text && "Translating…";
  clearAttention();
  if (!text) return;
  try {
    const prediction = await predict(text, signal);
    if (signal.aborted) return;
    $("translation").textContent = prediction.translation;
    showAttention(prediction, Boolean(photo));
  } catch (error) {
    if (signal.aborted) return;
    $("error").textContent = error.message;
  }
  $("status").textContent = "";
}

function usePhoto(file) {
  photo = file;
  URL.revokeObjectURL($("photo").src);
  if (file) $("photo").src = URL.createObjectURL(file);
  const chosen = new DataTransfer();
  if (file) chosen.items.add(file);
  $("file").files = chosen.files;
  $("frame").hidden = $("remove").hidden = !file;
  $("invitation").hidden = Boolean(file);
  translate();
}

function acceptPhotos() {
  $("picture").hidden = false;
  if (model.image === "optional") $("photo-label").textContent = "Photo (optional)";
  $("file").onchange = () => usePhoto($("file").files[0]);
  $("remove").onclick = () => {
    usePhoto(undefined);
    $("file").focus();
  };
  document.ondragover = (event) => {
    event.preventDefault();
    document.body.classList.add("dragging");
  };
  document.ondragleave = () => document.body.classList.remove("dragging");
  document.ondrop = document.onpaste = (event) => {
    document.body.classList.remove("dragging");
    const [file] = (event.dataTransfer ?? event.clipboardData).files;
    if (!file) return;
    event.preventDefault();
    usePhoto(file);
  };
}

function languageName(code) {
  // A run may call its languages anything.
  return /^[a-z]{2,3}$/.test(code) ? new Intl.DisplayNames("en", { type: "language" }).of(code) : code;
}

$("form").onsubmit = (event) => {
  event.preventDefault();
  translate();
};
try {
  model = await ask("info");
  $("languages").textContent = `${languageName(model.source_language)} to ${languageName(model.target_language)}`;
  $("caption").lang = $("source").lang = model.source_language;
  $("translation").lang = $("target").lang = model.target_language;
  if (model.source_language !== "en") $("caption").placeholder = "";
  if (model.image !== "none") acceptPhotos();
  $("translate").disabled = false;
} catch (error) {
  $("error").textContent = error.message;
}
