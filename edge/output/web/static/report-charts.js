"use strict";
const SEVERITIES = ["none", "low", "medium", "high", "critical"];
const STRETCH_TONES = { "partly inspected": "partly", uncertain: "unsure", "not inspected": "unseen" };
const REACH_PX = 22;  // half a fingertip
const severityName = (severity) => (severity === "none" ? "no alarm" : severity);
const xy = (points) => ({ x: points.map(([x]) => x), y: points.map(([, y]) => y) });
const isFinding = (row) => "severity" in row;

function padded(values, least) {
  const [low, high] = [Math.min, Math.max].map((pick) => (values.length ? values.reduce((a, b) => pick(a, b)) : 0));
  return [low - 0.06 * (high - low) - least, high + 0.06 * (high - low) + least];
}

function distanceToSegment([x, y], [ax, ay], [bx, by]) {
  const along = Math.min(1, Math.max(0, ((x - ax) * (bx - ax) + (y - ay) * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2 || 1)));
  return Math.hypot(x - ax - along * (bx - ax), y - ay - along * (by - ay));
}

// A chart of findings over stretches. A subclass gives `points` of a row, the `passed` track, `layout` and `whole` ranges.
class SurveyChart {
  constructor(id, onPick) {
    Object.assign(this, { id, node: byId(id), findings: [], chosen: null, ranges: null });
    this.node.addEventListener("click", (event) => { const row = this.rowAt(event); if (row) onPick(row); });
    for (const button of this.node.parentNode.querySelectorAll("[data-zoom]")) {
      button.onclick = () => this.move(Number(button.dataset.zoom), Number(button.dataset.shift ?? 0));
    }
  }

  show(findings) {
    this.findings = findings.filter((finding) => this.points(finding).length);
    if (this.chosen && isFinding(this.chosen) && !findings.includes(this.chosen)) this.chosen = null;
    this.draw();
  }

  // Rings the row, and goes near enough to tell it from its neighbours.
  choose(row) {
    const points = this.points(row);
    this.chosen = points.length ? row : null;
    this.ranges = this.chosen && this.whole.map(([low, high], side) => {
      const [start, end] = padded(points.map((point) => point[side]), 0), half = Math.min((high - low) / 2, this.near[side]);
      return end - start + 2 * half >= high - low ? [low, high] : [start - half, end + half];
    });
    this.draw();
  }

  // A `factor` of 0 shows everything again.
  move(factor, shift) {
    this.ranges = factor ? (this.ranges ?? this.whole).map(([low, high]) => {
      const middle = (low + high) / 2 + shift * (high - low);
      return [middle - (factor * (high - low)) / 2, middle + (factor * (high - low)) / 2];
    }) : null;
    this.draw();
  }

  draw() {
    const isNew = !this.node.on, ranges = (this.ranges ?? this.whole).map((range) => [...range]);
    chart(this.id, [this.passed(), ...this.stretchLines(), ...this.markers(), this.ring()], { showlegend: false, ...this.layout(ranges) }, []);
    if (isNew) this.node.on("plotly_relayout", (change) => this.follow(change));
  }

  follow(change) {
    if (!Object.keys(change).some((key) => key.includes("axis"))) return;
    const isReset = Object.keys(change).some((key) => /(autorange|range)$/.test(key));
    this.ranges = isReset ? null : [this.node.layout.xaxis.range, this.node.layout.yaxis.range];
    this.draw();
  }

  markers() {
    const size = this.findings.length > 500 ? 6 : 11;
    return SEVERITIES.map((severity) => {
      const chosen = this.findings.filter((finding) => finding.severity === severity);
      return {
        ...xy(chosen.map((finding) => this.points(finding)[0])), mode: "markers", hoverinfo: "text", meta: "findings",
        text: chosen.map((finding) => plain(`${finding.id} ${finding.class}, ${finding.place.text}`)),
        marker: {
          color: tone(severity), size, line: { color: "#fff", width: size > 6 ? 1 : 0 },
          symbol: chosen.map((finding) => (this.isEstimate(finding) ? "circle-open" : "circle")),
        },
      };
    });
  }

  // Each kind's stretches as one broken line. Its markers show those that are too short to draw.
  stretchLines() {
    return Object.entries(STRETCH_TONES).map(([kind, name]) => {
      const parts = data.stretches.filter((stretch) => stretch.kind === kind);
      const drawn = parts.flatMap((part) => [...this.points(part), [null, null]].map((point) => [...point, part]));
      return {
        ...xy(drawn), mode: "lines+markers", hoverinfo: this.stretchHover, line: { color: tone(name), width: this.width },
        text: drawn.map((point) => plain(`${kind}: ${point[2].reason}`)),
        marker: { symbol: "line-ns", size: this.width * 0.7, line: { color: tone(name), width: 2 } },
      };
    });
  }

  ring() {
    const points = this.chosen ? this.points(this.chosen) : [];
    const marker = { symbol: "circle-open", size: 28, color: tone("accent"), line: { width: 3 } };
    return { ...xy([...points.slice(0, 1), ...points.slice(1).slice(-1)]), mode: "markers", hoverinfo: "skip", meta: "ring", marker };
  }

  // A finding within reach goes before any stretch, however near that is.
  rowAt({ clientX, clientY }) {
    const { xaxis, yaxis } = this.node._fullLayout, box = this.node.getBoundingClientRect();
    const spot = [clientX - box.left - xaxis._offset, clientY - box.top - yaxis._offset];
    const distance = (row) => {
      const pixels = this.points(row).map(([x, y]) => [xaxis.l2p(x), yaxis.l2p(y)]);
      return pixels.reduce((least, point, index) => Math.min(least, distanceToSegment(spot, point, pixels[index + 1] ?? point)), Infinity);
    };
    const nearest = (rows) => rows.map((row) => [distance(row), row]).filter(([pixels]) => pixels <= REACH_PX).sort((a, b) => a[0] - b[0])[0]?.[1];
    return nearest(this.findings) ?? nearest(data.stretches);
  }
}

class MapChart extends SurveyChart {
  width = 8;
  stretchHover = "skip";  // findings lie on the same line
  near = [4e-4, 4e-4];
  known = data.trail.filter(([latitude]) => latitude != null);
  // Left to itself, the range of a line that runs due north would be whole degrees wide.
  whole = [0, 1].map((side) => padded(this.known.map((each) => this.point(each)[side]), 2e-5));

  point([latitude, longitude]) {
    const first = this.known[0][1];
    return latitude == null ? [null, null] : [((longitude - first + 540) % 360) - 180 + first, latitude];
  }

  points(row) {
    return (row.way ?? (row.position ? [row.position.point] : [])).map((each) => this.point(each));
  }

  isEstimate() { return false; }

  passed() {
    return {
      ...xy(data.trail.map((each) => this.point(each))), mode: data.passages.length ? "lines" : "markers", hoverinfo: "skip",
      line: { color: tone("seen"), width: 4 }, marker: { color: tone("seen"), size: 5 },
    };
  }

  layout([east, north]) {
    const degrees = { ticksuffix: "°", nticks: 4, exponentformat: "none" }, scaleratio = 1 / Math.cos((this.known[0][0] * Math.PI) / 180);
    return { xaxis: axis("", { ...degrees, range: east }), yaxis: axis("", { ...degrees, range: north, scaleanchor: "x", scaleratio }) };
  }
}

class StripChart extends SurveyChart {
  width = 18;
  stretchHover = "text";
  near = [25, Infinity];
  classes = [...new Set(data.findings.map((finding) => finding.class))].sort().reverse();
  whole = [
    padded([...data.passages.flat(), ...[...data.findings, ...data.stretches].flatMap((row) => xy(this.points(row)).x)], 0.3),
    [-0.6, this.classes.length + 0.6],
  ];

  points(row) {
    if (!isFinding(row)) return (row.span ?? []).map((end) => [end, 0]);
    return row.at == null ? [] : [[row.at, 1 + this.classes.indexOf(row.class)]];
  }

  isEstimate(finding) { return !finding.place.is_measured; }

  passed() {
    const points = data.passages.flatMap(([start, end]) => [[start, 0], [end, 0], [null, null]]);
    return { ...xy(points), mode: "lines", hoverinfo: "skip", line: { color: tone("seen"), width: this.width } };
  }

  layout([range]) {
    const titles = { chainage: "chainage", metres: "metres from the start", seconds: "seconds", photos: "photo" };
    const ticks = data.unit === "chainage" ? chainageTicks(range, data.chainage_form, Math.min(7, this.node.clientWidth / 90)) : {};
    const names = ["coverage", ...this.classes].map((name) => plain(name.length > 18 ? `${name.slice(0, 17)}…` : name));
    return {
      xaxis: axis(titles[data.unit], { exponentformat: "none", range, ...ticks }),
      yaxis: axis("", { tickvals: [...names.keys()], ticktext: names, range: [...this.whole[1]], fixedrange: true }),
    };
  }
}
