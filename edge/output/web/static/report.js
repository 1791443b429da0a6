"use strict";
const FILTERS = ["class", "severity", "camera", "task", "review", "change"].filter(byId);
const CONTROLS = [...FILTERS, "search", "sort"];
const ORDERS = {
  severity: (a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity),
  at: (a, b) => (a.at ?? Number.MAX_VALUE) - (b.at ?? Number.MAX_VALUE),
  class: (a, b) => a.class.localeCompare(b.class),
  confidence: (a, b) => b.confidence - a.confidence,
  id: (a, b) => (Number(a.id) || Infinity) - (Number(b.id) || Infinity),
};
const SLOW_FROM = 1000, TYPING_PAUSE_MS = 300;
let way = 1, typing;

const locate = (row) => () => charts.forEach((each) => each.choose(row));
const findingsTable = new PagedTable("findings", (row) => findingRow(row, locate(row)), data.findings.length ? "No finding fits." : "No findings in what was seen.");
const stretchesTable = new PagedTable("stretches", (row) => stretchRow(row, locate(row)), "No gap or doubt.");
const reveal = (row) => (isFinding(row) ? findingsTable : stretchesTable).reveal(row);
const charts = [...(byId("map") ? [new MapChart("map", reveal)] : []), new StripChart("strip", reveal)];

function refresh(start = 0) {
  const words = byId("search").value.trim().toLowerCase(), order = byId("sort").value;
  const fits = (finding) => FILTERS.every((key) => ["", finding[key]].includes(byId(key).value)) &&
    [finding.id, finding.class, finding.chainage, finding.rail, finding.code, finding.note, finding.where].join(" ").toLowerCase().includes(words);
  const rows = data.findings.filter(fits).sort((a, b) => way * ORDERS[order](a, b) || ORDERS.severity(a, b) || ORDERS.confidence(a, b) || ORDERS.at(a, b));
  findingsTable.show(rows, start);
  const charted = rows.filter((finding) => finding.review !== "rejected" || byId("review").value === "rejected");
  for (const each of charts) each.show(charted);
  sayWhatIsFiltered(rows.length, words);
  const isRising = (way > 0) !== ["severity", "confidence"].includes(order);
  for (const heading of document.querySelectorAll("[data-sort]")) {
    heading.setAttribute("aria-sort", heading.dataset.sort !== order ? "none" : isRising ? "ascending" : "descending");
  }
  remember();
}

function sayWhatIsFiltered(count, words) {
  const terms = FILTERS.filter((key) => byId(key).value).map((key) => `${key} ${byId(key).selectedOptions[0].text}`);
  if (words) terms.push(`search “${words}”`);
  const textContent = `Filtered by ${terms.join(", ")}. The charts and the list show ${count} of ${data.findings.length} findings.`;
  for (const note of document.querySelectorAll(".filtered")) Object.assign(note, { textContent, hidden: !terms.length });
  byId("clear").disabled = !terms.length;
}

// The browser's history keeps the controls and the list together, for Back and for a reload.
function remember() {
  history.replaceState({ values: Object.fromEntries(CONTROLS.map((key) => [key, byId(key).value])), way, start: findingsTable.start }, "");
}

function restore() {
  const { values = {}, start = 0, way: rememberedWay = 1 } = history.state ?? {};
  for (const key of CONTROLS) byId(key).value = values[key] ?? (key === "sort" ? "severity" : "");
  for (const key of FILTERS) byId(key).selectedIndex = Math.max(0, byId(key).selectedIndex);  // the file may have been written anew
  way = rememberedWay;
  refresh(start);
}

for (const key of FILTERS) {
  const present = new Set(data.findings.map((finding) => finding[key]));
  const values = key === "severity" ? SEVERITIES.filter((each) => present.has(each)).reverse() : [...present].filter(Boolean).sort();
  byId(key).append(new Option("all", ""), ...values.map((value) => new Option(key === "severity" ? severityName(value) : value, value)));
}
for (const key of FILTERS) byId(key).oninput = () => refresh();
byId("search").oninput = () => {
  clearTimeout(typing);
  if (data.findings.length < SLOW_FROM) refresh();
  else typing = setTimeout(() => refresh(), TYPING_PAUSE_MS);  // the charts would hold up every key
};
byId("sort").oninput = () => { way = 1; refresh(); };
byId("clear").onclick = () => {
  for (const key of [...FILTERS, "search"]) byId(key).value = "";
  refresh();
};
for (const heading of document.querySelectorAll("[data-sort]")) {
  heading.onclick = () => {
    way = byId("sort").value === heading.dataset.sort ? -way : 1;
    byId("sort").value = heading.dataset.sort;
    refresh();
  };
}
byId("findings-pager").addEventListener("click", remember);
addEventListener("hashchange", remember);
stretchesTable.show(data.stretches);
restore();
