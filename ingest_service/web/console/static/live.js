// Keeps the parts marked data-live current, by fetching the page again.
const PAUSE_MS = 700;
const offline = document.getElementById("offline");

function localiseTimes(root) {
  for (const time of root.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "medium" });
  }
}

// Changes only what differs, so that selected text, the focus and a pressed button stay.
function patch(old, fresh) {
  // What someone has opened or typed, and a form's error, are not the server's to take back.
  if (old.isEqualNode(fresh) || old.matches?.("details[open], form:has(.error)")) return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.data = fresh.data);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  const rest = [...old.childNodes];
  for (const node of [...fresh.childNodes]) {
    const isSame = (it) => it.nodeName === node.nodeName && it.id === node.id;
    const at = (node.id ? rest : rest.slice(0, 1)).findIndex(isSame);
    for (const gone of rest.splice(0, Math.max(at, 0))) gone.remove();
    if (at < 0) old.insertBefore(node, rest[0] ?? null);
    else patch(rest.shift(), node);
  }
  for (const gone of rest) gone.remove();
}

async function refresh() {
  const response = await fetch(location.href, { headers: { "X-Live": "1" } }).catch(() => null);
  const page = new DOMParser().parseFromString((await response?.text().catch(() => "")) ?? "", "text/html");
  const isCurrent = response?.ok && page.querySelector("main");
  offline.hidden = Boolean(isCurrent);
  if (!isCurrent) {
    // Reloading would lose the files that were chosen.
    const signedOut = response?.status === 401 && "You are signed out. Sign in again in another tab.";
    const cause = signedOut || page.querySelector("main > .error")?.textContent || "The service does not answer.";
    const text = `This page is not current. ${cause}`;
    if (offline.textContent !== text) offline.textContent = text;
    return;
  }
  localiseTimes(page);
  for (const part of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(part.id);
    if (fresh) patch(part, fresh);
    else if (part.id === "state") location.reload(); // a unit has got its first content
  }
}

async function follow() {
  if (!document.hidden) await refresh();
  if (document.querySelector("[data-live]")) setTimeout(follow, PAUSE_MS);
}

// A search cannot know that a hit's page has no picture.
addEventListener("error", (event) => event.target.closest?.(".hit .picture")?.remove(), true);
localiseTimes(document);
if (document.querySelector("[data-live]")) setTimeout(follow, PAUSE_MS);
