// The logo, the pages' icons and the language switch.

import { el, h } from "../dom.js";
import { language, switchLanguage } from "../language.js";

const SVG = "http://www.w3.org/2000/svg";
const RING = "M10 3a7 7 0 1 0 0 14a7 7 0 0 0 0-14";
const PATHS = {
  overview: "M4 16v-5M8 16V4M12 16V8M16 16v-3",
  timeline: `${RING}M10 6v4l3 2`,
  preferences: "M3 6h14M3 14h14M7 3.5v5M13 11.5v5",
  facts: "M3 3h5v5H3zM12 12h5v5h-5zM8 5.5h6.5V12",
  habits: "M4 9V6h12l-3-3M16 11v3H4l3 3",
  documents: "M5 3h7l3 3v11H5zM8 10h4M8 13h4",
  identities: "M10 3a3 3 0 1 0 0 6a3 3 0 0 0 0-6M4 17a6 5 0 0 1 12 0",
  changes: "M2 10h4l2-6l4 12l2-6h4",
  recall: "M9 3a6 6 0 1 0 0 12a6 6 0 0 0 0-12M13.5 13.5L17 17",
  privacy: "M10 3l6 2v5c0 4-3 6-6 7c-3-1-6-3-6-7V5z",
  backlog: "M3 7l7-4l7 4l-7 4zM3 12l7 4l7-4",
  letters: "M3 5h14v10H3zM3 6l7 5l7-5",
  audit: "M7 5h10M7 10h10M7 15h10M3 5h1M3 10h1M3 15h1",
  receipts: `${RING}M7 10l2 2l4-4`,
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS(SVG, tag));
  svg.setAttribute("viewBox", "0 0 20 20");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}

export const brand = () =>
  el("div.brand", h("img", { src: new URL("../icon.svg", import.meta.url), alt: "" }), "Lorelog");

export function languageButton() {
  const [lang, name] = language() === "zh" ? ["en", "English"] : ["zh-CN", "中文"];
  return h("button.button.quiet", { type: "button", lang, click: switchLanguage }, name);
}
