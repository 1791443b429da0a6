"use strict";
const TIMEOUT_MS = 3000, FINDINGS_EVERY_S = 1;
const LOST = {
  level: "bad", headline: "No connection",
  advice: ["The inspection has stopped, or is out of reach. Check the network, then edge-infer's own messages. This page keeps trying."],
};
const shown = new Map();
let isSaving = false;

// What has not changed is left alone, so that a screen reader does not repeat it and a selection stays.
function update(id, value, draw) {
  const text = JSON.stringify(value);
  if (shown.get(id) !== text) draw(byId(id));
  shown.set(id, text);
}

function showAnswer({ level, headline, advice }) {
  byId("answer").className = level;
  update("headline", headline, (node) => { node.textContent = headline; document.title = `${headline} · railedge`; });
  update("advice", advice, (node) => node.replaceChildren(...advice.map((text) => element("p", {}, text))));
}

function gauge(name, figure = "–", words = name, level = "") {
  byId(name).className = `card ${level}`;
  byId(name).replaceChildren(element("b", {}, figure), element("span", {}, words));
}

function showAim(aim) {
  if (!aim) return ["focus", "exposure"].forEach((name) => gauge(name, "–", `${name} needs a rail`));
  const flaw = { glare: "too bright", dark: "too dark" }[aim.exposure_flaw];
  gauge("exposure", `${percent(aim.exposure)} ${flaw ?? ""}`, "exposure of the rail", flaw ? "bad" : "good");
  if (aim.focus == null) gauge("focus", "–", "set the exposure first");
  else if (aim.is_blurred) gauge("focus", `${aim.focus.toFixed(1)}× blurred`, "focus: turn the lens", "bad");
  else gauge("focus", `${aim.focus.toFixed(1)}×`, "focus: higher is better", aim.focus < 1 ? "" : "good");
}

function showCameras(cameras) {
  data.cameras.forEach((name, number) => {
    const { answer, aim, picture, fps, dropped, seconds_since_frame: silentS } = cameras[name];
    const figure = byId("cameras").children[number], isCurrent = picture && silentS < data.stale_s;
    figure.className = `${answer.level} ${isCurrent ? "" : "stale"}`;
    if (picture) Object.assign(figure.querySelector("img"), { src: picture, hidden: false });
    figure.querySelector("span").textContent = answer.headline;
    const sight = isCurrent && aim ? [aim.focus != null && `focus ${aim.focus.toFixed(1)}×`, `exposure ${percent(aim.exposure)}`] : [];
    figure.querySelector("small").textContent = [...sight, `${Math.round(fps)} FPS`, `${dropped} dropped`].filter(Boolean).join(", ");
  });
}

function showNothingCurrent() {
  for (const figure of byId("cameras")?.children ?? []) figure.className = "bad stale";
  byId("camera").classList.add("stale");
  for (const card of byId("gauges").children) gauge(card.id);
}

function showState(state) {
  const { fix } = state;
  isSaving = Boolean(state.survey);
  showAnswer(state.answer);
  byId("about").textContent = `Model ${state.model}${isSaving ? `, survey ${state.survey}` : ""}`;
  if (state.picture) Object.assign(byId("picture"), { src: state.picture, hidden: false });
  if (state.cameras) showCameras(state.cameras);
  if (state.seconds_since_frame >= data.stale_s || !(state.picture || state.cameras)) return showNothingCurrent();
  byId("camera").classList.remove("stale");
  if (!state.cameras) showAim(state.aim);
  if (fix) gauge("position", fix.quality.toUpperCase(), `${fix.latitude.toFixed(5)}, ${fix.longitude.toFixed(5)}`, "good");
  else gauge("position", "No fix", "position", "doubtful");
  gauge("speed", `${Math.round(state.fps)} FPS`, `${state.dropped} dropped`);
}

function findingRow({ label, confidence, where, severity, number, size }) {
  return element("tr", {},
    element("td", {}, element("b", {}, label), element("small", {}, [number && `no. ${number}`, where, size].filter(Boolean).join(", "))),
    element("td", {}, percent(confidence)),
    element("td", {}, severity && element("span", { className: `badge ${severity}` }, severity === "none" ? "no alarm" : severity)));
}

function showFindings(lists) {
  for (const [name, { total, rows }] of Object.entries(lists)) {
    update(name, rows, (table) => table.tBodies[0].replaceChildren(...rows.map(findingRow)));
    byId(`${name}-note`).textContent = total > rows.length ? `These are the newest ${rows.length}.` : "";
  }
  if (!lists.defects.total) byId("defects-note").textContent = "None. That holds only for rail that was inspected.";
  byId("defects-title").textContent = `${isSaving ? "Defects saved" : "Defects seen, and not saved"}: ${lists.defects.total}`;
  byId("harmless-title").textContent = `Harmless marks: ${lists.harmless.total}`;
  byId("harmless-marks").hidden = !lists.harmless.total;
}

async function poll(path, everyS, show, showFailure) {
  const waiting = new AbortController();
  setTimeout(() => waiting.abort(), TIMEOUT_MS);
  try {
    if (!document.hidden) {
      const response = await fetch(path, { signal: waiting.signal });
      if (response.status === 401) return location.reload();  // it was restarted with a new token, which that page asks for
      show(await response.json());
    }
  } catch {
    showFailure?.();
  }
  setTimeout(poll, 1000 * everyS, path, everyS, show, showFailure);
}

history.replaceState(null, "", location.pathname);  // the token is in a cookie now
poll("state", data.refresh_s, showState, () => { showAnswer(LOST); showNothingCurrent(); })
  .then(() => poll("findings", FINDINGS_EVERY_S, showFindings));
