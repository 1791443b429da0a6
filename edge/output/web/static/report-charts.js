"use strict";
const SEVERITIES = ["none", "low", "medium", "high", "critical"];
const STRETCH_TONES = { uncertain: "unsure", "not inspected": "unseen" };
const severityName = (severity) => (severity === "none" ? "no alarm" : severity);

function markers(findings, place, isEstimate = () => false) {
  const size = findings.length > 500 ? 6 : 10;
  return SEVERITIES.map((severity) => {
    const chosen = findings.filter((finding) => finding.severity === severity);
    return {
      x: chosen.map((finding) => place(finding)[0]), y: chosen.map((finding) => place(finding)[1]),
      customdata: chosen.map((finding) => finding.id), mode: "markers", hoverinfo: "text",
      text: chosen.map((finding) => plain(`${finding.id} ${finding.class}, ${finding.place.text}`)),
      marker: {
        color: tone(severity), size, line: { color: "#fff", width: size > 6 ? 1 : 0 },
        symbol: chosen.map((finding) => (isEstimate(finding) ? "circle-open" : "circle")),
      },
    };
  });
}

// Each kind's stretches as one broken line. Its markers show those that are too short to draw.
function stretchLines(points, width) {
  return Object.entries(STRETCH_TONES).map(([kind, name]) => {
    const parts = data.stretches.filter((stretch) => stretch.kind === kind);
    const drawn = parts.flatMap((part) => [...points(part), [null, null]].map((point) => [...point, part]));
    return {
      x: drawn.map((point) => point[0]), y: drawn.map((point) => point[1]), mode: "lines+markers", hoverinfo: "text",
      text: drawn.map((point) => plain(`${kind}: ${point[2].reason}`)), line: { color: tone(name), width },
      marker: { symbol: "line-ns", size: width * 0.7, line: { color: tone(name), width: 2 } },
    };
  });
}

function drawMap(findings) {
  const known = data.trail.filter(([latitude]) => latitude != null);
  const [firstLatitude, firstLongitude] = known[0];
  const point = ([latitude, longitude]) =>
    latitude == null ? [null, null] : [((longitude - firstLongitude + 540) % 360) - 180 + firstLongitude, latitude];
  const way = data.trail.map(point);
  const trail = {
    x: way.map(([x]) => x), y: way.map(([, y]) => y), mode: data.passages.length ? "lines" : "markers", hoverinfo: "skip",
    line: { color: tone("seen"), width: 4 }, marker: { color: tone("seen"), size: 5 },
  };
  const placed = markers(findings.filter((each) => each.latitude != null), (each) => point([each.latitude, each.longitude]));
  const degrees = { ticksuffix: "°", nticks: 4, exponentformat: "none" };
  const squash = 1 / Math.cos((firstLatitude * Math.PI) / 180);
  // Left to itself, the range of a line that runs due north would be whole degrees wide.
  const range = (side, least) => {
    const values = known.map((each) => point(each)[side]).sort((a, b) => a - b);
    const pad = 0.08 * (values[values.length - 1] - values[0]) + least;
    return [values[0] - pad, values[values.length - 1] + pad];
  };
  chart("map", [trail, ...stretchLines((part) => part.way.map(point), 8), ...placed], {
    showlegend: false, xaxis: axis("", { ...degrees, range: range(0, 2e-5) }),
    yaxis: axis("", { ...degrees, range: range(1, 2e-5), scaleanchor: "x", scaleratio: squash }),
  });
}

function drawStrip(findings) {
  const classes = [...new Set(findings.map((finding) => finding.class))].sort().reverse();
  const scale = data.unit === "chainage" ? data.chainage.metres : 1;
  const titles = { chainage: `chainage, ${data.chainage.unit}`, metres: "metres from the start", seconds: "seconds", photos: "photo" };
  const passed = {
    x: data.passages.flatMap(([start, end]) => [start / scale, end / scale, null]), y: data.passages.flatMap(() => [0, 0, null]),
    mode: "lines", hoverinfo: "skip", line: { color: tone("seen"), width: 18 },
  };
  const gaps = stretchLines((part) => (part.span ?? []).map((end) => [end / scale, 0]), 18);
  const drawn = findings.filter((finding) => finding.at != null);
  const place = (finding) => [finding.at / scale, 1 + classes.indexOf(finding.class)];
  const names = ["coverage", ...classes].map((name) => plain(name.length > 18 ? `${name.slice(0, 17)}…` : name));
  chart("strip", [passed, ...gaps, ...markers(drawn, place, (finding) => !finding.place.is_measured)], {
    showlegend: false, xaxis: axis(titles[data.unit], { exponentformat: "none" }),
    yaxis: axis("", { tickvals: [...names.keys()], ticktext: names, range: [-0.6, names.length - 0.4], fixedrange: true }),
  });
}
