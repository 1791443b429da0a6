"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const percent = (share) => `${Math.round(100 * share)}%`;

// Children are nodes or text, never markup, so users' words stay words.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null && child !== "" && child !== false));
  return node;
}
