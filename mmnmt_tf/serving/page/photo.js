// Holds the photo. The last choice stands, however long an earlier one takes to load.

import { Refusal, ask } from "./server.js";

const $ = (id) => document.getElementById(id);
let shown; // in base64
let waiting; // a choice that the server has not yet accepted: { file, mostBytes, upload, loading }

// No file removes the photo.
export function choosePhoto(file, mostBytes) {
  waiting?.upload.abort();
  waiting = file && { file, mostBytes, upload: new AbortController() };
  if (!file) show(undefined);
  tell("");
}

// The photo in base64, or undefined if there is none. One that could not be sent before is sent now.
export async function photo() {
  if (waiting) await (waiting.loading ??= load(waiting));
  return shown;
}

// The server draws the photo, so that it looks as the model sees it, even in a format that browsers do not know.
async function load(choice) {
  const { file, mostBytes, upload: { signal } } = choice;
  const name = `“${file.name}”`;
  tell(`Loading ${name}…`);
  try {
    const encoded = await base64(file, mostBytes);
    const preview = await (await ask("page/preview", { method: "POST", body: file, signal })).blob();
    signal.throwIfAborted();
    show(encoded, preview);
    waiting = undefined;
    tell("");
  } catch (error) {
    if (signal.aborted) return;
    choice.loading = undefined;
    if (error instanceof Refusal) waiting = undefined;
    tell(waiting ? `${name} is kept, and is sent when you press Translate.` : "");
    // What the decoder has said, in brackets, helps only a programmer.
    throw new Error(error.message.replace(/^The photo/, () => name).replace(/ is broken \(.*\)\./s, " is damaged or cut short."));
  }
}

async function base64(file, mostBytes) {
  if (file.size > mostBytes) throw new Refusal(`The photo is over ${Math.floor(mostBytes / 1e6)} MB. Choose a smaller one.`);
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",").at(-1));
    reader.onerror = () => reject(new Refusal("The photo could not be read. Choose it again."));
    reader.readAsDataURL(file);
  });
}

function show(encoded, preview) {
  shown = encoded;
  URL.revokeObjectURL($("photo").src);
  if (shown) $("photo").src = URL.createObjectURL(preview);
  $("frame").hidden = !shown;
  $("invitation").hidden = Boolean(shown);
}

function tell(state) {
  $("loading").textContent = state;
  $("picture").setAttribute("aria-busy", Boolean(waiting));
  $("remove").hidden = !(shown || waiting);
}
