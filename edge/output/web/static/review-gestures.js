// Dragging, pinching, tapping and the wheel on a canvas, in its own pixels.
const TAP_PIXELS = 6;
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

function onGestures(canvas, { drag, zoom, tap }) {
  const pointers = new Map();
  let start = null, isTap = false;
  const pointOf = (event) => {
    const box = canvas.getBoundingClientRect();
    return { x: event.clientX - box.left, y: event.clientY - box.top };
  };
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, start = pointOf(event));
    isTap = pointers.size === 1;
  });
  canvas.addEventListener("pointermove", (event) => {
    const before = pointers.get(event.pointerId), now = pointOf(event);
    if (!before || (isTap &&= apart(start, now) < TAP_PIXELS)) return;
    pointers.set(event.pointerId, now);
    const other = [...pointers.values()].find((point) => point !== now);
    if (other) zoom(Math.max(apart(now, other), 1) / Math.max(apart(before, other), 1), other);
    else drag({ x: now.x - before.x, y: now.y - before.y }, start, now);
  });
  canvas.addEventListener("pointerup", (event) => { if (pointers.delete(event.pointerId) && isTap) tap?.(start); });
  canvas.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
  canvas.addEventListener("wheel", (event) => {
    event.preventDefault();
    const unit = event.deltaMode ? 30 : 1, sideways = unit * (event.deltaX || (event.shiftKey && event.deltaY));
    if (Math.abs(sideways) >= Math.abs(unit * event.deltaY)) drag({ x: -sideways, y: 0 });
    else zoom(Math.exp(-clamp(unit * event.deltaY, -200, 200) / 300), pointOf(event));
  }, { passive: false });
}

// Clears a canvas, and gives it as many pixels as the screen has there.
function freshContext(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas, context = canvas.getContext("2d");
  Object.assign(canvas, { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) });
  context.scale(devicePixelRatio, devicePixelRatio);
  return { context, width, height };
}

// A dark edge keeps the line visible on bright steel and on ballast.
function strokeOutline(context, corners, colour, width = 2) {
  context.beginPath();
  for (const [x, y] of corners) context.lineTo(x, y);
  context.closePath();
  for (const [strokeStyle, lineWidth] of [["#000a", width + 2], [colour, width]]) {
    Object.assign(context, { strokeStyle, lineWidth, lineJoin: "round" }).stroke();
  }
}
