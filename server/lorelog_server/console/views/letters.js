import { el } from "../dom.js";
import { brief, second } from "../format.js";
import { t } from "../language.js";
import { ask, show, toast } from "../parts/dialogs.js";
import { attempt, paged } from "../parts/loading.js";
import { actions, badge, button, card, details, empty, filters, table, text } from "../parts/widgets.js";

const kinds = () => ({ invalid: t("Invalid"), unknown_tenant: t("Unknown tenant"), conflict: t("Conflict") });

export function letters({ api, kept }) {
  const outcome = el("div");
  const shown = () => (kept.kind ? { kind: kept.kind } : { all: true });

  const replay = (label, selection, look) => {
    const work = async () => {
      const counts = await api.post("v1/dead-letters/replay", selection());
      toast(t("Stored: {stored}. Duplicates: {duplicate}. Erased: {erased}. Failed again: {dead_letter}.", counts));
      list.refresh();
    };
    const control = button(label, () => attempt(control, outcome, work), look);
    return control;
  };

  const discard = (what, selection) =>
    ask({
      title: t("Discard for good?"),
      body: [el("div.quote.text", what), el("p", t("A discarded record cannot be replayed."))],
      verb: t("Discard"),
      danger: true,
      run: () => api.post("v1/dead-letters/discard", selection),
      done(counts) {
        toast(t("Discarded: {discarded}.", counts));
        list.refresh();
      },
    });

  const tools = (letter) =>
    actions(
      button(t("Details"), () => showLetter(letter), ".link"),
      replay(t("Replay"), () => ({ ids: [letter.id] }), ".link"),
      button(t("Discard"), () => discard(letter.reason, { ids: [letter.id] }), ".link.risky"),
    );
  const columns = [
    [t("Time"), (letter) => second(letter.published_at), ".time"],
    [t("Kind"), (letter) => badge(kinds()[letter.kind], "warn")],
    [
      t("Reason"),
      (letter) => el("div.summary", text(letter.reason), el("code.text.muted", brief(letter.record, 160))),
      ".wide",
    ],
    ["", tools, ".tools"],
  ];
  const nothing = () =>
    kept.kind
      ? empty(t("Nothing matches"))
      : empty(t("No dead letters"), t("No record of this tenant is waiting for attention."));
  const list = paged(
    (cursor) => api.get("v1/dead-letters", { ...kept, limit: 25, cursor }),
    (items) => table(columns, items),
    nothing,
  );
  const discardAll = () =>
    discard(
      t("All dead letters of this kind, on every page: {kind}", { kind: kinds()[kept.kind] ?? t("All") }),
      shown(),
    );
  return [
    filters(kept, list.restart, [[t("Kind"), "kind", { options: [["", t("All")], ...Object.entries(kinds())] }]]),
    outcome,
    card(t("Oldest first"), list, replay(t("Replay all"), shown), button(t("Discard all"), discardAll, ".risky")),
  ];
}

function showLetter(letter) {
  const fields = details([
    [t("Time"), second(letter.published_at)],
    [t("Kind"), kinds()[letter.kind]],
    [t("Reason"), letter.reason],
  ]);
  show(t("Dead letter {id}", letter), [fields, el("pre", letter.record)]);
}
