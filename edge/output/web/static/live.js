"use strict";
const TIMEOUT_MS = 3000;

function banner(text, outcome, isStale) {
  Object.assign(byId("verdict"), { textContent: text, className: `banner ${outcome}` });
  document.querySelector(".stage").classList.toggle("stale", isStale);
}

function card(name, text, isGood) {
  byId(name).textContent = text;
  byId(`${name}-card`).className = `card ${isGood ? "seen" : "medium"}`;
}

function show(state) {
  const { aim, fix, outcome } = state, what = state.reason ?? `${state.label} ${percent(state.confidence)}`;
  if (state.seconds_since_frame >= data.stale_s) banner(`No picture for ${Math.round(state.seconds_since_frame)} s`, "unusable", true);
  else if (outcome) banner(state.label === outcome ? what : `${outcome}: ${what}`, outcome, false);
  if (state.picture) Object.assign(byId("picture"), { src: state.picture, hidden: false });
  byId("fps").textContent = Math.round(state.fps);
  byId("dropped").textContent = `FPS, ${state.dropped} dropped`;
  card("fix", fix ? fix.quality.toUpperCase() : "No fix", fix);
  byId("position").textContent = fix ? `${fix.latitude.toFixed(5)}, ${fix.longitude.toFixed(5)}` : "position";
  card("focus", aim ? `${aim.focus.toFixed(1)}×${aim.focus < 1 ? " blurred" : ""}` : "–", aim?.focus >= 1);
  card("exposure", aim ? `${percent(aim.exposure)} ${aim.exposure_flaw ?? ""}` : "–", aim && !aim.exposure_flaw);
  const rows = state.last_findings.map((each) => [each.class, percent(each.confidence), each.where]);
  byId("last").tBodies[0].replaceChildren(...(rows.length ? rows : [["None yet"]]).map((cells) =>
    element("tr", {}, ...cells.map((text) => element("td", {}, text)))));
}

async function poll() {
  const waiting = new AbortController();
  setTimeout(() => waiting.abort(), TIMEOUT_MS);
  try {
    if (!document.hidden) show(await (await fetch("state", { signal: waiting.signal })).json());
  } catch {
    banner("No connection: the inspection has ended, or is out of reach", "unusable", true);
    byId("fps").textContent = "–";
  }
  setTimeout(poll, 1000 * data.refresh_s);
}

history.replaceState(null, "", location.pathname);  // the token is in a cookie now
poll();
