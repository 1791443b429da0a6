"use strict";
const QUEUES = { finding: "Findings", uncertain: "Uncertain", sample: "Sample" };
const FILM = 9;
const items = Object.keys(QUEUES).flatMap((kind) => data.items.filter((item) => item.kind === kind));
const classes = [...new Set([...data.classes, ...items.map((item) => item.reviewed_class).filter(Boolean)])];
const isOpen = (item) => item.review === "unreviewed";
let at = Math.max(0, items.findIndex(isOpen)), withHeat = false, failure = "", unsavedNote = null;
let turn = Promise.resolve();

// Keys take effect in order, each after the last is saved, however fast they come.
function inTurn(action) {
  turn = turn.then(() => { failure = ""; return saveNote(); }).then(action).catch((error) => { failure = error.message; }).then(draw);
}

async function send(path, content) {
  const request = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) };
  const response = await fetch(path, request).catch(() => { throw new Error("Not saved: the server is not running."); });
  const answer = await response.json().catch(() => ({ error: `Not saved: ${response.statusText}.` }));
  if (answer.error) throw new Error(answer.error);
  const index = items.findIndex((item) => item.kind === answer.kind && item.number === answer.number);
  if (index >= 0) Object.assign(items[index], answer);
  if (answer.reviewed_class && !classes.includes(answer.reviewed_class)) classes.push(answer.reviewed_class);
  return index;
}

const move = (to) => { at = Math.min(Math.max(to, 0), items.length - 1); };
const save = (item, change) => send("review", { kind: item.kind, number: item.number, ...change });

// Until it is saved, the note stays in its field and nothing else happens.
async function saveNote() {
  if (unsavedNote !== null && unsavedNote !== items[at].note) await save(items[at], { note: unsavedNote });
  unsavedNote = null;
}

async function judge(verdict, label) {
  await save(items[at], { verdict, label });
  move(at + 1);
}

const ACTIONS = {
  c: () => judge("confirmed"),
  r: () => judge("rejected"),
  u: async () => move(await send("undo", {})),
  h: () => { withHeat = !withHeat; },
  arrowleft: () => move(at - 1),
  arrowright: () => move(at + 1),
};

function drawChoices(item) {
  byId("queues").replaceChildren(...Object.entries(QUEUES).map(([kind, name]) => {
    const members = items.filter((each) => each.kind === kind), done = members.filter((each) => !isOpen(each)).length;
    const onclick = () => inTurn(() => move(items.indexOf(members.find(isOpen) ?? members[0])));
    return element("button", { ariaPressed: item.kind === kind, disabled: !members.length, onclick }, `${name} ${done}/${members.length}`);
  }));
  byId("classes").replaceChildren(...classes.map((name, index) =>
    element("button", { ariaPressed: item.reviewed_class === name, onclick: () => inTurn(() => judge("relabelled", name)) },
      index < 9 && element("kbd", {}, String(index + 1)), ` ${name}`)));
  const first = Math.max(0, Math.min(at - (FILM >> 1), items.length - FILM));
  byId("film").replaceChildren(...items.slice(first, first + FILM).map((each, offset) => element("img", {
    src: each.picture ?? "data:,", alt: `${each.kind} ${each.number}`, className: each.review, ariaCurrent: each === item,
    onclick: () => inTurn(() => move(first + offset)),
  })));
}

function draw() {
  const item = items[at], left = items.filter(isOpen).length;
  const progress = left ? `${left} left to review` : "All are reviewed. Next: edge-train with this survey.";
  byId("message").textContent = failure || `${item.kind} ${item.number}${item.picture ? "" : " has no picture"} · ${progress}`;
  byId("message").className = `banner ${failure ? "high" : left ? "" : "seen"}`;
  byId("picture").src = (withHeat && item.heat_map) || item.picture || "data:,";
  byId("called").textContent = item.class || "no verdict";
  byId("confidence").textContent = item.kind === "uncertain" ? item.reason : `says the model${item.class ? `, ${percent(item.confidence)}` : ""}`;
  byId("verdict").textContent = item.reviewed_class || "–";
  byId("verdict-detail").textContent = item.review;
  byId("verdict-card").className = `card ${item.review}`;
  const file = (item.source ?? "").split(/[\\/]/).pop();
  byId("place").textContent = [item.chainage, item.rail, file, item.time_s != null && `frame ${item.frame}`].filter(Boolean).join(" · ");
  if (document.activeElement !== byId("note")) byId("note").value = unsavedNote ?? item.note;
  drawChoices(item);
}

function onKey(event) {
  const key = event.key.toLowerCase(), field = event.target.closest("input");
  if (field) {
    if (key === "escape") field.value = field.id === "note" ? items[at].note : "";
    if (key === "enter" && field.id === "label" && field.value.trim()) {
      const label = field.value;
      field.value = "";
      inTurn(() => judge("relabelled", label));
    }
    if (key === "enter" || key === "escape") field.blur();
  } else if (!(event.ctrlKey || event.metaKey || event.altKey || (event.repeat && !key.startsWith("arrow")))) {
    if (key === "n" || key === "l") for (const step of ["focus", "select"]) byId(key === "n" ? "note" : "label")[step]();
    else if (/^[1-9]$/.test(key) && classes[key - 1]) inTurn(() => judge("relabelled", classes[key - 1]));
    else if (Object.keys(ACTIONS).includes(key)) inTurn(ACTIONS[key]);
    else return;
    event.preventDefault();
  }
}

history.replaceState(null, "", location.pathname);  // the token is in a cookie now
if (items.length) {
  addEventListener("keydown", onKey);
  for (const button of document.querySelectorAll("[data-key]")) button.onclick = () => inTurn(ACTIONS[button.dataset.key]);
  byId("note").onblur = ({ target: { value } }) => { unsavedNote = value; inTurn(() => {}); };
  draw();
} else {
  document.querySelector("main").replaceChildren(element("p", {}, "This survey has no pictures to review."));
}
