"use strict";
const PAGE = 50, MOST_PRINTED = 2000;

class PagedTable {
  constructor(id, toRow, none) {
    Object.assign(this, { id, toRow, none, rows: [], start: 0, chosen: null });
    addEventListener("beforeprint", () => this.draw(0, MOST_PRINTED));
    addEventListener("afterprint", () => this.draw(this.start, PAGE));
  }

  show(rows, start = 0) {
    Object.assign(this, { rows, start: start < rows.length ? start : 0 });
    this.draw(this.start, PAGE);
  }

  reveal(row) {
    const index = this.rows.indexOf(row);
    this.chosen = row;
    this.show(this.rows, index - (index % PAGE));
    const node = byId(this.id).tBodies[0].rows[index % PAGE];
    node.scrollIntoView({ block: "center" });
    node.focus({ preventScroll: true });
  }

  draw(start, count) {
    const shown = this.rows.slice(start, start + count), total = this.rows.length;
    byId(this.id).tBodies[0].replaceChildren(...shown.map((row) =>
      Object.assign(this.toRow(row), { tabIndex: -1, className: row === this.chosen ? "chosen" : "" })));
    byId(this.id).hidden = !total;
    const turn = (to) => () => {
      this.show(this.rows, to);
      byId(this.id).tBodies[0].rows[0].focus({ preventScroll: true });
      byId(this.id).scrollIntoView();
    };
    const buttons = [["Previous", start - count], ["Next", start + count]].map(([name, to]) =>
      element("button", { disabled: to < 0 || to >= total, onclick: turn(to) }, name));
    const words = total ? `${start + 1} to ${start + shown.length} of ${total}` : this.none;
    byId(`${this.id}-pager`).replaceChildren(...(total > count ? buttons : []), words);
  }
}

const small = (...children) => children.some(Boolean) && element("small", {}, ...children);

function detail(name, ...children) {
  const cell = element("td", { className: "detail" }, ...children);
  if (name) cell.dataset.name = name;
  return cell;
}

function coordinates(position) {
  const properties = { className: "coordinates", href: position?.map, target: "_blank", rel: "noreferrer", title: "Open the map" };
  return position && element("a", properties, position.point.map((degrees) => degrees.toFixed(6)).join(", "));
}

function illustration(shown, alt) {
  if (!shown) return null;
  const { url, width, height, outline } = shown;
  const node = element("span", { className: "illustration" }, element("img", { src: url, alt, width, height }));
  if (outline) {
    const [svg, polygon] = ["svg", "polygon"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    polygon.setAttribute("points", outline);
    node.appendChild(svg).append(polygon);
  }
  return node;
}

function pictures(finding) {
  const shown = [illustration(finding.picture, "Close-up"), illustration(finding.heat_map, "Heat map"), illustration(finding.frame, "Its surroundings")];
  if (!shown.some(Boolean)) return small("no picture");
  const button = element("button", { className: "enlarge", ariaLabel: `Enlarge the pictures of finding ${finding.id}` }, ...shown);
  button.dataset.title = `No. ${finding.id}: ${[finding.class, finding.place.text, finding.size].filter(Boolean).join(", ")}`;
  return button;
}

const chartLink = (canDraw, onclick) =>
  element("td", { className: "screen detail" }, canDraw && element("a", { href: "#where", className: "locate", onclick }, "Show on chart"));

function findingRow(finding, onLocate) {
  const isRejected = finding.review === "rejected";
  return element("tr", { id: `finding-${finding.id}` },
    element("td", {}, String(finding.id)), element("td", { className: "illustrated" }, pictures(finding)),
    element("td", {}, element("b", {}, finding.class), small(finding.code && `code ${finding.code}`),
      finding.called !== finding.class && small(`model: ${finding.called || "no verdict"}`)),
    element("td", {}, element("span", { className: `badge ${finding.severity}` }, isRejected ? "rejected" : severityName(finding.severity)),
      finding.size && element("small", { className: "size" }, finding.size)),
    detail("", element(finding.place.is_measured ? "b" : "i", {}, finding.place.text), finding.rail && `, ${finding.rail}`,
      small(coordinates(finding.position)), small(finding.origin), small(finding.where)),
    detail("confidence", finding.review !== "added" && percent(finding.confidence)),
    detail("", finding.review, small(finding.change), small(finding.change_note), small(finding.note)),
    chartLink(finding.at != null || finding.position, onLocate));
}

function stretchRow(stretch, onLocate) {
  const { length_m, seconds } = stretch, [start, end] = stretch.ends.map(coordinates);
  const length = length_m == null ? "unknown" : length_m < 0.01 ? "under 1 cm" : `${length_m.toFixed(length_m < 1 ? 2 : 1)} m`;
  return element("tr", {},
    element("td", {}, element("b", {}, stretch.reason), small(stretch.kind)),
    element("td", { className: "length" }, length, small(seconds >= 0.05 && `${seconds.toFixed(1)} s of video`)),
    detail("", stretch.place, stretch.rail && `, ${stretch.rail}`, small(stretch.origin), small(stretch.where)),
    detail("", start && small("from ", start), end && small("to ", end), !start && !end && small("no position")),
    chartLink(stretch.span || stretch.way.length > 0, onLocate));
}
