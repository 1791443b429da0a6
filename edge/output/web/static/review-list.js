// The queues, their filters and the list. Only the rows in sight exist, so a long list costs no more than a short one.
const QUEUES = { finding: "Findings", uncertain: "Uncertain", sample: "Sample", photo: "Photos" };
const ROW_HEIGHT = 48, FILTERS = ["state", "sort", "of-class", "of-severity", "of-change"];
const queueOf = (item) => (isFinding(item) ? "finding" : item.kind);
const asPassed = (a, b) => a.sighting[0] - b.sighting[0] || a.sighting[1] - b.sighting[1] || a.number - b.number || a.key.localeCompare(b.key);
const bySureness = (a, b) => b.confidence - a.confidence;
const SORTS = {
  track: () => 0,
  severity: (a, b) => data.severities.indexOf(b.severity) - data.severities.indexOf(a.severity) || bySureness(a, b),
  sure: bySureness,
  unsure: (a, b) => bySureness(b, a),
  size: (a, b) => lengthMm(b) - lengthMm(a),
};

// Keeps each button while its name stays, so that a redraw between a press and its release loses no click.
function keepButtons(parent, names, make) {
  const had = new Map([...parent.children].map((button) => [button.name, button]));
  const buttons = names.map((name) => had.get(name) ?? Object.assign(make(name), { name }));
  for (const button of had.values()) if (!buttons.includes(button)) button.remove();
  buttons.forEach((button, index) => { if (parent.children[index] !== button) parent.insertBefore(button, parent.children[index] ?? null); });
  return buttons;
}

function setOptions(select, any, names) {
  const { value } = select, wanted = ["", ...new Set([...names, value].filter(Boolean))];
  if (wanted.join("\n") === [...select.options].map((option) => option.value).join("\n")) return;
  select.replaceChildren(...wanted.map((name) => element("option", { value: name }, name || any)));
  select.value = value;
}

const list = {
  queue: "finding",
  items: [],  // those of the queue that pass the filters, in order
  current: null,
  left: 0,  // to review, in all queues
  onPick: () => {},
  onQueue: () => {},

  get order() {
    const first = SORTS[byId("sort").value];
    return (a, b) => first(a, b) || asPassed(a, b);
  },

  of(queue) {
    const [state, , label, severity, change] = FILTERS.map((id) => byId(id).value);
    const passes = (item) => queueOf(item) === queue && (!label || classOf(item) === label) && (!severity || item.severity === severity)
      && (!change || item.change === change) && (!state || (state === "note" ? item.note : isOpen(item) === (state === "open")));
    return [...survey.items.values()].filter(passes).sort(this.order);
  },

  // `from` need not be in the list any more, as when a verdict has taken it out of the filter.
  beside(from, way) {
    const order = this.order, isBeyond = (item) => item.key !== from.key && way * order(item, from) > 0;
    return way > 0 ? this.items.find(isBeyond) : this.items.findLast(isBeyond);
  },

  nextOpen(from) {
    const order = this.order, open = this.items.filter((item) => isOpen(item) && item.key !== from?.key);
    const here = (from && open.find((item) => order(item, from) > 0)) ?? open[0];
    return here ?? Object.keys(QUEUES).flatMap((queue) => (queue === this.queue ? [] : this.of(queue))).find(isOpen);
  },

  reveal(item) {
    this.queue = queueOf(item);
    this.update();
    if (this.items.some((each) => each.key === item.key)) return;
    for (const id of FILTERS) if (id !== "sort") byId(id).value = "";
    this.update();
  },

  update() {
    const counts = Object.fromEntries(Object.keys(QUEUES).map((queue) => [queue, { all: 0, done: 0 }])), labels = new Set();
    for (const item of survey.items.values()) {
      counts[queueOf(item)].all += 1;
      counts[queueOf(item)].done += !isOpen(item);
      labels.add(classOf(item));
    }
    this.left = Object.values(counts).reduce((sum, { all, done }) => sum + all - done, 0);
    setOptions(byId("of-class"), "Any class", [...labels].sort());
    setOptions(byId("of-severity"), "Any severity", data.severities.toReversed());
    remember("filters", FILTERS.map((id) => byId(id).value));
    this.items = this.of(this.queue);
    const queues = Object.keys(QUEUES).filter((queue) => queue !== "photo" || counts.photo.all);
    const make = (queue) => element("button", { onclick: () => this.onQueue(queue) }, `${QUEUES[queue]} `, element("span"));
    for (const button of keepButtons(byId("queues"), queues, make)) {
      const { all, done } = counts[button.name];
      Object.assign(button, { ariaPressed: button.name === this.queue, disabled: !all }).lastChild.textContent = `${done}/${all}`;
    }
    const missing = survey.photosMissing && `Photos that cannot be labelled, since their files are not where they were inspected: ${survey.photosMissing}`;
    byId("count").textContent = joinedWords(`${this.items.length} of ${counts[this.queue].all} shown`, missing);
    byId("rows").style.height = `${this.items.length * ROW_HEIGHT}px`;
    this.draw();
  },

  scrollTo(key) {
    const box = byId("list"), top = this.items.findIndex((item) => item.key === key) * ROW_HEIGHT;
    this.current = key;
    if (top >= 0) box.scrollTop = clamp(box.scrollTop, top + ROW_HEIGHT - box.clientHeight, top);
    this.draw();
  },

  draw() {
    const box = byId("list"), first = Math.max(0, Math.floor(box.scrollTop / ROW_HEIGHT) - 2);
    const shown = this.items.slice(first, first + Math.ceil(box.clientHeight / ROW_HEIGHT) + 5);
    const make = (key) => element("button", { onclick: () => this.onPick(key) }, element("b"), element("small"));
    keepButtons(byId("rows"), shown.map((item) => item.key), make).forEach((row, index) => {
      const item = shown[index], [title, detail] = row.children, isCurrent = item.key === this.current;
      Object.assign(row, { className: `${item.severity} ${isOpen(item) ? "" : "done"}`, ariaCurrent: isCurrent, tabIndex: isCurrent ? 0 : -1 });
      row.style.top = `${(first + index) * ROW_HEIGHT}px`;
      title.textContent = `${item.kind === "missed" ? "Missed " : ""}${item.number} ${classOf(item)}`;
      detail.textContent = joinedWords(item.chainage ?? item.file, isFinding(item) && item.severity, isOpen(item) ? item.change : item.review, item.note && "note");
    });
  },
};

remembered("filters", []).forEach((value, index) => {
  const select = byId(FILTERS[index]);
  if (!select.length) select.append(element("option", {}, value));
  select.value = value;
});
byId("of-change").hidden = !data.old;
if (!data.old) byId("of-change").value = "";
byId("list").onscroll = () => list.draw();
new ResizeObserver(() => list.draw()).observe(byId("list"));
