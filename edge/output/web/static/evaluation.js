"use strict";
const legend = { orientation: "h", y: 1.02, yanchor: "bottom" };

function curves(id, byClass, xaxis) {
  const traces = Object.entries(byClass).map(([name, curve]) => ({
    name: plain(name), x: curve.false_alarms, y: curve.recall, text: curve.threshold, mode: "lines",
    hovertemplate: "recall %{y:.0%} at %{x:.1%}<br>threshold %{text}",
  }));
  const yaxis = axis("recall", { range: [0, 1.02], tickformat: ".0%" });
  chart(id, traces, { xaxis: { ...xaxis, tickformat: ".0%" }, yaxis, legend, showlegend: true });
}

curves("roc", data.roc, axis("of the other classes", { range: [-0.01, 1] }));
if (byId("alarms")) curves("alarms", data.alarms, axis("of healthy pictures", { range: [-0.002, 0.2] }));
if (byId("learning")) {
  const names = { loss: "training loss", held_out_loss: "held-out loss", held_out_accuracy: "held-out accuracy" };
  const x = data.history.map((_, index) => index + 1);
  const traces = Object.entries(names).map(([key, name]) => ({ name, x, y: data.history.map((epoch) => epoch[key]) }));
  chart("learning", traces, { xaxis: axis("epoch"), yaxis: axis("", { rangemode: "tozero" }), legend });
}
