// How an item is named and described.
const KINDS = { finding: "Finding", missed: "Missed", uncertain: "Uncertain", sample: "Sample", photo: "Photo" };
const isOpen = (item) => item.review === "unreviewed";
const isFinding = (item) => item.kind === "finding" || item.kind === "missed";
// A sample of doubtful rail has the model's best guess, which raised no alarm.
const isGuess = (item) => item.kind === "sample" && isOpen(item) && item.severity !== "none";
const isOutlined = (item) => isFinding(item) || (item.severity !== "none" && !isGuess(item));
const nameOf = (item) => `${KINDS[item.kind]} ${item.number}`;
const classOf = (item) => item.reviewed_class ?? item.class ?? "";
const canConfirm = (item) => Boolean(item.class) && item.kind !== "uncertain" && !isGuess(item);
const lengthMm = (item) => item.length_mm ?? 1000 * (item.length_m ?? 0);
const timeOf = (item) => (item.utc ? `${item.utc.slice(0, 10)} ${item.utc.slice(11, 19)} UTC` : data.filmed && `survey begun ${data.filmed}`);
const joinedWords = (...parts) => parts.filter(Boolean).join(" · ");

function sizeOf(item) {
  if (item.length_mm != null) return `${Math.round(item.length_mm)} × ${Math.round(item.width_mm)} mm`;
  return item.length_m ? `within ${item.length_m.toFixed(2)} m` : "";
}

function verdictOf(item) {
  if (isOpen(item)) return "";
  return item.review === "relabelled" ? item.reviewed_class : item.review;
}

function modelsWord(item) {
  if (item.kind === "uncertain") return item.reason;
  if (isGuess(item)) return `unsure, perhaps ${item.class}`;
  return item.class ? `${item.class}, ${percent(item.confidence)}` : item.kind === "missed" ? "" : "no alarm";
}

function inFile(item) {
  if (item.time_s == null) return item.file;
  const clock = `${Math.floor(item.time_s / 60)}:${String(Math.floor(item.time_s % 60)).padStart(2, "0")}`;
  return `${item.file} at ${clock}, frame ${item.sighting[1]}`;
}

function factsOf(item) {
  return Object.entries({
    Place: joinedWords(item.chainage, item.rail && `${item.rail} rail`.replace(/^(rail \d+) rail$/, "$1"), item.camera !== "main" && item.camera),
    Position: item.latitude == null ? "none" : `${item.latitude.toFixed(6)}, ${item.longitude.toFixed(6)}`,
    Time: timeOf(item),
    Size: isFinding(item) && sizeOf(item),
    Change: joinedWords(item.change, item.remark),
    Source: inFile(item),
  }).filter(([, value]) => value);
}
