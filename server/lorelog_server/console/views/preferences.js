import { el, h, styled } from "../dom.js";
import { day } from "../format.js";
import { t } from "../language.js";
import { basis, confirmations, correct, isCurrent, preferred, retract, sources, validity } from "../parts/knowledge.js";
import { loaded, paged } from "../parts/loading.js";
import { actions, badge, card, empty, meter, table, text } from "../parts/widgets.js";
import { after } from "../writing.js";

export function preferences(context) {
  const { api } = context;
  const show = (versions) => {
    const groups = Map.groupBy(versions, ({ category, scope }) => JSON.stringify([category, scope]));
    const begins = versions.map((version) => Date.parse(version.valid_from));
    const axis = { start: Math.min(...begins), end: Math.max(Date.now(), Math.max(...begins) + 1) };
    return [...groups.values()].map((group) => history(context, group, axis));
  };
  const nothing = () =>
    card(null, empty(t("No preferences yet"), t("They come from what the person states, accepts and refuses.")));
  return [
    loaded(async () =>
      confirmations(
        context,
        (await api.get("v1/profile")).needs_confirmation.filter((item) => item.preference),
      ),
    ),
    paged((cursor) => api.get("v1/preferences", { history: true, limit: 200, cursor }), show, nothing),
  ];
}

function history(context, versions, axis) {
  const columns = [
    [
      t("Value"),
      (version) => actions(text(preferred(version)), isCurrent(version) && badge(t("Current"), "good")),
      ".wide",
    ],
    [t("Valid"), validity, ".time.fixed"],
    [t("Basis"), basis, ".time.roomy"],
    [t("Confidence"), (version) => meter(version.confidence), ".roomy"],
    [
      "",
      (version) => actions(isCurrent(version) && edits(context, version), sources(context, version)),
      ".tools.fixed",
    ],
  ];
  return card(
    versions[0].category,
    [track(versions, axis), table(columns, versions.toReversed())],
    badge(versions[0].scope),
  );
}

/** The versions along an axis that all categories share. The table below says the same, so screen readers skip it. */
function track(versions, { start, end }) {
  const place = (moment) => `${(Math.min(Date.parse(moment) - start, end - start) / (end - start)) * 100}%`;
  const band = (version) => {
    const element = h(isCurrent(version) ? "span.current" : "span", { title: validity(version) }, preferred(version));
    return styled(element, {
      from: place(version.valid_from),
      until: version.valid_until ? place(version.valid_until) : "100%",
    });
  };
  return h(
    "div.padded",
    { "aria-hidden": "true" },
    el("div.track", versions.map(band)),
    el("div.spread.dates", el("span", day(start)), el("span", t("now"))),
  );
}

function edits(context, version) {
  const { category, scope } = version;
  const value = version.value ?? version.avoids;
  const stating = (said) => ({ action_type: "preference", scope, metadata: { category, value: said } });
  const save = (corrected, write) => write(stating(corrected), after(version));
  return [
    correct(context, { subject: category, value: version.value ?? "", save }),
    retract(context, version, `${category}: ${preferred(version)}`, stating(value)),
  ];
}
