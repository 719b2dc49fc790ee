import { el } from "../dom.js";
import { count, period, second } from "../format.js";
import { t } from "../language.js";
import { paged } from "../parts/loading.js";
import { actions, badge, card, code, empty, filters, table } from "../parts/widgets.js";

export function audit({ api, kept }) {
  const outcomes = { allowed: t("Allowed"), refused: t("Refused") };
  const columns = [
    [t("Time"), (record) => second(record.timestamp), ".time"],
    [t("Action"), (record) => badge(record.action, "info")],
    [t("Outcome"), ({ outcome }) => badge(outcomes[outcome], outcome === "allowed" ? "good" : "bad")],
    [
      t("Asked by"),
      (record) =>
        el("div.summary", code(record.actor), el("span.text.muted", [...record.roles, record.credential].join(" · "))),
      ".roomy",
    ],
    [t("About"), (record) => actions(record.user_ids.map(code), code(record.item)), ".roomy"],
    [t("Count"), (record) => record.count !== null && count(record.count), ".number"],
  ];
  const get = (cursor) => {
    const { first, last, ...exact } = kept;
    return api.get("v1/audit", { ...exact, ...period({ first, last }), limit: 50, cursor });
  };
  const list = paged(
    get,
    (items) => table(columns, items),
    () => empty(t("Nothing matches"), t("Filters match whole values, and letter case counts.")),
  );
  const fields = [
    [t("About user"), "user_id"],
    [t("Asked by user"), "actor"],
    [t("Credential"), "credential"],
    [t("Action"), "action"],
    [t("Outcome"), "outcome", { options: [["", t("All")], ...Object.entries(outcomes)] }],
    [t("First day"), "first", { type: "date" }],
    [t("Last day"), "last", { type: "date" }],
  ];
  return [filters(kept, list.restart, fields), card(null, list)];
}
