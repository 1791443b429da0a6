// The pictures of one item, which zoom. The stage is empty until all of them have come.
const MOST_ZOOM = 16, OUTLINE = "#ffe14d";

class Pane {
  constructor({ bitmap, place }, { caption, outline }) {
    Object.assign(this, { bitmap, canvas: element("canvas", { role: "img", ariaLabel: caption }), zoom: 1, x: 0.5, y: 0.5 });
    const [x, y, acrossX, acrossY, alongX, alongY] = place ?? [0, 0, 1, 0, 0, 1];
    const inPicture = ([across, along]) => [x + across * acrossX + along * alongX, y + across * acrossY + along * alongY];
    // In a whole frame, a box around the close-up leads the eye to a small mark.
    this.box = place ? [[0, 0], [1, 0], [1, 1], [0, 1]].map(inPicture) : [];
    this.corners = outline ? outline.split(" ").map((corner) => inPicture(corner.split(",").map(Number))) : this.box;
    this.figure = element("figure", { className: place && bitmap.width > bitmap.height ? "wide" : "" }, this.canvas, element("figcaption", {}, caption));
    onGestures(this.canvas, { drag: (by) => this.pan(by), zoom: (factor, at) => this.zoomBy(factor, at) });
  }

  get size() {
    const { clientWidth, clientHeight } = this.canvas, { width, height } = this.bitmap;
    const scale = this.zoom * Math.min(clientWidth / width, clientHeight / height);
    return { width: width * scale, height: height * scale };
  }

  pan(by) {
    this.x -= by.x / this.size.width;
    this.y -= by.y / this.size.height;
    this.draw();
  }

  // With no point to zoom about, it closes in on the mark.
  zoomBy(factor, at) {
    const before = this.size, mean = (axis) => this.corners.reduce((sum, corner) => sum + corner[axis], 0) / this.corners.length;
    this.zoom = clamp(this.zoom * factor, 1, MOST_ZOOM);
    if (at) {
      this.x += (at.x - this.canvas.clientWidth / 2) * (1 / before.width - 1 / this.size.width);
      this.y += (at.y - this.canvas.clientHeight / 2) * (1 / before.height - 1 / this.size.height);
    } else if (this.corners.length) {
      Object.assign(this, { x: mean(0), y: mean(1) });
    }
    this.draw();
  }

  draw() {
    const { context, width, height } = freshContext(this.canvas), size = this.size;
    if (!width || !height) return;
    const inside = (middle, shown) => (shown >= 1 ? 0.5 : clamp(middle, shown / 2, 1 - shown / 2));
    Object.assign(this, { x: inside(this.x, width / size.width), y: inside(this.y, height / size.height) });
    const left = width / 2 - this.x * size.width, top = height / 2 - this.y * size.height;
    context.imageSmoothingQuality = "high";
    context.drawImage(this.bitmap, left, top, size.width, size.height);
    const onScreen = ([x, y]) => [left + x * size.width, top + y * size.height];
    strokeOutline(context, this.box.map(onScreen), "#fff", 1);
    strokeOutline(context, this.corners.map(onScreen), OUTLINE, 1.5);
  }
}

const stage = {
  panes: [],
  loading: new AbortController(),
  withWhole: false,
  withHeat: false,

  // A compared finding stands beside its old self, and any other beside its whole frame.
  picturesOf(item) {
    const close = (each) => (this.withHeat && each.heat_map) || each.picture;
    const chosen = (each) => (this.withWhole && each.whole_frame) || close(each);
    const isPhone = matchMedia("(max-width: 560px)").matches;  // it has room for one
    const pictures = item.earlier ? [
      { path: chosen(item.earlier) && `old/${chosen(item.earlier)}`, outline: item.earlier.outline, caption: `Old: ${this.compared(item.earlier, data.old_filmed)}` },
      { path: chosen(item), outline: item.outline, caption: `New: ${this.compared(item, data.filmed)}` },
    ] : [
      { path: !(this.withWhole && item.whole_frame) && close(item), outline: item.outline, caption: joinedWords(this.withHeat && item.heat_map ? "Heat map" : item.whole_frame ? "Close up" : item.file, isFinding(item) && sizeOf(item)) },
      { path: (this.withWhole || !isPhone) && item.whole_frame, outline: item.outline, caption: item.kind === "missed" ? "The rail around it" : "Whole frame" },
    ];
    return pictures.filter((each) => each.path);
  },

  compared: (finding, filmed) => joinedWords(sizeOf(finding) || "size not known", classOf(finding), (finding.utc ?? filmed)?.slice(0, 10)),

  say(text) {
    this.loading.abort();
    for (const pane of this.panes.splice(0)) pane.bitmap.close();
    byId("stage").replaceChildren(element("p", {}, text));
  },

  // A missed defect is judged by an enlargement of its box, since the strip itself may be scrolled out of sight.
  showLoupe() {
    this.say("");
    byId("stage").replaceChildren(element("figure", {}, strip.loupe));
  },

  // It fails if the item's own picture does not come. Its whole frame or its old self may be missing.
  async show(item) {
    this.say("Loading…");
    const { signal } = this.loading = new AbortController(), wanted = this.picturesOf(item);
    const fetched = await Promise.allSettled(wanted.map((each) => fetchPicture(each.path, signal)));
    signal.throwIfAborted();
    const isNeeded = (each) => !each.path.startsWith("old/") && (each.path !== item.whole_frame || this.withWhole);
    const failed = fetched.find((each, index) => each.reason && isNeeded(wanted[index]));
    if (failed) {
      this.say("The picture did not come, so it cannot be judged.");
      throw failed.reason;
    }
    this.panes = wanted.flatMap((each, index) => (fetched[index].value ? [new Pane(fetched[index].value, each)] : []));
    const lacking = item.picture ? [] : [element("p", {}, "The survey has no picture of this.")];
    byId("stage").replaceChildren(...this.panes.map((pane) => pane.figure), ...lacking);
    this.draw();
  },

  draw() { for (const pane of this.panes) pane.draw(); },
  zoomBy(factor) { for (const pane of this.panes) pane.zoomBy(factor); },
};
new ResizeObserver(() => stage.draw()).observe(byId("stage"));
