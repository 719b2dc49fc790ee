// Corrections are events like any other.

import { ApiError, parseJson } from "./api.js";
import { t } from "./language.js";

/** Makes the `write` of one intent: trying the same event again keeps its id, so it is stored once. */
export function writer({ api, user }) {
  const ids = new Map();
  return async (event, timestamp) => {
    const content = JSON.stringify(event);
    if (!ids.has(content)) ids.set(content, newId());
    const body = JSON.stringify({ user_id: user, ...event, event_id: ids.get(content), timestamp });
    const [{ status, reason }] = (await api.post("v1/events", { user_id: null, wait: true }, { body })).items;
    if (status === "accepted")
      throw new ApiError(503, t("The change was received but is not stored yet. Trying again is safe."));
    if (status !== "stored" && status !== "duplicate") throw new ApiError(400, reason ?? status);
  };
}

/** Now, in epoch milliseconds; but after the version that it answers, even if this computer's clock is behind. */
export const after = (version) => Math.max(Date.now(), Date.parse(version.valid_from) + 1);

/** What was typed, as a value like the one that it replaces: text for text, and JSON for anything else. */
export function valueLike(old, typed) {
  if (typeof old === "string") return typed;
  try {
    return parseJson(typed);
  } catch {
    throw new ApiError(400, t("This value is JSON. Put text in double quotes."));
  }
}

// crypto.randomUUID is missing on plain HTTP.
const newId = () =>
  `console-${[...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16).padStart(8, "0")).join("")}`;
