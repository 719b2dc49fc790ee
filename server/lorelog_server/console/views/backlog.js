import { el } from "../dom.js";
import { asNumber, count, duration, second } from "../format.js";
import { t } from "../language.js";
import { loaded } from "../parts/loading.js";
import { actions, badge, button, notice, tile } from "../parts/widgets.js";

// It does not poll: each reading is an entry in the audit log.
export function backlog({ api }) {
  const board = loaded(async () => {
    const status = await api.get("v1/status");
    const waited = status.oldest_waiting_seconds;
    const queues = [
      [
        t("Waiting in Kafka"),
        status.lag,
        waited ? t("The oldest has waited {time}", { time: duration(asNumber(waited)) }) : t("Whole installation"),
      ],
      [t("Waiting to be announced"), status.pending_notifications, t("Whole installation")],
      [t("Waiting to be embedded"), status.pending_embeddings, t("This tenant")],
      [t("Waiting to be derived"), status.pending_derivations, t("This tenant")],
    ];
    const stored = [
      [t("Stored events"), status.events, t("This tenant")],
      [t("Dead letters"), status.dead_letters, t("This tenant")],
    ];
    const tiles = (rows) =>
      el(
        "div.tiles",
        rows.map(([label, number, hint]) => tile(label, count(number), hint)),
      );
    const read = el("span.muted", t("As of {time}", { time: second(Date.now()) }));
    return [
      el("div.spread", actions(verdict(status, queues), read), button(t("Refresh"), board.refresh)),
      status.problems.map((problem) => notice("bad", problem)),
      tiles(queues),
      tiles(stored),
    ];
  });
  return board;
}

function verdict({ problems }, queues) {
  if (problems.length) return badge(t("Needs attention"), "bad");
  return queues.some(([, number]) => number > 0) ? badge(t("Catching up"), "warn") : badge(t("Up to date"), "good");
}
