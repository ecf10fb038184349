// Sends dropped or chosen files, and then the job that names them.
const form = document.getElementById("upload");
const status = document.getElementById("upload-status");
const underWay = new Map(); // by unit

function post(url, body, signal, onProgress) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const request = new XMLHttpRequest(); // fetch cannot tell how much it has sent
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("Accept", "application/json");
    request.upload.onprogress = onProgress;
    request.onloadend = () => {
      if (request.status === 200) resolve(request.response);
      else reject(new Error(request.response?.message ?? "The upload broke off. Is it a file, and does the service run?"));
    };
    signal.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

function unitPage() {
  const ids = ["course", "lecture", "unit"].map((name) => [name, form.elements[name].value]);
  return `/console/upload?${new URLSearchParams(ids)}`;
}

function say(text, kind = "") {
  status.textContent = text;
  status.className = kind;
}

async function upload(files) {
  if (!files.length || !form.reportValidity()) return;
  if (files.length > 3) return say("A unit takes at most a deck, a recording and a transcript.", "error");
  const fields = Object.fromEntries(new FormData(form));
  const destination = unitPage();
  underWay.get(destination)?.abort(); // the newest wins, also against a large file that is still being sent
  const { signal } = underWay.set(destination, new AbortController()).get(destination);
  try {
    const sources = [];
    let ticket; // the first file's: it puts this upload before every one that begins later, anywhere
    for (const file of files) {
      const report = (event) => say(`Sending ${file.name}: ${Math.round((100 * event.loaded) / (event.total || 1))}%`);
      const { sha256, ticket: own } = await post("/console/files", file, signal, report);
      ticket ??= own;
      sources.push({ sha256, name: file.name, password: fields.password, includeNotes: "notes" in fields });
    }
    const unit = { courseId: fields.course, lectureId: fields.lecture, unitId: fields.unit };
    await post("/console/jobs", JSON.stringify({ unit, sources, ticket, metadata: { unitName: fields.name } }), signal);
    say(`Sent ${files.map((file) => file.name).join(", ")}.`);
    if (location.pathname !== "/console/upload") location.assign(destination);
  } catch (error) {
    if (!signal.aborted) say(error.message, "error");
  }
}

if (form) {
  const followFields = () => form.checkValidity() && history.replaceState(null, "", unitPage());
  if (location.pathname === "/console/upload") {
    followFields();
    form.addEventListener("input", followFields);
  }
  form.addEventListener("submit", (event) => event.preventDefault());
  form.elements.files.addEventListener("change", ({ target }) => {
    upload([...target.files]);
    target.value = ""; // so that the same file can be chosen again
  });
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      form.classList.toggle("is-hovered", name === "dragover");
      if (name === "drop") upload([...event.dataTransfer.files]);
    });
  }
}
