// The console's pages, and to whom each is offered. This only spares visitors a refusal: the API decides.

import { t } from "./language.js";
import { audit } from "./views/audit.js";
import { backlog } from "./views/backlog.js";
import { changes } from "./views/changes.js";
import { documents } from "./views/documents.js";
import { facts } from "./views/facts.js";
import { habits } from "./views/habits.js";
import { identities } from "./views/identities.js";
import { letters } from "./views/letters.js";
import { overview } from "./views/overview.js";
import { preferences } from "./views/preferences.js";
import { privacy } from "./views/privacy.js";
import { recall } from "./views/recall.js";
import { receipts } from "./views/receipts.js";
import { timeline } from "./views/timeline.js";

export function powers(me, user) {
  const [admin, agent, approver] = ["admin", "agent", "approver"].map((role) => me.roles.includes(role));
  const own = me.user_id !== null && user === me.user_id;
  const choose = admin || agent || approver;
  return {
    admin,
    choose,
    browse: admin || approver,
    history: choose || own,
    memory: admin || agent || own,
    identities: admin || own,
  };
}

/** Each view takes the shell's context, and returns what goes under the heading. */
export function pages(may) {
  const personal = [
    may.history && [overview, t("Overview"), t("Who this person is, and what they have been doing.")],
    may.history && [timeline, t("Timeline"), t("Every stored event, newest first.")],
    may.memory && [preferences, t("Preferences"), t("What this person prefers, and how that has changed.")],
    may.memory && [facts, t("Facts"), t("What is known about the people, things and matters around this person.")],
    may.memory && [habits, t("Habits"), t("Regular times and follow-ups, found in business actions.")],
    may.memory && [documents, t("Documents"), t("Uploaded files, remembered passage by passage.")],
    may.identities && [identities, t("Identities"), t("Linked ids share one memory.")],
    may.memory && [changes, t("Live changes"), t("The notices that this person's devices receive, as they happen.")],
    may.memory && [recall, t("Recall"), t("See what an agent would be given for a request, and why.")],
    may.memory && [privacy, t("Privacy"), t("Export, forget or erase what is remembered.")],
  ];
  const operations = may.admin && [
    [backlog, t("Backlog"), t("What is stored, and what is still on its way.")],
    [letters, t("Dead letters"), t("Records that could not be stored. Each is kept whole, with the reason.")],
    [audit, t("Audit log"), t("Who read, changed or was refused what, and when.")],
    [receipts, t("Receipts"), t("Proof of each erasure, and of all that was forgotten.")],
  ];
  const listed = (rows, isPersonal) =>
    rows.filter(Boolean).map(([view, title, summary]) => ({ name: view.name, view, title, summary, isPersonal }));
  return [...listed(personal, true), ...listed(operations || [], false)];
}
