// Stands in for a person's page until one is chosen.

import { el, fill } from "../dom.js";
import { minute } from "../format.js";
import { t } from "../language.js";
import { loaded } from "../parts/loading.js";
import { button, card, empty, table } from "../parts/widgets.js";

export function people({ api, may, choose }) {
  async function recent() {
    const latest = new Map();
    for (const event of (await api.get("v1/actions", { limit: 200 })).items)
      if (!latest.has(event.user_id)) latest.set(event.user_id, event.timestamp);
    const columns = [
      [t("User id"), ([user]) => button(user, () => choose(user), ".link.text"), ".wide"],
      [t("Latest event"), ([, at]) => minute(at), ".time"],
    ];
    return latest.size
      ? table(columns, [...latest])
      : empty(t("No activity yet"), t("Events appear here as soon as they are stored."));
  }
  // It reads other people's events, which is audited, so it waits to be asked.
  const list = el("div");
  const browse =
    may.browse &&
    button(t("Show recently active people"), () => fill(list, card(t("Recently active"), loaded(recent))));
  return [
    card(null, empty(t("Choose a person"), t("Enter any of their user ids at the top of the page."), browse)),
    list,
  ];
}
