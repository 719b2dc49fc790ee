import { count, second } from "../format.js";
import { t } from "../language.js";
import { paged } from "../parts/loading.js";
import { receiptKind, receiptStatus, showReceipt } from "../parts/receipt.js";
import { button, card, code, empty, table } from "../parts/widgets.js";

export function receipts({ api }) {
  const columns = [
    [t("Requested"), (receipt) => second(receipt.requested_at), ".time"],
    [t("Kind"), receiptKind, ".time"],
    [t("Receipt id"), (receipt) => code(receipt.receipt_id), ".wide"],
    [t("Status"), receiptStatus],
    [t("Events"), (receipt) => count(receipt.events), ".number"],
    ["", (receipt) => button(t("Details"), () => showReceipt(receipt), ".link"), ".tools"],
  ];
  const nothing = () => empty(t("No receipts yet"), t("Forgetting and erasure each leave one."));
  return card(
    null,
    paged(
      (cursor) => api.get("v1/erasures", { limit: 50, cursor }),
      (items) => table(columns, items),
      nothing,
    ),
  );
}
