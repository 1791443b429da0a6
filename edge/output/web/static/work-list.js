"use strict";
const jobs = [...byId("jobs").children];  // the most urgent first

function refresh() {
  const least = byId("least"), order = byId("order").value;
  const count = least.value ? 1 + jobs.findLastIndex((job) => job.dataset.severity === least.value) : jobs.length;
  byId("jobs").replaceChildren(...jobs.slice(0, count).sort((a, b) => a.dataset[order] - b.dataset[order]));
  const textContent = `This list is filtered. It shows ${count} of ${jobs.length} jobs: severity ${least.selectedOptions[0].text}.`;
  Object.assign(byId("filtered"), { textContent, hidden: !least.value });
}

if (jobs.length) {
  byId("choices").oninput = refresh;
  byId("print").onclick = () => print();
  addEventListener("pageshow", refresh);
}
