// Stored events: in a list, in full, corrected and forgotten.

import { el } from "../dom.js";
import { asText, brief, minute, money, second } from "../format.js";
import { t } from "../language.js";
import { writer } from "../writing.js";
import { ask, show } from "./dialogs.js";
import { forget, showForgotten } from "./receipt.js";
import { badge, button, code, details, field, table, text } from "./widgets.js";

const PERSONAL = ["message", "note", "profile", "preference", "preference_signal", "fact"];
// Stored metadata has no order of its own. The last of these is shown first.
const LEADING = ["object", "predicate", "subject", "value", "category"];
const TONES = new Map([
  ["approved", "good"],
  ["rejected", "bad"],
  ["pending", "warn"],
]);

export const status = (value) => value !== null && badge(value, TONES.get(value));

export function summary(event) {
  const entries = Object.entries(event.metadata)
    .sort(([a], [b]) => LEADING.indexOf(b) - LEADING.indexOf(a))
    .map(([name, value]) => `${name}: ${asText(value)}`);
  return el(
    "div.summary",
    code(event.target_id),
    event.text === null ? el("span.text.muted", brief(entries.join(" · "))) : text(brief(event.text)),
  );
}

export function eventTable(context, events) {
  const columns = [
    [t("Time"), (event) => minute(event.timestamp), ".time"],
    [t("Type"), (event) => badge(event.action_type, "info")],
    [t("Content"), summary, ".wide"],
    [t("Status"), (event) => status(event.status)],
    [t("Amount"), (event) => money(event.amount, event.currency), ".number"],
    ["", (event) => button(t("Details"), () => showEvent(context, event), ".link"), ".tools"],
  ];
  return table(columns, events);
}

function showEvent(context, event) {
  const fields = details([
    [t("Time"), second(event.timestamp)],
    [t("Type"), event.action_type],
    [t("Text"), event.text],
    [t("Target"), code(event.target_id)],
    [t("Status"), status(event.status)],
    [t("Amount"), money(event.amount, event.currency)],
    [t("Scope"), event.scope],
    [t("User id"), code(event.user_id)],
    [t("Session"), code(event.session_id)],
    [t("Event id"), code(event.event_id)],
    [t("Metadata"), Object.keys(event.metadata).length > 0 && el("pre", JSON.stringify(event.metadata, null, 2))],
  ]);
  const { may, api } = context;
  const forgettable = may.admin || (may.memory && PERSONAL.includes(event.action_type));
  // Business actions are corrected by their source system, and passages by a new upload.
  const correctable = forgettable && event.action_type === "note" && !event.target_id?.startsWith("doc_");
  const remove = () => api.post("v1/forget", { event_id: event.event_id });
  show(
    t("Event"),
    fields,
    forgettable &&
      button(t("Forget"), () => forget(context, t("Forget this event?"), summary(event), remove), ".risky"),
    correctable && button(t("Correct…"), () => correctNote(context, event, remove)),
  );
}

function correctNote(context, event, remove) {
  const write = writer(context);
  const { event_id, tenant_id, user_id, timestamp, ...same } = event;
  ask({
    title: t("Correct this note"),
    body: [
      field(t("Text"), "text", { value: event.text, rows: 5, required: true }),
      el("p.muted", t("The corrected note is stored first, and then the old one is forgotten.")),
    ],
    verb: t("Save"),
    async run({ text: corrected }) {
      // Under the id that it came by, where the credential may, so that an unlink takes it to the right side.
      await write({ ...same, ...(context.may.choose && { user_id }), text: corrected }, timestamp);
      return remove();
    },
    done: (forgotten) => showForgotten(context, forgotten),
  });
}
