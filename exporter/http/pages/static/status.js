// Keeps the status page current by changing only what differs, so that selection, focus and scroll stay.
"use strict";

const REFRESH_MS = 5000;
const PATIENCE_MS = 15000;
let answeredAt = new Date();

function updateText(node, text) {
  const old = node.data;
  if (old === text) return;
  const shorter = Math.min(old.length, text.length);
  let head = 0;
  let tail = 0;
  while (head < shorter && old[head] === text[head]) head++;
  while (tail < shorter - head && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

// Children match by their data-key, or else by their place among those of the same tag.
function keyedChildren(parent) {
  const seen = new Map();
  return new Map([...parent.childNodes].map((node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return [`${kind} ${seen.get(kind)}`, node];
  }));
}

function update(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) return updateText(node, fresh.data);
  if (node.hasAttribute("data-owned-by-script") || node.isEqualNode(fresh)) return;
  for (const name of node.getAttributeNames()) if (!fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  const present = keyedChildren(node);
  const wanted = keyedChildren(fresh);
  for (const [key, child] of present) if (!wanted.has(key)) child.remove();
  let next = node.firstChild;
  for (const [key, freshChild] of wanted) {
    const child = present.get(key) ?? freshChild;
    if (child !== freshChild) update(child, freshChild);
    // Moving a node drops its selection and focus, so the others move around the one in use.
    if (child === next || (child !== freshChild && isInUse(child) && follows(child, next))) next = child.nextSibling;
    else node.insertBefore(child, next);
  }
}

function isInUse(node) {
  return node.contains(document.activeElement) || node.contains(getSelection().anchorNode);
}

function follows(node, other) {
  return other !== null && Boolean(other.compareDocumentPosition(node) & Node.DOCUMENT_POSITION_FOLLOWING);
}

function filterQueues() {
  const filter = document.getElementById("filter");
  if (!filter) return;
  filter.hidden = false;
  const words = filter.querySelector("input").value.toLowerCase().split(/\s+/).filter(Boolean);
  const rows = [...document.querySelectorAll("#queues tbody tr")];
  for (const row of rows) {
    const text = `${row.cells[0].textContent} ${row.cells[1].textContent}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
  const shown = rows.filter((row) => !row.hidden).length;
  filter.querySelector("output").value = words.length ? `${shown} of ${rows.length} shown` : "";
}

function showSilence(isSilent) {
  const notice = document.getElementById("silence");
  notice.querySelector("time").textContent = answeredAt.toLocaleString();
  notice.hidden = !isSilent;
  document.body.classList.toggle("silent", isSilent);
}

async function refresh() {
  try {
    // Not location.href: fetch refuses an address that holds a password.
    const response = await fetch(location.origin + location.pathname, { signal: AbortSignal.timeout(PATIENCE_MS) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    if (!response.ok || !fresh.body.dataset.status) throw new Error("not the status page");
    update(document.querySelector("main"), fresh.querySelector("main"));
    document.title = fresh.title;
    document.body.dataset.status = fresh.body.dataset.status;
    answeredAt = new Date();
    showSilence(false);
    filterQueues();
  } catch {
    document.title = "No answer · pg-queue-exporter";
    document.body.dataset.status = "unknown";
    showSilence(true);
  }
}

async function keepRefreshing() {
  await refresh();
  setTimeout(keepRefreshing, REFRESH_MS);
}

document.addEventListener("input", filterQueues);
filterQueues();
setTimeout(keepRefreshing, REFRESH_MS);
