// The review itself: which item is on screen, and what a key or a tap does to it.
const LOOK_MS = 400;  // a press that comes sooner after a picture appeared was meant for the one before
const NEWS_MS = 2000;
const CLASS_KEYS = [..."1234567890abdefijk"];  // the letters are those that do nothing else

// `item` is as the reviewer saw it, and `isReady` says that it is on screen and may be judged.
let showing = { item: null, isReady: false };
let question = null;  // a new class that waits for its severity
let offeredUndo = null;

function say(text, tone = "") {
  Object.assign(byId("message"), { textContent: text, className: tone });
}
const sayFault = (error) => { if (error.name !== "AbortError") say(error.message, "fault"); };

async function show(item) {
  const mine = showing = { item, isReady: false };
  question = offeredUndo = null;
  byId("label").value = "";
  strip.setBox(null);
  if (item) list.reveal(item);
  list.scrollTo(item?.key);
  strip.select(item?.key);
  remember("at", item?.key);
  draw();
  if (!item) return stage.say(nothingToShow());
  try {
    await stage.show(item);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, LOOK_MS)));
    mine.isReady = true;
    draw();
  } catch (error) {
    if (mine === showing) sayFault(error);
  }
}

function nothingToShow() {
  if (!survey.items.size) return "This survey has no pictures to review.";
  if ([...survey.items.values()].some(isOpen)) return "Nothing is left to review with these filters.";
  return "All are reviewed. Next: edge-train with this survey.";
}

function pick(key) {
  say("");
  show(survey.items.get(key));
}

function draw() {
  const item = survey.items.get(showing.item?.key), isMarking = Boolean(strip.box), typed = byId("label").value.trim();
  byId("title").textContent = isMarking ? "A missed defect" : item ? joinedWords(nameOf(item), modelsWord(item)) : "";
  const badge = (id, text, tone) => Object.assign(byId(id), { textContent: (!isMarking && text) || "", className: `badge ${tone}` });
  badge("severity", item && isOutlined(item) && item.severity, item?.severity);
  badge("verdict", item && verdictOf(item), item?.review);
  const facts = item && !isMarking ? factsOf(item) : [];
  if (facts.join() !== byId("facts").dataset.text) {  // so that coordinates can be selected while news comes
    byId("facts").replaceChildren(...facts.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
    byId("facts").dataset.text = facts.join();
  }
  byId("message").dataset.progress = `${list.left} left to review`;
  notes.show(isMarking ? null : item);
  const isJoint = Boolean(item?.is_joint) && !isMarking;
  byId("joint").hidden = !isJoint;
  byId("confirm-text").textContent = typed ? `Save as ${typed}` : isJoint ? "Known joint" : "Confirm";
  byId("confirm").disabled = !typed && (isMarking || !item || !canConfirm(item));
  byId("reject").disabled = isMarking || !item;
  byId("missed-text").textContent = isMarking ? "Stop marking" : "Mark a missed defect";
  byId("missed").ariaPressed = isMarking;
  Object.assign(byId("whole"), { ariaPressed: stage.withWhole, disabled: !item?.whole_frame });
  Object.assign(byId("heat"), { ariaPressed: stage.withHeat, disabled: !item?.heat_map });
  if (showing.isReady) document.body.dataset.ready = isMarking ? "box" : showing.item.key;
  else delete document.body.dataset.ready;
  drawClasses(isMarking ? null : item);
}

function drawClasses(item) {
  const names = survey.classes.filter(Boolean), keyed = (index) => index in CLASS_KEYS && element("kbd", {}, CLASS_KEYS[index].toUpperCase());
  const make = (name) => element("button", { title: name, onclick: () => judge("relabelled", name) }, keyed(survey.classes.indexOf(name)), ` ${name}`);
  for (const button of keepButtons(byId("classes"), names, make)) button.ariaPressed = item?.reviewed_class === button.name;
  keepButtons(byId("class-names"), names, (value) => element("option", { value }));
  const makeSeverity = (name) => element("button", { className: name, onclick: () => answer(name) }, keyed(data.severities.indexOf(name)), ` ${name}`);
  keepButtons(byId("severities"), data.severities, makeSeverity);
  byId("classes").hidden = Boolean(question);
  byId("severities").hidden = !question;
}

// A verdict goes to what is on screen now, and once. It is never kept for a picture that comes later.
async function judge(verdict, label, severity) {
  const mine = showing, { item } = mine, { box, camera } = strip;
  if (box ? verdict !== "relabelled" : !item) return;
  if (!mine.isReady) return mine.isSaving || survey.isOutOfReach || say("Not saved: the picture was not on screen yet.", "asking");
  if (box && !strip.showsBox) return say("Not saved: put the box on a picture of the rail.", "asking");
  Object.assign(mine, { isReady: false, isSaving: true });
  question = offeredUndo = null;
  byId("note").blur();
  say("Saving…");
  draw();
  try {
    const saved = await inTurn(() => saveChange(box ? "missed" : "review", { ...(box ? { ...box, camera } : asSeen(item)), verdict, label, severity }));
    say(`Saved: ${saved.key.replace("-", " ")} ${saved.now}.`);
    await notes.untilTyped();
    if (mine === showing && box) startMarking(false);
    else if (mine === showing) show(list.nextOpen(item));
  } catch (error) {
    const usual = error.answer?.usual_severity;
    if (mine !== showing) return say(`${box ? "The missed defect" : nameOf(item)} was not saved. ${error.message}`, "fault");
    if (usual) say(`${error.message}${usual === "medium" ? "" : ` It is usually ${usual}.`}`, "asking");
    else sayFault(error);
    if (error.answer?.has_changed) return show(survey.items.get(item.key) ?? list.nextOpen(item));
    question = usual && { label };
    Object.assign(mine, { isReady: true, isSaving: false });
    draw();
  }
}

const answer = (severity) => question && judge("relabelled", question.label, severity);

function confirmClass() {
  const typed = byId("label").value.trim();
  if (typed) judge("relabelled", typed);
  else if (showing.item && !strip.box && !canConfirm(showing.item)) say("The model gave no verdict to confirm. Choose a class, or reject it as sound.", "asking");
  else judge("confirmed");
}

function undo() {
  notes.saveAll();
  inTurn(async () => {
    const entry = ownEntries.at(-1) ?? offeredUndo;
    try {
      const undone = await post("undo", { entry });
      if (entry == null) {
        offeredUndo = undone.entry;
        return say(`The last change was made elsewhere or earlier: ${undone.what}. Undo again to take it back.`, "asking");
      }
      show(survey.items.get(undone.key) ?? survey.items.get(showing.item?.key));
      say(`Undone: ${undone.what}. It is now ${undone.now}.`);
    } catch (error) {
      sayFault(error);
      offeredUndo = null;
      if (!error.answer?.has_changed && !error.answer?.is_refused) return;
    }
    ownEntries.pop();
    remember("entries", ownEntries);
  });
}

function startMarking(isOn = !strip.box) {
  if (!strip.content || (isOn && showing.isSaving)) return;
  if (!isOn) {
    const { middle } = strip;
    show(survey.items.get(showing.item?.key));
    return strip.stayAt(middle);
  }
  showing = { item: showing.item, isReady: true };
  question = null;
  stage.showLoupe();
  say(`Drag a box on the rail${matchMedia("(hover: none)").matches ? "" : ", or use the arrow keys and Shift"}. Then choose its class.`, "asking");
  strip.boxAt(strip.middle);
  strip.canvas.scrollIntoView({ block: "nearest" });
  draw();
}

function step(way) {
  const next = showing.item ? list.beside(showing.item, way) : list.items.at(way > 0 ? 0 : -1);
  if (next) pick(next.key);
  else say(`This is the ${way > 0 ? "last" : "first"} in the list.`);
}

async function goTo(text) {
  const [, kind = list.queue, number] = text.trim().toLowerCase().match(/^(finding|missed|uncertain|sample|photo)?[\s#-]*(\d+)$/) ?? [];
  if (number) {
    const key = `${kind}-${Number(number)}`;
    return survey.items.has(key) ? pick(key) : say(`There is no ${kind} ${number}.`, "fault");
  }
  const { chainage_m: metres, place } = await post("find", { text, camera: strip.camera });
  const away = (item) => Math.abs(item.chainage_m - metres);
  const [nearest] = list.items.filter((item) => item.chainage_m != null).sort((a, b) => away(a) - away(b));
  if (nearest) show(nearest);
  if (place != null) strip.stayAt(place);
  const found = nearest && `The nearest in the list is ${nameOf(nearest).toLowerCase()}, ${away(nearest).toFixed(1)} m away.`;
  say([place == null && strip.content && `The strip does not reach ${text}.`, found ?? "Nothing in the list has a chainage."].filter(Boolean).join(" "));
}

function changeView(name) {
  stage[name] = !stage[name];
  if (showing.item && !strip.box && !showing.isSaving) stage.show(showing.item).then(() => showing.isReady || show(showing.item), sayFault);
  draw();
}

function cancel() {
  if (question) question = null;
  else if (strip.box) startMarking(false);
  say("");
  draw();
}

const focusOn = (id) => () => { byId(id).focus(); byId(id).select?.(); };
const zoom = (factor) => () => (strip.box || document.activeElement === strip.canvas ? strip : stage).zoomBy(factor);
const ACTIONS = {
  c: confirmClass,
  r: () => judge("rejected"),
  u: undo,
  m: () => {
    say("");
    startMarking();
  },
  w: () => changeView("withWhole"),
  h: () => changeView("withHeat"),
  l: focusOn("label"),
  n: focusOn("note"),
  g: focusOn("go"),
  s: () => (document.activeElement === strip.canvas ? strip.canvas.blur() : strip.canvas.focus()),
  "+": zoom(2),
  "=": zoom(2),
  "-": zoom(1 / 2),
  arrowleft: () => step(-1),
  arrowright: () => step(1),
  escape: cancel,
};
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

function onKeyInField(key, field) {
  if (key === "escape" && field.id === "note") notes.cancel();
  if (key === "escape" && field.id !== "note") field.value = "";
  if (key === "enter" && field.id === "label" && field.value.trim()) confirmClass();
  if (key === "enter" && field.id === "go" && field.value.trim()) goTo(field.value).catch(sayFault);
  if (key === "enter" || key === "escape") field.blur();
  if (key === "escape") draw();
}

function onKey(event) {
  const key = (event.key ?? "").toLowerCase(), { target } = event, keyedClass = survey.classes[CLASS_KEYS.indexOf(key)];
  if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  if (target.matches("input:not([type=range])")) return onKeyInField(key, target);
  if (key in ARROWS && target.matches(ARROWS[key][1] ? "select, input" : "input")) return;
  if (event.repeat && !(key in ARROWS)) return key === "tab" || event.preventDefault();
  if (key in ARROWS && strip.content && (strip.box || target === strip.canvas)) strip.onArrow(...ARROWS[key], event.shiftKey);
  else if (question && /^[1-5]$/.test(key)) answer(data.severities[key - 1]);
  else if (keyedClass && !question) judge("relabelled", keyedClass);
  else if (Object.hasOwn(ACTIONS, key)) ACTIONS[key]();
  else return;
  event.preventDefault();
}

function onNews() {
  list.update();
  const { item, isSaving } = showing, now = survey.items.get(item?.key);
  const isBusy = isSaving || strip.box || document.activeElement.matches("#note, #label");
  if (!isBusy && item && (!now || `${now.sighting}` !== `${item.sighting}`)) show(now ?? list.nextOpen(item));
  else draw();
  strip.draw();
}

async function follow() {
  const { version } = survey;
  try {
    await fetchNews();
    if (survey.isOutOfReach) {
      survey.isOutOfReach = false;
      say("Connected again.");
      notes.saveAll();
      if (!showing.isReady && !showing.isSaving) show(showing.item);
    }
    if (survey.version !== version || strip.isBehind) strip.ask();
    if (survey.version !== version && !showing.item && !strip.box) show(list.nextOpen());
  } catch (error) {
    survey.isOutOfReach = true;
    sayFault(error);
  }
  setTimeout(follow, NEWS_MS);
}

history.replaceState(null, "", location.pathname);  // the token is in a cookie now
takeNews(data);
survey.onNews = onNews;
notes.onFault = (error) => say(`A note is not saved yet. ${error.message}`, "fault");
list.onPick = strip.onPick = pick;
list.onQueue = (queue) => {
  const items = list.of(list.queue = queue);
  list.update();
  pick((items.find(isOpen) ?? items[0])?.key);
};
for (const id of FILTERS) byId(id).onchange = () => list.onQueue(list.queue);
for (const button of document.querySelectorAll("[data-key]")) button.onclick = ACTIONS[button.dataset.key];
byId("label").oninput = draw;
addEventListener("keydown", onKey);
list.update();
notes.saveAll();
show(survey.items.get(remembered("at")) ?? list.nextOpen());
setTimeout(follow, NEWS_MS);
