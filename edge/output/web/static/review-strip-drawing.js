// Draws a window of the strip. `view` gives the pixels of a place and of a lane.
const AXIS_HEIGHT = 20, MARGIN = 9, BAR = 6, LONG_ENOUGH_FOR_WORDS = 70;
const SEVERITY_ON_STEEL = { critical: "#f06bff", high: "#ff5c52", medium: "#ffa033", low: "#ffe14d", none: "#c3cad3" };
const pageColour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);
const isInView = (view, from, to) => view.x(to) >= 0 && view.x(from) <= view.width;
const cornersOf = (view, { lane, from, to, top, bottom }) =>
  [[from, top], [to, top], [to, bottom], [from, bottom]].map(([place, down]) => [view.x(place), view.y(lane, down)]);
const drawBox = (context, view, box) => strokeOutline(context, cornersOf(view, box), "#4df0ff", 2.5);

function hatching(context) {
  const tile = element("canvas", { width: 8, height: 8 }), pen = tile.getContext("2d");
  Object.assign(pen, { fillStyle: "#fff", strokeStyle: pageColour("unseen"), lineWidth: 2 }).fillRect(0, 0, 8, 8);
  pen.stroke(new Path2D("M-2 2L2-2M0 8L8 0M6 10L10 6"));
  return context.createPattern(tile, "repeat");
}

function drawChunks(context, view, chunks, bitmapOf) {
  for (const [id, lane, from, to, isForward] of chunks) {
    const bitmap = isInView(view, from, to) && bitmapOf(id), way = isForward ? 1 : -1;
    if (!bitmap) continue;
    context.save();  // a chunk's rows run along the rail
    const length = view.x(to) - view.x(from) + 0.5;
    context.transform(0, -way * view.laneHeight, way * length, 0, view.x(isForward ? from : to), view.y(lane, Number(isForward)));
    context.drawImage(bitmap, 0, 0, 1, 1);
    context.restore();
  }
}

function drawStrip(context, view, content, { bitmapOf, selected, box }) {
  const fillSpan = (from, to, top, height, least = 1) => {
    const left = Math.max(view.x(from), -10), right = Math.min(view.x(to), view.width + 10);
    if (right >= left) context.fillRect(Math.min(left, (left + right - least) / 2), top, Math.max(right - left, least), height);
  };
  const label = (text, x, y) => {
    Object.assign(context, { fillStyle: "#11151bd9" }).fillRect(x, y, context.measureText(text).width + 8, 16);
    Object.assign(context, { fillStyle: "#fff" }).fillText(text, x + 4, y + 8);
  };
  Object.assign(context, { fillStyle: pageColour("paper"), font: "12px system-ui, sans-serif", textBaseline: "middle" });
  context.fillRect(0, 0, view.width, view.height);

  context.fillStyle = "#59616d";
  for (const [lane, from, to] of content.kept) fillSpan(from, to, view.y(lane, 0), view.laneHeight);
  drawChunks(context, view, content.chunks, bitmapOf);

  const fills = { "not inspected": hatching(context), uncertain: pageColour("unsure") };
  for (const [only, from, to, kind, reason] of content.stretches) {
    for (const lane of only === null ? content.lanes.keys() : [only]) {
      context.fillStyle = fills[kind] ?? pageColour("line");
      fillSpan(from, to, view.y(lane, 1) + MARGIN, BAR, 2);
      if (kind === "not inspected") {
        context.globalAlpha = 0.3;
        fillSpan(from, to, view.y(lane, 0), view.laneHeight, 2);
        context.globalAlpha = 1;
      }
      const left = Math.max(view.x(from), 0);
      if (reason && Math.min(view.x(to), view.width) - left > context.measureText(reason).width + 8) label(reason, left, view.y(lane, 1) - 16);
    }
  }

  const tones = { sound: pageColour("seen"), hidden: pageColour("none"), odd: pageColour("high") };
  for (const [lane, place, isAbove, state] of content.fastenings) {
    context.fillStyle = tones[state] ?? tones.odd;
    fillSpan(place - 0.03, place + 0.03, isAbove ? view.y(lane, 0) - MARGIN + 1 : view.y(lane, 1) + 1, MARGIN - 2, 3);
  }

  drawMarks(context, view, content.marks.filter(([, , from, to]) => isInView(view, from, to)), selected, fillSpan, label);
  if (box) drawBox(context, view, box);
  content.lanes.forEach((name, lane) => name && label(name, 0, view.y(lane, 0.5) - 8));

  context.fillStyle = pageColour("ink");
  for (const [place, text] of content.ticks) {
    context.fillRect(view.x(place), 3, 1, AXIS_HEIGHT - 3);
    context.fillText(text, view.x(place) + 4, 10);
  }
}

// Each finding is outlined in its severity's colour. From afar it is a line, and the worst lie on top.
function drawMarks(context, view, marks, selected, fillSpan, label) {
  const layers = new Map(data.severities.map((severity) => [severity, []]));
  for (const mark of marks) {
    const item = survey.items.get(mark[0]);
    if (item && isOutlined(item)) layers.get(item.severity)?.push([item, ...mark]);
  }
  for (const [severity, layer] of layers) {
    const colour = SEVERITY_ON_STEEL[severity], drawn = new Set();
    for (const [item, , lane, from, to, outline] of layer) {
      const length = view.x(to) - view.x(from), pixel = `${lane} ${Math.round(view.x(from))}`;
      if (length >= 4) {
        const corners = outline?.map(([place, down]) => [view.x(place), view.y(lane, down)]);
        strokeOutline(context, corners ?? cornersOf(view, { lane, from, to, top: 0.1, bottom: 0.9 }), colour, 1.5);
        if (length > LONG_ENOUGH_FOR_WORDS) label(`${item.number} ${classOf(item)}`, Math.max(view.x(from), 0), view.y(lane, 0));
      } else if (!drawn.has(pixel)) {
        drawn.add(pixel);
        context.fillStyle = colour;
        fillSpan(from, to, view.y(lane, 0.2), 0.6 * view.laneHeight, 2);
      }
    }
  }
  const [, lane, from, to] = marks.find(([key]) => key === selected) ?? [];
  if (lane !== undefined) {
    const reach = 3 / view.scale;
    strokeOutline(context, cornersOf(view, { lane, from: from - reach, to: to + reach, top: 0, bottom: 1 }), "#fff", 2);
  }
}
