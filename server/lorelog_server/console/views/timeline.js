import { period } from "../format.js";
import { t } from "../language.js";
import { eventTable } from "../parts/events.js";
import { paged } from "../parts/loading.js";
import { card, empty, filters } from "../parts/widgets.js";

export function timeline(context) {
  const { api, kept } = context;
  const get = (cursor) => {
    const { first, last, ...exact } = kept;
    return api.get("v1/actions", { ...exact, ...period({ first, last }), limit: 25, cursor });
  };
  const nothing = () =>
    Object.values(kept).some(Boolean)
      ? empty(t("Nothing matches"), t("Filters match whole values, and letter case counts."))
      : empty(t("No events"), t("Events appear here as soon as they are stored."));
  const list = paged(get, (events) => eventTable(context, events), nothing);
  const fields = [
    [t("First day"), "first", { type: "date" }],
    [t("Last day"), "last", { type: "date" }],
    [t("Type"), "action_type"],
    [t("Target"), "target_id"],
    [t("Status"), "status"],
    [t("Amount from"), "amount_gte", { inputmode: "decimal" }],
    [t("Amount up to"), "amount_lte", { inputmode: "decimal" }],
    [t("Scope"), "scope"],
  ];
  return [filters(kept, list.restart, fields), card(null, list)];
}
