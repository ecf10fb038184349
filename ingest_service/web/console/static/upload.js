// What adding units and changing a unit's files share: gathering files, and sending them once confirmed.
import { element, post, say } from "./forms.js";

export const form = document.getElementById("upload");
export const given = JSON.parse(form.dataset.given);
export const confirmation = document.getElementById("confirm");
export const status = document.getElementById("status");
export const ROLES = { deck: "Deck or document", recording: "Recording", transcript: "Transcript" };
export let transfer = null;

const stop = document.getElementById("stop");
const SUFFIXES = Object.values(given.suffixes).flat();
const UNSEEN = /(^|\/)(\.|~\$|__MACOSX)/; // hidden files, and Office's locks

/** Describes a chosen file by its name. The service goes by its content, and refuses two of a kind. */
function chosen(file, path) {
  const suffix = file.name.match(/(?<=.)\.[^.]+$/)?.[0].toLowerCase() ?? "";
  const known = Object.keys(ROLES).find((role) => given.suffixes[role].includes(suffix));
  const guess = /^(audio|video)\//.test(file.type) ? "recording" : suffix === ".json" ? "transcript" : "deck";
  const stem = path.slice(0, path.length - suffix.length).normalize();
  return { file, path, stem, role: known ?? guess, rank: SUFFIXES.indexOf(suffix), isInFolder: path.includes("/") };
}

async function* filesUnder(entry) {
  if (entry.isFile) return yield chosen(await new Promise(entry.file.bind(entry)), entry.fullPath.slice(1));
  if (UNSEEN.test(entry.name)) return;
  const reader = entry.createReader();
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    for (const child of some) yield* filesUnder(child);
  }
}

async function dropped(items) {
  // The items are emptied once the event is over, so take all of them before waiting for any.
  const taken = [...items].map((item) => [item.webkitGetAsEntry(), item.getAsFile()]);
  const files = [];
  for (const [entry, file] of taken) {
    if (entry?.isDirectory) for await (const found of filesUnder(entry)) files.push(found);
    else if (file) files.push(chosen(file, file.name));
  }
  return files;
}

export function fileRow(role, description, ...controls) {
  const kind = element("span", { className: "faint" }, ROLES[role]);
  const actions = element("span", { className: "actions" }, ...controls);
  return element("li", {}, kind, element("span", {}, ...description), actions);
}

export function quietButton(text, about, onclick) {
  const properties = { type: "button", className: "quiet", ariaLabel: `${text} ${about}`, disabled: !!transfer };
  return element("button", { ...properties, onclick }, text);
}

/** Sends the files that have not arrived yet, and returns the part of a plan that names them all. */
export async function sent(files) {
  let ticket; // the first file's: it puts this upload before every one that begins later, anywhere
  for (const it of files.filter((it) => !it.sha256)) {
    const report = ({ loaded, total }) => {
      status.textContent = `Sending ${it.file.name}: ${Math.round((100 * loaded) / (total || 1))}%`;
    };
    const answer = await post("/console/files", it.file, transfer.signal, report);
    it.sha256 = answer.sha256;
    ticket ??= answer.ticket;
  }
  transfer.signal.throwIfAborted();
  status.textContent = "Checking the files…";
  return {
    files: files.map((it) => ({ name: it.file.name.toWellFormed(), sha256: it.sha256 })),
    ticket,
    password: form.elements.password.value,
    with_notes: form.elements.notes.checked,
  };
}

/** Shows why files were not taken. They stay in the plan, to be confirmed again. */
export function explain(paragraph, error, files) {
  if (error.reason === "SOURCE_NOT_FOUND") for (const it of files) it.sha256 = null;
  say(paragraph, transfer.signal.aborted ? "Stopped. Nothing of this was stored in a unit." : error.message);
}

/** Runs a page. `gather` takes new files and returns those that it leaves out. */
export function run({ gather, render, confirm, hasChanges }) {
  function take(files) {
    const leftOut = gather(files.filter((it) => !(it.isInFolder && UNSEEN.test(it.path))));
    const names = leftOut.map(([it, why]) => `${it.path} (${why})`);
    const more = names.length > 20 ? `, and ${names.splice(20).length} more` : "";
    say(document.getElementById("left-out"), names.length ? `Left out: ${names.join(", ")}${more}.` : "");
    if (!transfer) status.textContent = "";
    render();
  }

  for (const input of form.querySelectorAll("[type=file]")) {
    input.addEventListener("change", () => {
      take([...input.files].map((file) => chosen(file, file.webkitRelativePath || file.name)));
      input.value = ""; // so that the same file can be chosen again
    });
  }
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, async (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      form.classList.toggle("is-hovered", name === "dragover");
      if (name === "drop") take(await dropped(event.dataTransfer.items));
    });
  }
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (transfer) return;
    [transfer, stop.hidden] = [new AbortController(), false];
    render();
    status.textContent = await confirm();
    [transfer, stop.hidden] = [null, true];
    render();
    form.querySelector(".error:not([hidden])")?.scrollIntoView({ block: "nearest" });
  });
  stop.addEventListener("click", () => transfer?.abort());
  addEventListener("beforeunload", (event) => (transfer || hasChanges()) && event.preventDefault());
  render();
}
