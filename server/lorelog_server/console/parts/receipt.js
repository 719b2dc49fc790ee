// Asking before something is forgotten, and the receipt afterwards.

import { download, el } from "../dom.js";
import { count, second } from "../format.js";
import { t } from "../language.js";
import { ask, show, toast } from "./dialogs.js";
import { badge, button, code, details, notice } from "./widgets.js";

export const receiptKind = ({ kind }) =>
  ({ person: t("Person erased"), tenant: t("Tenant erased"), memories: t("Memories forgotten"), expiry: t("Expired") })[
    kind
  ];
export const receiptStatus = ({ status }) =>
  status === "done" ? badge(t("Done"), "good") : badge(t("In progress"), "warn");

export function forget(context, title, what, run) {
  const warning = el("p", t("All that was derived from it goes too. This cannot be undone."));
  ask({
    title,
    body: [el("div.quote", what), warning],
    verb: t("Forget"),
    danger: true,
    run,
    done: (result) => showForgotten(context, result),
  });
}

export function showForgotten({ reload }, { receipt }) {
  if (receipt) showReceipt(receipt);
  else toast(t("There was nothing to forget."));
  reload();
}

export function showReceipt(receipt) {
  const steps = {
    rows: t("Database rows"),
    dead_letters: t("Dead letters"),
    vectors: t("Vectors"),
    caches: t("Caches"),
    journal: t("Journal"),
    notifications: t("Notifications"),
  };
  const pending = receipt.pending.map((step) => steps[step] ?? step).join(" · ");
  const save = () =>
    download(`${receipt.receipt_id}.json`, new Blob([JSON.stringify(receipt, null, 2)], { type: "application/json" }));
  const body = [
    details([
      [t("Receipt id"), code(receipt.receipt_id)],
      [t("Status"), receiptStatus(receipt)],
      [t("Requested"), second(receipt.requested_at)],
      [t("Finished"), receipt.finished_at && second(receipt.finished_at)],
      [t("Events"), count(receipt.events)],
      [t("Identities"), count(receipt.identities)],
      [t("Dead letters"), count(receipt.dead_letters)],
    ]),
    pending !== "" && notice("warn", t("These steps will finish by themselves: {steps}", { steps: pending })),
    el("h3", t("What remains")),
    el(
      "ul.muted.small",
      receipt.remains.map((sentence) => el("li", t(sentence))),
    ),
  ];
  show(receiptKind(receipt), body, button(t("Download receipt"), save));
}
