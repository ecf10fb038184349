// The page that adds units: it sorts files into new units, which people can correct before they confirm.
import { element, momentOf, post, say } from "./forms.js";
import { ROLES, confirmation, explain, fileRow, form, given, quietButton, run, sent, transfer } from "./upload.js";

const NEW = "0";
const fields = form.elements;
const plan = document.getElementById("plan");
const natural = new Intl.Collator(undefined, { numeric: true }).compare;
let drafts = [];

const courseChosen = () => given.courses.find((it) => it.id === fields.course.value);
const lectureChosen = () => courseChosen()?.lectures.find((it) => it.id === fields.lecture.value);
const filesOf = (draft) => Object.keys(ROLES).flatMap((role) => draft.files[role] ?? []);
const folderOf = (file) => file.path.replace(/[^/]*$/, "");
const counted = (count) => `${count} unit${count === 1 ? "" : "s"}`;

function offer(kind, groups, wanted) {
  const options = groups.map((it) => new Option(it.name, it.id));
  fields[kind].replaceChildren(new Option("Choose…", ""), ...options, new Option(`A new ${kind}`, NEW));
  fields[kind].value = groups.some((it) => it.id === wanted) || wanted === "" ? wanted : NEW;
}

function choose(course, lecture) {
  offer("course", given.courses, course);
  offer("lecture", courseChosen()?.lectures ?? [], lecture);
}

function newDraft() {
  const card = document.getElementById("draft").content.firstElementChild.cloneNode(true);
  const draft = { files: {}, card, name: card.querySelector("input"), isNamed: false };
  draft.name.addEventListener("input", () => ((draft.isNamed = true), render()));
  drafts.push(draft);
  return draft;
}

/** Finds the unit that has a file of this name, or else the only one in its folder, if that lacks the role. */
function draftFor(file, batch) {
  const open = drafts.filter((it) => !it.isSending);
  const stems = [file.stem, file.role === "transcript" && file.stem.replace(/\.[a-z]{2}(-\w+)?$/i, "")];
  const namesake = open.find((draft) => filesOf(draft).some((it) => stems.includes(it.stem)));
  const neighbours = open.filter((draft) => filesOf(draft).some((it) => folderOf(it) === folderOf(file)));
  const hasRival = batch.some((it) => it !== file && it.role === file.role && folderOf(it) === folderOf(file));
  return namesake ?? (neighbours.length === 1 && !hasRival && !neighbours[0].files[file.role] && neighbours[0]);
}

function gather(files) {
  const leftOut = files.filter((it) => it.isInFolder && it.rank < 0).map((it) => [it, "add it by itself if it is meant"]);
  const batch = files.filter((it) => !it.isInFolder || it.rank >= 0);
  const roles = Object.keys(ROLES);
  batch.sort((a, b) => roles.indexOf(a.role) - roles.indexOf(b.role) || natural(a.stem, b.stem) || a.rank - b.rank);
  for (const file of batch) {
    const draft = draftFor(file, batch);
    const rival = draft && draft.files[file.role];
    if (rival && file.isInFolder) leftOut.push([file, `its unit has ${rival.file.name}`]);
    else (draft && !rival ? draft : newDraft()).files[file.role] = file;
  }
  return leftOut;
}

function move(file, from, to) {
  delete from.files[file.role];
  if (to) to.files[file.role] = file;
  say(from.card.querySelector(".error"), "");
  render();
}

function row(draft, file) {
  const others = drafts.filter((it) => !it.files[file.role]);
  const isAlone = filesOf(draft).length === 1;
  const moving = element("select", { ariaLabel: `Move ${file.file.name}`, disabled: !!transfer }, new Option("Move to…"));
  // Listing every unit for every file would take the square of a folder's size.
  const list = () => {
    const names = [...others.map((it) => it.name.value), ...(isAlone ? [] : ["A unit of its own"])];
    if (moving.length === 1) moving.append(...names.map((name) => new Option(name)));
  };
  moving.onfocus = moving.onpointerdown = list;
  moving.onchange = () => move(file, draft, others[moving.selectedIndex - 1] ?? newDraft());
  const leaving = quietButton("Leave out", file.file.name, () => move(file, draft));
  return fileRow(file.role, [file.path], ...(others.length || !isAlone ? [moving] : []), leaving);
}

function render() {
  for (const draft of drafts) if (!filesOf(draft).length) draft.card.remove();
  drafts = drafts.filter((draft) => filesOf(draft).length);
  for (const draft of drafts) {
    // In a folder, many decks may be called "slides".
    if (!draft.isNamed) draft.name.value = filesOf(draft)[0].stem.replace(/^[^/]*\//, "");
    if (!draft.card.isConnected) plan.append(draft.card);
    draft.card.querySelector(".notice").hidden = !lectureChosen()?.units.includes(draft.name.value.trim());
    draft.card.querySelector(".files").replaceChildren(...filesOf(draft).map((file) => row(draft, file)));
  }
  for (const kind of ["course", "lecture"]) {
    const name = fields[`${kind}_name`];
    name.disabled = name.parentElement.hidden = fields[kind].value !== NEW;
  }
  fields.place.disabled = !!transfer;
  document.getElementById("options").hidden = !drafts.length;
  confirmation.disabled = !drafts.length || !!transfer;
  confirmation.textContent = drafts.length ? `Add ${counted(drafts.length)}` : "Add";
}

/** Offers the course and the lecture that the service has just allotted. */
function remember(added, name) {
  const entry = (groups, id, field) =>
    groups.find((it) => it.id === id) ?? groups[groups.push({ id, name: field.value, lectures: [], units: [] }) - 1];
  const course = entry(given.courses, added.course, fields.course_name);
  entry(course.lectures, added.lecture, fields.lecture_name).units.push(name);
  fields.course_name.value = fields.lecture_name.value = "";
  choose(added.course, added.lecture);
  history.replaceState(null, "", `?course=${added.course}&lecture=${added.lecture}`);
}

async function add(draft) {
  const files = await sent(filesOf(draft));
  const names = ["course", "lecture", "course_name", "lecture_name"];
  const place = Object.fromEntries(names.map((it) => [it, fields[it].value]));
  const name = draft.name.value.trim(); // read last, so that a name typed during the transfer counts
  const body = JSON.stringify({ ...place, ...files, name, release_at: momentOf(fields.release) });
  remember(await post("/console/units", body), name);
}

async function confirm() {
  const confirmed = [...drafts];
  let count = 0;
  for (const draft of confirmed) draft.isSending = true;
  for (const draft of confirmed) {
    const problem = draft.card.querySelector(".error");
    say(problem, "");
    try {
      await add(draft);
      [draft.files, count] = [{}, count + 1];
    } catch (error) {
      explain(problem, error, filesOf(draft));
    }
    draft.isSending = false;
    render();
  }
  return `Added ${count < confirmed.length ? `${count} of ` : ""}${counted(confirmed.length)}.`;
}

const asked = new URLSearchParams(location.search);
choose(asked.get("course") ?? (given.courses.length > 1 ? "" : given.courses[0]?.id), asked.get("lecture"));
fields.course.addEventListener("change", () => (choose(fields.course.value), render()));
fields.lecture.addEventListener("change", render);
run({ gather, render, confirm, hasChanges: () => drafts.length > 0 });
