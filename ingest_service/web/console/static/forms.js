// Sends the forms marked data-inline without leaving the page, so that an error keeps what was typed.

/** Posts a body, and returns the JSON answer. An error carries the answer's fields. */
export function post(url, body, signal, onProgress) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest(); // fetch cannot tell how much it has sent
    request.open("POST", url);
    request.responseType = "json";
    request.setRequestHeader("Accept", "application/json");
    request.upload.onprogress = onProgress;
    request.onloadend = () => {
      if (request.status === 200) resolve(request.response);
      else reject(Object.assign(new Error("The connection broke off. Try again."), request.response));
    };
    signal?.addEventListener("abort", () => request.abort());
    request.send(body);
  });
}

/** Makes an element. Its children are nodes or text, never markup. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function say(paragraph, text) {
  paragraph.textContent = text;
  paragraph.hidden = !text;
}

/** Returns a date field's time with its zone, which only the browser knows. */
export const momentOf = (input) => input.value && new Date(input.value).toISOString();

async function send(form, submitter) {
  const fields = new URLSearchParams(new FormData(form, submitter));
  for (const input of form.querySelectorAll("[type=datetime-local]")) fields.set(input.name, momentOf(input));
  form.querySelector(".error")?.remove();
  form.ariaBusy = "true";
  try {
    const next = new URL((await post(form.action, fields)).next, location);
    if (form.matches("[data-stays]")) return; // its part of the page is live
    if (next.pathname !== location.pathname) return location.assign(next);
    history.replaceState(null, "", next);
    location.reload();
  } catch (error) {
    form.ariaBusy = null;
    if (error.reason === "PDF_PASSWORD_REQUIRED") form.querySelector("[data-password]").hidden = false;
    form.append(element("p", { className: "error", role: "alert" }, error.message));
    form.lastChild.scrollIntoView({ block: "nearest" });
  }
}

addEventListener("submit", (event) => {
  if (!event.target.matches("[data-inline]")) return;
  event.preventDefault();
  if (!event.target.ariaBusy) send(event.target, event.submitter);
});

// A lecture or a unit belongs to the course that was chosen before.
document.querySelector("[role=search] select")?.addEventListener("change", ({ target }) => {
  for (const box of target.form.querySelectorAll("[type=checkbox]")) box.checked = false;
});
