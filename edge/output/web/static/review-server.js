"use strict";
// The page's copy of the survey, and its calls to the server. Every address names the survey that the page shows.
const survey = { items: new Map(), version: -1, classes: [], photosMissing: 0, isOutOfReach: false, onNews: () => {} };

class Refusal extends Error {
  constructor(answer) {
    super(answer.error);
    this.answer = answer;
  }
}

function takeNews(news) {
  if (news.version <= survey.version) return;
  for (const item of news.items) {
    const change = data.changes[item.key], isSilenced = change?.is_known_joint && item.review === "unreviewed";
    if (item.gone) survey.items.delete(item.key);
    else survey.items.set(item.key, { ...item, ...change, ...(isSilenced && { severity: "none" }) });
  }
  Object.assign(survey, { version: news.version, classes: news.classes, photosMissing: news.photos_missing });
  survey.onNews();
}

async function request(path, options) {
  const response = await fetch(`of/${data.survey}/${path}`, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    survey.isOutOfReach = true;
    throw new Refusal({ error: "No connection: edge-report is not running, and nothing is saved." });
  });
  if (response.ok) return response;
  const unexplained = response.status === 401 ? "The token has changed, and nothing is saved. Load the page again." : `The server answered ${response.status}.`;
  const answer = await response.json().catch(() => ({ error: unexplained }));
  survey.isOutOfReach ||= Boolean(answer.is_other_survey) || response.status === 401;
  if (answer.news) takeNews(answer.news);
  throw new Refusal(answer);
}

async function post(path, content, options) {
  const sent = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content), ...options };
  const answer = await (await request(`${path}?since=${survey.version}`, sent)).json();
  if (answer.news) takeNews(answer.news);
  return answer;
}

async function fetchNews() {
  takeNews(await (await request(`news?since=${survey.version}`)).json());
}

async function fetchPicture(path, signal) {
  const response = await request(path, { signal });
  return { bitmap: await createImageBitmap(await response.blob()), place: JSON.parse(response.headers.get("X-Place")) };
}

// Changes are saved one after another, in the order in which they were made.
let lastChange = Promise.resolve();
function inTurn(change) {
  const done = lastChange.then(change);
  lastChange = done.catch(() => {});
  return done;
}

// What this tab keeps over a reload. A browser may refuse to store it.
function remembered(name, otherwise) {
  try { return JSON.parse(sessionStorage.getItem(`${data.survey} ${name}`)) ?? otherwise; } catch { return otherwise; }
}
function remember(name, value) {
  try { sessionStorage.setItem(`${data.survey} ${name}`, JSON.stringify(value)); } catch { /* it lasts until the reload */ }
}

// Only the changes made in this tab are its own to undo.
const ownEntries = remembered("entries", []);
async function saveChange(path, content, options) {
  const answer = await post(path, content, options);
  ownEntries.push(answer.entry);
  remember("entries", ownEntries.slice(-1000));
  return answer;
}

function asSeen(item) {
  const { kind, number, review, reviewed_class, note, sighting: [source, frame] } = item;
  return { kind, number, seen: { review, reviewed_class, note, source, frame } };
}
