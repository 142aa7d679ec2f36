// The editor: keeps the file's text, its history and its saving. Canvas, form and
// YAML only say what was done; the server applies it, and draws all three again.
import { post, toast } from "./forms.js";
import { Canvas } from "./editor_canvas.js";
import { Form, region } from "./editor_form.js";
import { Sheet } from "./editor_sheet.js";

const byID = (id) => document.getElementById(id);
const root = byID("editor"), { url } = root.dataset, readOnly = "readOnly" in root.dataset;
const TYPING_PAUSE = 200; // ms
const MAX_HISTORY = 200;

// What the server has, as far as this tab knows.
let saved = { source: byID("source").value, revision: root.dataset.revision, standing: root.dataset.standing };
let node = new URLSearchParams(location.search).get("node") ?? "";
let text = saved.source, lastChange, conflict;
const past = [], future = [];

const actions = { edit, select, type, readOnly };
const sheet = new Sheet(byID("source"), byID("lines"), actions);
const canvas = new Canvas(byID("canvas"), byID("palette"), byID("cut"), actions);
const form = new Form(byID("inspector"), actions);
const regions = { findings: region(byID("findings")), params: region(byID("params")), inspector: (html) => form.show(html, node, queued < 2 && !typed) };

async function call(verb, message) {
  let response, answer;
  try {
    response = await post(`${url}/${verb}`, JSON.stringify(message), { "Content-Type": "application/json" });
    answer = await response.json();
  } catch {
    throw { detail: byID("toasts").dataset.unreachable };
  }
  if (!response.ok) throw answer;
  return answer;
}

// Steps run one at a time, so each starts from the text that the one before has left.
let queue = Promise.resolve(), queued = 0, typed;
const renamed = new Map();

function enqueue(step) {
  flushTyping();
  queued++;
  root.ariaBusy = "true";
  return (queue = queue.then(step).catch(report).finally(dequeue));
}

function dequeue() {
  if (--queued > 0 || typed) return;
  root.ariaBusy = "false";
  renamed.clear();
}

// type waits for a pause before it takes a step; a later one with the same key replaces it.
function type(key, edits) {
  if (typed?.key !== key) flushTyping();
  if (!edits) change(sheet.text, key);
  clearTimeout(typed?.timer);
  root.ariaBusy = "true";
  typed = { key, step: () => review(edits, key), timer: setTimeout(flushTyping, TYPING_PAUSE) };
  if (edits) showStanding(true);
}

function flushTyping() {
  if (!typed) return;
  const { step, timer } = typed;
  clearTimeout(timer);
  typed = null;
  enqueue(step);
}

function report(refusal) {
  if (refusal instanceof Error) return reportError(refusal);
  if (refusal.diff) return showConflict(refusal);
  const footer = document.querySelector("dialog[open] footer");
  if (!footer) return toast(refusal.detail, { problem: true });
  footer.before(Object.assign(document.createElement("p"), { className: "problem", role: "alert", textContent: refusal.detail }));
}

function edit(...edits) {
  return enqueue(() => review(edits).catch((refusal) => review().then(() => Promise.reject(refusal))));
}

function select(name) {
  return enqueue(async () => {
    node = name;
    await review();
    sheet.revealNode();
  });
}

// An edit may have waited in the queue behind a rename of its node.
function withPresentNames(edit) {
  const present = (name) => renamed.get(name) ?? name, { node, from, path } = edit;
  return { ...edit, node: present(node), from: present(from), path: path?.[0] === "nodes" ? path.with(1, present(path[1])) : path };
}

async function review(edits, key) {
  const source = text;
  const answer = await call("review", { source, node, edits: edits?.map(withPresentNames) });
  if (text !== source) return edits && review(edits, key); // the YAML was typed in meanwhile
  for (const { op, node: old, name } of edits ?? []) if (op === "rename") renamed.set(old, name);
  change(answer.source, key);
  node = answer.node;
  history.replaceState(null, "", node ? `?${new URLSearchParams({ node })}` : location.pathname);
  for (const [id, html] of Object.entries(answer.regions)) regions[id](html);
  if (answer.readable) canvas.show(answer.canvas, node);
  sheet.mark(answer.problems ?? [], answer.line);
  if (edits) sheet.revealNode();
  byID("canvas").inert = byID("inspector").inert = !answer.readable;
  byID("canvas-stale").hidden = answer.readable;
  byID("canvas-empty").hidden = !answer.readable || !canvas.isEmpty;
}

// change records a new text. A run of changes with one key is undone as one.
function change(next, key) {
  if (next !== text) {
    if (!key || key !== lastChange) past.push(text);
    past.splice(0, past.length - MAX_HISTORY);
    future.length = 0;
    lastChange = key;
  }
  setText(next);
}

function setText(next) {
  sheet.text = text = next;
  if (readOnly) return;
  showStanding(text !== saved.source);
  byID("undo").disabled = past.length === 0;
  byID("redo").disabled = future.length === 0;
  sessionStorage.removeItem(storageKey);
  try {
    if (text !== saved.source) sessionStorage.setItem(storageKey, JSON.stringify({ text, saved }));
  } catch {
    // Too large to keep there. Leaving the page then asks first, as it does anyway.
  }
}

function showStanding(changed) {
  const standing = byID("standing");
  standing.textContent = standing.dataset[changed ? "changed" : saved.standing];
}

function travel(from, to) {
  enqueue(() => {
    if (from.length === 0) return;
    to.push(text);
    lastChange = null;
    setText(from.pop());
    if (document.activeElement.closest("#inspector")) document.activeElement.blur(); // a field in focus is never updated
    return review();
  });
}

async function save() {
  const source = text, { revision, unfinished } = await call("save", { source, revision: saved.revision });
  saved = { source, revision, standing: unfinished ? "unfinished" : "saved" };
  setText(text);
}

async function saveValid() {
  await save();
  if (saved.standing === "unfinished") throw { detail: root.dataset.mendFirst };
}

function open(id, changes) {
  const dialog = byID(id);
  document.querySelector("dialog[open]")?.close();
  dialog.querySelector(".problem")?.remove();
  if (changes) dialog.querySelector(".changes").innerHTML = changes;
  dialog.showModal();
}

function showConflict(refusal) {
  conflict = refusal;
  open("conflict", refusal.diff);
}

async function settle(choice) {
  const { theirs, revision } = conflict, mine = text;
  const next = choice === "merge" ? await call("merge", { base: conflict.base ?? saved.source, source: mine, theirs }) : { mine, theirs }[choice];
  saved = { source: theirs, revision, standing: "saved" };
  if (choice === "mine") change(theirs); // so that it is in the history
  change(next);
  byID("conflict").close();
  await review();
  await save();
}

function leave({ to, notice }) {
  if (notice) sessionStorage.setItem("notice", notice);
  location.assign(to);
}

async function startTrial() {
  const given = [...byID("params").querySelectorAll("input")].filter((input) => input.value);
  const first = byID("trial-bizdate").value, last = byID("trial-last").value;
  const when = last ? { from: first, to: last } : { bizdate: first };
  await saveValid();
  leave(await call("trial", { run: { ...when, params: Object.fromEntries(given.map((input) => [input.dataset.param, input.value])) } }));
}

function onSubmit(id, step) {
  byID(id).addEventListener("submit", (event) => {
    event.preventDefault();
    if (event.target.ariaBusy) return;
    event.target.querySelector(".problem")?.remove();
    event.target.ariaBusy = "true";
    enqueue(() => step(event.submitter?.value)).then(() => (event.target.ariaBusy = null));
  });
}

function shortcut(event) {
  if (!(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
  const key = event.key.toLowerCase(), inField = event.target.matches("#inspector :is(input, textarea)");
  if (key === "s") enqueue(save);
  else if (key === "z" && !inField) event.shiftKey ? travel(future, past) : travel(past, future);
  else if (key === "y" && !inField) travel(future, past);
  else return;
  event.preventDefault();
}

// Unsaved text outlives a reload, and a login that has run out. It keeps its old revision, so saving still notices others.
function restore() {
  const kept = JSON.parse(sessionStorage.getItem(storageKey));
  if (!kept || kept.text === text) return;
  saved = kept.saved;
  change(kept.text);
  toast(root.dataset.restored);
}

const storageKey = `draft ${document.querySelector(".bar .user").textContent} ${url}`;

byID("findings").addEventListener("click", ({ target }) => {
  const { op, line, column, node, from, flow, of, over } = target.closest("button")?.dataset ?? {};
  if (op) edit({ op, node, from, dependency: flow && { flow, node: of, over } });
  else if (line) select(node).then(() => sheet.goTo(Number(line), Number(column)));
});

if (!readOnly) {
  byID("undo").onclick = () => travel(past, future);
  byID("redo").onclick = () => travel(future, past);
  byID("save").onclick = () => enqueue(save);
  byID("try").onclick = () => enqueue(() => saveValid().then(() => open("trial")));
  byID("plan").onclick = () => enqueue(() => saveValid().then(() => call("plan", { source: saved.source })).then((changes) => open("publish", changes)));
  byID("trial-last").oninput = ({ target }) => (byID("trial-bizdate").required = Boolean(target.value));
  onSubmit("trial", startTrial);
  onSubmit("publish", () => saveValid().then(() => call("publish", { revision: saved.revision })).then(leave));
  onSubmit("conflict", settle);
  document.addEventListener("keydown", shortcut);
  addEventListener("beforeunload", (event) => (text !== saved.source || typed) && event.preventDefault());
  restore();
}
select(node);
