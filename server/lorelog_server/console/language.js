// English is written in place, and zh.js translates it.

import { restart } from "./session.js";
import { ZH } from "./zh.js";

const KEY = "lorelog.language";

export const language = () => localStorage.getItem(KEY) ?? (navigator.language.startsWith("zh") ? "zh" : "en");

export function switchLanguage() {
  localStorage.setItem(KEY, language() === "zh" ? "en" : "zh");
  restart();
}

/** Fills each `{name}` in one pass, so that a value is never read as a placeholder. */
export function t(text, values) {
  const wording = (language() === "zh" && ZH.get(text)) || text;
  return values ? wording.replace(/\{(\w+)\}/g, (_, name) => values[name]) : wording;
}
