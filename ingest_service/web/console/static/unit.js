// A unit's page: enlarges slides, and plays the recording with the transcript and the slide following.
import { element } from "./forms.js";

const [dialog, recording, following] = ["enlarged", "recording", "following"].map((id) => document.getElementById(id));
const transcript = document.querySelector(".transcript");
const lines = [...(transcript?.children ?? [])];
const SLACK_SECONDS = 0.005; // a player rounds the time that it is sent to
let current = null;

function enlarge(link) {
  dialog.querySelector("img")?.remove();
  dialog.append(element("img", { src: link.href, alt: link.querySelector("img").alt }));
  dialog.showModal();
}

function follow(line) {
  if (!line || line === current) return;
  current?.removeAttribute("aria-current");
  (current = line).setAttribute("aria-current", "true");
  // Only the list scrolls, and not under someone who is reading it.
  if (!transcript.matches(":hover")) transcript.scrollTop = line.offsetTop - transcript.clientHeight / 3;
  if (!following) return;
  const page = Number(line.dataset.page);
  following.classList.toggle("is-past", !page);
  document.getElementById("no-slide").hidden = page > 0;
  if (!page) return;
  const src = `${following.dataset.pictures}/${page}`;
  following.href = `${src}?size=large`;
  Object.assign(following.querySelector("img"), { src, alt: `Page ${page}` });
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[data-enlarges]");
  if (link && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    enlarge(link);
  }
});
dialog.addEventListener("click", () => dialog.close());
transcript?.addEventListener("click", (event) => {
  const line = event.target.closest("button")?.parentElement;
  if (!line) return;
  follow(line);
  if (!recording) return;
  recording.currentTime = line.dataset.start;
  recording.play().catch(() => {}); // the error event tells of a format that the browser lacks
});
follow(document.getElementById("found") ?? lines[0]);
if (recording) {
  const showProblem = () => (document.getElementById("unplayable").hidden = !recording.error);
  recording.addEventListener("error", showProblem);
  showProblem();
  if (Number(recording.dataset.at)) recording.currentTime = recording.dataset.at;
  recording.addEventListener("timeupdate", () => {
    follow(lines.findLast((line) => line.dataset.start <= recording.currentTime + SLACK_SECONDS));
  });
}
