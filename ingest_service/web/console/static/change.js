// The page that changes a unit's files: it shows what will be kept, added, replaced or removed.
import { element, post, say } from "./forms.js";
import { ROLES, confirmation, explain, fileRow, form, given, quietButton, run, sent, transfer } from "./upload.js";

const fields = form.elements;
const problem = form.querySelector(".error");
const removed = new Set(); // of hashes, so that it never applies to a file that the page has not shown
const chosen = {};
let basis = given.basis;

const stored = (role) => basis.files.find((it) => it.role === role);
const kept = () => basis.files.filter((it) => !chosen[it.role] && !removed.has(it.sha256));
const hasChanges = () => Object.keys(chosen).length > 0 || kept().length < basis.files.length;
const state = (text, tone) => element("span", { className: `state ${tone}` }, text);

function gather(files) {
  const leftOut = [];
  for (const file of files) {
    if (file.isInFolder) leftOut.push([file, "a folder goes under Add"]);
    else if (files.includes(chosen[file.role])) leftOut.push([file, "a unit has one file of each kind"]);
    else chosen[file.role] = file;
  }
  say(problem, "");
  return leftOut;
}

function row(role) {
  const [old, fresh] = [stored(role), chosen[role]];
  const button = (text, name, change) => quietButton(text, name, () => (change(), render()));
  if (fresh) {
    const { name } = fresh.file;
    const fate = old ? [state("Replaced", "superseded"), ` ${old.name} by ${name}`] : [state("Added", "succeeded"), ` ${name}`];
    return fileRow(role, fate, button("Leave out", name, () => delete chosen[role]));
  }
  if (!old) return fileRow(role, [element("span", { className: "faint" }, "none")]);
  const { name, sha256 } = old;
  if (removed.has(sha256)) {
    return fileRow(role, [state("Removed", "failed"), ` ${name}`], button("Keep", name, () => removed.delete(sha256)));
  }
  return fileRow(role, [state("Kept", "queued"), ` ${name}`], button("Remove", name, () => removed.add(sha256)));
}

function advice() {
  const keptAs = (role) => kept().find((it) => it.role === role);
  return [
    ...basis.lost.map((name) => `${name} cannot be kept: it is not stored, or is still being fetched.`),
    keptAs("deck")?.is_locked && `${keptAs("deck").name} needs its password again.`,
    chosen.recording && keptAs("transcript") && "The kept transcript is used, and the new recording is not transcribed.",
  ];
}

function render() {
  form.querySelector(".files").replaceChildren(...Object.keys(ROLES).map(row));
  say(document.getElementById("advice"), advice().filter(Boolean).join(" "));
  confirmation.disabled = !!transfer || !(kept().length || Object.keys(chosen).length);
}

async function confirm() {
  const files = Object.values(chosen);
  const hashes = (some) => some.map((it) => it.sha256);
  const plan = { seen: hashes(basis.files), kept: hashes(kept()) };
  for (const name of ["course", "lecture", "unit"]) plan[name] = fields[name].value;
  say(problem, "");
  try {
    Object.assign(plan, await sent(files));
    plan.name = fields.name.value === basis.name ? "" : fields.name.value; // or it would undo another's renaming
    ({ basis } = await post("/console/jobs", JSON.stringify(plan)));
  } catch (error) {
    if (error.basis) basis = { ...error.basis, name: basis.name };
    explain(problem, error, files);
    return "Nothing was changed.";
  }
  for (const file of files) if (chosen[file.role] === file) delete chosen[file.role];
  removed.clear();
  fields.name.value = basis.name;
  return "Sent. The new version is being ingested.";
}

fields.notes.checked = Boolean(stored("deck")?.with_notes);
run({ gather, render, confirm, hasChanges });
