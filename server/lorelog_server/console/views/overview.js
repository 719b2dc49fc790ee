import { ApiError } from "../api.js";
import { el } from "../dom.js";
import { asText, brief, count, money } from "../format.js";
import { t } from "../language.js";
import { activity } from "../parts/chart.js";
import { eventTable } from "../parts/events.js";
import { confirmations, correct, preferred } from "../parts/knowledge.js";
import { loaded, paged } from "../parts/loading.js";
import { button, card, details, empty, table } from "../parts/widgets.js";
import { after } from "../writing.js";

export function overview(context) {
  const { api, may, go } = context;
  const latest = loaded(async () => {
    const { items } = await api.get("v1/actions", { limit: 5 });
    return items.length ? eventTable(context, items) : empty(t("No events"));
  });
  return [
    el("div.columns", activity(context), may.memory && loaded(() => profile(context))),
    card(
      t("Latest events"),
      latest,
      button(t("Open the timeline"), () => go("timeline", {}), ".link"),
    ),
    card(t("Totals"), totals(context)),
  ];
}

async function profile(context) {
  const { attributes, preferences, needs_confirmation: pending } = await context.api.get("v1/profile");
  const attribute = ([name, value]) => {
    const save = async (corrected, write) => {
      // The correction belongs in the scope of the event that set the value.
      const [source] = (
        await context.api.get("v1/actions", {
          action_type: "profile",
          metadata: JSON.stringify({ [name]: value }),
          limit: 1,
        })
      ).items;
      if (!source) throw new ApiError(404, t("This value is gone. Reload the page."));
      await write(
        { action_type: "profile", scope: source.scope, metadata: { [name]: corrected } },
        after({ valid_from: source.timestamp }),
      );
    };
    return [
      name,
      el("div.spread", el("span.text", brief(asText(value))), correct(context, { subject: name, value, save })),
    ];
  };
  const pairs = [
    ...Object.entries(attributes).map(attribute),
    ...preferences.map((known) => [known.category, preferred(known)]),
  ];
  const known = pairs.length
    ? el("div.padded", details(pairs))
    : empty(t("Nothing known yet"), t("Attributes and sure preferences appear here."));
  return [card(t("Profile"), known), confirmations(context, pending.slice(0, 3))];
}

function totals({ api, go }) {
  const columns = [
    [t("Type"), ({ key }) => button(key, () => go("timeline", { action_type: key }), ".link.text"), ".wide"],
    [t("Events"), (total) => count(total.count), ".number"],
    [t("Sum"), (total) => money(total.sum, total.currency), ".number"],
    [t("Largest"), (total) => money(total.max, total.currency), ".number"],
  ];
  return paged(
    (cursor) => api.ask("v1/aggregate", { group_by: "action_type", limit: 50, cursor }),
    (items) => table(columns, items),
    () => empty(t("No events")),
  );
}
