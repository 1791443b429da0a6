"use strict";
// A button of the class `enlarge` shows its pictures as large as the screen allows, those that it hides as well.
addEventListener("click", ({ target }) => {
  const button = target.closest?.("button.enlarge");
  if (!button) return;
  byId("enlarged-title").textContent = button.dataset.title;
  byId("enlarged-pictures").replaceChildren(...[...button.children].map((illustration) => {
    const picture = illustration.querySelector("img"), isWide = picture.getAttribute("width") > 1.2 * picture.getAttribute("height");
    return element("figure", { className: isWide ? "wide" : "" }, illustration.cloneNode(true), element("figcaption", {}, picture.alt));
  }));
  byId("enlarged").showModal();
});
byId("enlarged-close").onclick = () => byId("enlarged").close();
