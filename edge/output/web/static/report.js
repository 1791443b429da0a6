"use strict";
const PAGE = 50, MOST_PRINTED = 2000;
const FILTERS = ["class", "severity", "review", "change"].filter(byId);
const ORDERS = {
  severity: (a, b) => SEVERITIES.indexOf(b.severity) - SEVERITIES.indexOf(a.severity),
  at: (a, b) => (a.at ?? Number.MAX_VALUE) - (b.at ?? Number.MAX_VALUE),
  class: (a, b) => a.class.localeCompare(b.class),
  confidence: (a, b) => b.confidence - a.confidence,
  id: (a, b) => (Number(a.id) || Infinity) - (Number(b.id) || Infinity),
};
let way = 1;

class PagedTable {
  constructor(id, toRow, none) {
    Object.assign(this, { id, toRow, none, rows: [], start: 0 });
    addEventListener("beforeprint", () => this.draw(0, MOST_PRINTED));
    addEventListener("afterprint", () => this.draw(this.start, PAGE));
  }

  show(rows, start = 0) {
    Object.assign(this, { rows, start });
    this.draw(start, PAGE);
  }

  draw(start, count) {
    const shown = this.rows.slice(start, start + count), total = this.rows.length;
    byId(this.id).tBodies[0].replaceChildren(...shown.map(this.toRow));
    byId(this.id).hidden = !total;
    const turn = (to) => () => { this.show(this.rows, to); byId(this.id).scrollIntoView(); };
    const buttons = [["Previous", start - count], ["Next", start + count]].map(([name, to]) =>
      element("button", { disabled: to < 0 || to >= total, onclick: turn(to) }, name));
    const words = total ? `${start + 1} to ${start + shown.length} of ${total}` : this.none;
    byId(`${this.id}-pager`).replaceChildren(...(total > count ? buttons : []), words);
  }
}

function detail(name, ...children) {
  const cell = element("td", { className: "detail" }, ...children);
  if (name) cell.dataset.name = name;
  return cell;
}

function findingRow(finding) {
  const small = (text) => text && element("small", {}, text);
  const pictures = element("td", { className: "pictures", onclick: () => pictures.classList.toggle("large") },
    finding.picture ? element("img", { src: finding.picture, alt: "picture" }) : small("no picture"),
    finding.heat_map && element("img", { src: finding.heat_map, alt: "heat map" }));
  const position = finding.latitude != null && `${finding.latitude.toFixed(6)}, ${finding.longitude.toFixed(6)}`;
  const isRejected = finding.review === "rejected";
  return element("tr", { id: `finding-${finding.id}` },
    element("td", {}, String(finding.id)), pictures,
    element("td", {}, element("b", {}, finding.class), finding.called !== finding.class && small(`model: ${finding.called || "no verdict"}`)),
    element("td", {}, element("span", { className: `badge ${finding.severity}` }, isRejected ? "rejected" : severityName(finding.severity))),
    detail("code", finding.code),
    detail("", element(finding.place.is_measured ? "b" : "i", {}, finding.place.text), finding.rail && `, ${finding.rail}`, small(position), small(finding.where)),
    detail("confidence", finding.review !== "added" && percent(finding.confidence)),
    detail("", finding.review, small(finding.change), small(finding.change_note), small(finding.note)));
}

function stretchRow(stretch) {
  const length = stretch.length_m == null ? "unknown" : `${stretch.length_m.toFixed(1)} m`;
  return element("tr", {}, ...[stretch.kind, stretch.reason, length, stretch.place, stretch.rail, stretch.where].map((text) => element("td", {}, text)));
}

const findingsTable = new PagedTable("findings", findingRow, data.findings.length ? "No finding fits." : "No findings in what was seen.");

function refresh() {
  const words = byId("search").value.toLowerCase(), order = byId("sort").value;
  const fits = (finding) => FILTERS.every((key) => ["", finding[key]].includes(byId(key).value)) &&
    [finding.id, finding.class, finding.chainage, finding.code, finding.note, finding.where].join(" ").toLowerCase().includes(words);
  findingsTable.show(data.findings.filter(fits).sort((a, b) => way * ORDERS[order](a, b) || ORDERS.at(a, b)));
  const isRising = (way > 0) !== ["severity", "confidence"].includes(order);
  for (const heading of document.querySelectorAll("[data-sort]")) {
    heading.setAttribute("aria-sort", heading.dataset.sort !== order ? "none" : isRising ? "ascending" : "descending");
  }
}

function reveal(id) {
  for (const key of [...FILTERS, "search"]) byId(key).value = "";
  refresh();
  const index = findingsTable.rows.findIndex((finding) => finding.id === id);
  findingsTable.show(findingsTable.rows, index - (index % PAGE));
  byId(`finding-${id}`).querySelector(".pictures").classList.add("large");
  byId(`finding-${id}`).scrollIntoView({ block: "center" });
}

for (const key of FILTERS) {
  const values = [...new Set(data.findings.map((finding) => finding[key]))].filter(Boolean).sort();
  byId(key).append(new Option("all", ""), ...values.map((value) => new Option(key === "severity" ? severityName(value) : value, value)));
}
for (const key of [...FILTERS, "search"]) byId(key).oninput = refresh;
byId("sort").oninput = () => { way = 1; refresh(); };
for (const heading of document.querySelectorAll("[data-sort]")) {
  heading.onclick = () => {
    way = byId("sort").value === heading.dataset.sort ? -way : 1;
    byId("sort").value = heading.dataset.sort;
    refresh();
  };
}
refresh();
new PagedTable("stretches", stretchRow, "No gap or doubt.").show(data.stretches);

const standing = data.findings.filter((finding) => finding.review !== "rejected");
if (byId("map")) drawMap(standing);
drawStrip(standing);
for (const node of document.querySelectorAll(".js-plotly-plot")) {
  node.on("plotly_click", ({ points }) => points[0].customdata != null && reveal(points[0].customdata));
}
