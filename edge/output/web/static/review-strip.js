// The rail as one strip that scrolls and zooms. The server sends only what lies in and beside the view.
const MOST_PIXELS_PER_M = 8000, MOST_BITMAPS = 320, MOST_LOADING = 3, BOX_M = 0.04, REACH_PIXELS = 22;

const strip = {
  canvas: byId("strip"),
  loupe: element("canvas", { role: "img", ariaLabel: "The rail around the box, enlarged" }),
  content: null,  // the server's last answer
  camera: null,
  middle: 0,  // in metres along the strip
  scale: 1000,  // pixels for a metre
  selected: null,
  box: null,  // around a missed defect, while one is being marked
  bitmaps: new Map(),
  loading: 0,
  following: null,  // the item to move to, once the server has said where it lies
  isBehind: false,  // the survey has gone on since the server read its strip
  isAskDue: false,
  isAsking: false,
  isDrawDue: false,
  onPick: () => {},

  get width() { return this.canvas.clientWidth || byId("rail").clientWidth; },

  get view() {
    const { scale, width, middle } = this, lanes = this.content.lanes.length;
    const room = lanes > 1 ? 64 : 104, pitch = room + 2 * MARGIN + BAR + 2;
    // From afar a rail would be a hair, so it is drawn broader than it is. From close by it shows at its true shape.
    const laneHeight = Math.max(room, scale * this.content.breadth), step = pitch + laneHeight - room;
    const x = (place) => width / 2 + (place - middle) * scale, y = (lane, down) => AXIS_HEIGHT + MARGIN + lane * step + down * laneHeight;
    return {
      scale, width, laneHeight, x, y,
      height: AXIS_HEIGHT + lanes * step,
      place: (point) => middle + (point.x - width / 2) / scale,
      lane: (point) => clamp(Math.floor((point.y - AXIS_HEIGHT) / step), 0, lanes - 1),
      down: (point, lane) => clamp((point.y - y(lane, 0)) / laneHeight, 0, 1),
    };
  },

  get limits() {
    const least = this.width / Math.max(this.content.length * 1.05, 0.5), tallest = 220 / Math.sqrt(this.content.lanes.length);
    return [least, Math.max(least, Math.min(MOST_PIXELS_PER_M, tallest / this.content.breadth))];
  },

  // One question is under way at a time, and only the newest waits.
  async ask() {
    this.isAskDue = true;
    if (this.isAsking) return;
    this.isAsking = true;
    while (this.isAskDue) {
      const { following: item, middle, camera, scale } = this, reach = 1.5 * this.width / scale;
      this.isAskDue = false;
      const answer = await post("strip", { item, camera, from: middle - reach, to: middle + reach, pixels: 3 * this.width }).catch(() => null);
      if (answer && item === this.following && camera === this.camera) this.take({ ...answer, scale });
      else this.isAskDue ||= Boolean(answer);
    }
    this.isAsking = false;
  },

  take(content) {
    this.following = null;
    byId("strip-parts").hidden = !content.camera;
    byId("no-strip").hidden = Boolean(content.camera);
    this.content = content.camera ? content : null;
    this.isBehind = content.is_behind;
    if (!this.content) return;
    const choice = byId("camera");
    if (choice.length !== content.cameras.length) choice.replaceChildren(...content.cameras.map((name) => element("option", {}, name)));
    Object.assign(choice, { hidden: content.cameras.length < 2, value: this.camera = content.camera });
    byId("axis").textContent = content.is_chainage ? "By chainage" : "In metres along the strip, since no chainage is known here";
    if (content.fastenings.length) for (const key of document.querySelectorAll(".key .clip")) key.hidden = false;
    this.move(content.item ? (content.item[0] + content.item[1]) / 2 : this.middle);
  },

  move(middle, scale = this.scale) {
    if (!this.content) return;
    this.scale = clamp(scale, ...this.limits);
    const { length, from, to } = this.content, half = this.width / 2 / this.scale, overhang = 0.1 * half;
    this.middle = 2 * half > length ? length / 2 : clamp(middle, half - overhang, length - half + overhang);
    Object.assign(byId("along"), { max: length, value: this.middle });
    const isStale = this.middle - 1.5 * half < from || this.middle + 1.5 * half > to || Math.abs(Math.log(this.scale / this.content.scale)) > 0.2;
    if (isStale) this.ask();
    this.draw();
  },

  zoomBy(factor, at = { x: this.width / 2 }) {
    if (!this.content) return;
    const scale = clamp(this.scale * factor, ...this.limits);
    this.move(this.view.place(at) - (at.x - this.width / 2) / scale, scale);
  },

  // Goes there, and not to the item that was last asked for.
  stayAt(place) {
    this.following = null;
    this.move(place);
    this.ask();
  },

  select(key) {
    this.selected = this.following = key;
    this.ask();
  },

  draw() {
    if (this.isDrawDue) return;
    this.isDrawDue = true;
    requestAnimationFrame(() => {
      this.isDrawDue = false;
      if (!this.content) return;
      const view = this.view;
      this.canvas.style.height = `${view.height}px`;
      const state = { bitmapOf: (id) => this.bitmapOf(id), selected: !this.box && this.selected, box: this.box };
      drawStrip(freshContext(this.canvas).context, view, this.content, state);
      if (this.box) this.drawLoupe(state);
    });
  },

  drawLoupe(state) {
    const { context, width, height } = freshContext(this.loupe), { lane, from, to } = this.box, { content } = this;
    const scale = Math.min(height / content.breadth, width / (1.5 * (to - from))), laneHeight = scale * content.breadth;
    const y = (_, down) => height / 2 + (down - 0.5) * laneHeight, x = (place) => width / 2 + (place - (from + to) / 2) * scale;
    const view = { width, laneHeight, x, y };
    drawChunks(context, view, content.chunks.filter((chunk) => chunk[1] === lane), state.bitmapOf);
    drawBox(context, view, this.box);
  },

  // A few load at a time, so that the picture to judge never waits for the strip.
  bitmapOf(id) {
    if (this.bitmaps.has(id)) {
      const bitmap = this.bitmaps.get(id);
      this.bitmaps.delete(id);
      return this.bitmaps.set(id, bitmap).get(id);
    }
    if (this.loading >= MOST_LOADING) return null;
    this.loading += 1;
    this.bitmaps.set(id, null);
    fetchPicture(`chunks/${id}.jpg`).then(({ bitmap }) => this.bitmaps.set(id, bitmap), () => setTimeout(() => this.bitmaps.delete(id), 5000)).then(() => {
      this.loading -= 1;
      for (const old of [...this.bitmaps.keys()].slice(0, -MOST_BITMAPS)) {
        this.bitmaps.get(old)?.close();
        this.bitmaps.delete(old);
      }
      this.draw();
    });
    return null;
  },

  // A box can be judged only while the rail under it is drawn.
  get showsBox() {
    const { box } = this, middle = (box.from + box.to) / 2;
    const isUnder = ([id, lane, from, to]) => lane === box.lane && from <= middle && middle <= to && this.bitmaps.get(id);
    return this.content.chunks.some(isUnder);
  },

  boxAt(place, lane = 0, down = 0.5) {
    this.following = null;
    const top = clamp(down - 0.2, 0, 0.6);
    this.setBox({ lane, from: place - BOX_M / 2, to: place + BOX_M / 2, top, bottom: top + 0.4 });
  },

  setBox(box) {
    this.box = box;
    this.canvas.classList.toggle("marking", Boolean(box));
    this.draw();
  },

  onDrag(by, start, now) {
    if (!this.content) return;
    const view = this.view;
    if (!this.box || !start) return this.move(this.middle - by.x / this.scale);
    const lane = view.lane(start), sorted = (pair, least) => [Math.min(...pair), Math.max(...pair, Math.min(...pair) + least)];
    const [from, to] = sorted([start, now].map(view.place), 0.003), [top, bottom] = sorted([start, now].map((point) => view.down(point, lane)), 0.05);
    this.setBox({ lane, from, to, top, bottom });
  },

  onTap(point) {
    if (!this.content) return;
    const view = this.view, lane = view.lane(point), place = view.place(point);
    if (this.box) return this.boxAt(place, lane, view.down(point, lane));
    const away = ([, , from, to, outline]) => {
      const downs = outline?.map(([, down]) => view.y(lane, down)) ?? [point.y];
      const across = Math.max(Math.min(...downs) - point.y, point.y - Math.max(...downs), 0);
      return Math.hypot(Math.max(from - place, place - to, 0) * this.scale, across);
    };
    const isDrawn = ([key]) => isOutlined(survey.items.get(key));  // it goes before an uncertain tile under it
    const near = this.content.marks.filter((mark) => mark[1] === lane && away(mark) <= REACH_PIXELS && survey.items.has(mark[0]));
    const [nearest] = near.sort((a, b) => isDrawn(b) - isDrawn(a) || away(a) - away(b) || a[3] - a[2] - (b[3] - b[2]));
    if (nearest) this.onPick(nearest[0]);
  },

  // The arrows move a box, or with Shift they size it. With no box they move along the rail.
  onArrow(right, down, isSizing) {
    if (!this.box) return this.move(this.middle + right * this.width / 4 / this.scale);
    const box = { ...this.box }, along = right * 10 / this.scale, across = down * 0.05, lane = box.lane + down;
    if (isSizing) {
      Object.assign(box, { to: Math.max(box.to + along, box.from + 0.003), bottom: clamp(box.bottom + across, box.top + 0.05, 1) });
    } else {
      const by = clamp(across, -box.top, 1 - box.bottom), isAtTheEdge = down && Math.abs(by) < 1e-6;
      Object.assign(box, { from: box.from + along, to: box.to + along, top: box.top + by, bottom: box.bottom + by });
      if (isAtTheEdge && lane in this.content.lanes) box.lane = lane;
    }
    this.setBox(box);
    if (this.view.x(box.from) < 0 || this.view.x(box.to) > this.width) this.move((box.from + box.to) / 2);
  },
};

onGestures(strip.canvas, { drag: (...how) => strip.onDrag(...how), zoom: (...how) => strip.zoomBy(...how), tap: (at) => strip.onTap(at) });
byId("strip-in").onclick = () => strip.zoomBy(2);
byId("strip-out").onclick = () => strip.zoomBy(1 / 2);
byId("along").oninput = ({ target }) => strip.move(target.valueAsNumber);
byId("camera").onchange = ({ target }) => Object.assign(strip, { camera: target.value }).ask();
addEventListener("resize", () => strip.move(strip.middle));
