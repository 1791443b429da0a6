"use strict";
const tone = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads tags and templates in its labels.
const plain = (text) => String(text).replace(/[&<>%]/g, (sign) => `&#${sign.charCodeAt(0)};`);
const axis = (title, more) => ({ title: { text: title, standoff: 6 }, gridcolor: "#eef0f3", zeroline: false, automargin: true, ...more });
const HAS_TOUCH = matchMedia("(any-pointer: coarse)").matches;

// Draws a chart, or draws it again. A finger on it scrolls the page, so only a mouse drags to zoom.
function chart(id, traces, layout, buttons = ["zoom2d", "pan2d", "resetScale2d"]) {
  const look = {
    margin: { l: 12, r: 16, t: 16, b: 48 }, font: { size: 12, color: tone("quiet") },
    hovermode: "closest", dragmode: HAS_TOUCH ? false : "zoom",
  };
  const displayModeBar = buttons.length && !HAS_TOUCH ? "hover" : false;
  Plotly.react(id, traces, { ...look, ...layout }, { responsive: true, displaylogo: false, displayModeBar, modeBarButtons: [buttons], showTips: false });
}

// A chart does not follow the paper's width by itself.
function sizeCharts(width, height) {
  for (const node of document.querySelectorAll(".js-plotly-plot")) Plotly.relayout(node, { width, height, autosize: !width });
}
addEventListener("beforeprint", () => sizeCharts(670, 238));
addEventListener("afterprint", () => sizeCharts(null, null));
