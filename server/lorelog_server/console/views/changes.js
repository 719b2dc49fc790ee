import { el, fill, h } from "../dom.js";
import { second } from "../format.js";
import { t } from "../language.js";
import { status } from "../parts/events.js";
import { failure } from "../parts/loading.js";
import { badge, card, code, empty, table } from "../parts/widgets.js";
import { follow } from "../stream.js";

const MOST = 200;

export function changes({ user, signal, reload }) {
  const columns = [
    [t("Received"), (change) => second(change.received), ".time"],
    [t("Type"), (change) => badge(change.type, change.type.startsWith("memory.") ? "plain" : "info")],
    [t("Target"), (change) => code(change.target_id), ".wide"],
    [t("Status"), (change) => status(change.status)],
    [t("User id"), (change) => code(change.user_id), ".roomy"],
    [t("Version"), (change) => change.version, ".number"],
  ];
  const list = el(
    "div",
    empty(t("Waiting for changes"), t("Keep this page open. Each new event appears here the moment it is stored.")),
  );
  const state = h("span", { role: "status" }, badge(t("Connecting…"), "warn"));
  let [seen, connected, frame] = [[], null, null];

  function onChange(change) {
    seen = [{ ...change, received: Date.now() }, ...outliving(seen, change).slice(0, MOST - 1)];
    cancelAnimationFrame(frame); // A burst is drawn once.
    frame = requestAnimationFrame(() => fill(list, table(columns, seen)));
  }

  function onConnected(now) {
    if (now !== connected) fill(state, now ? badge(t("Connected"), "good") : badge(t("Reconnecting…"), "warn"));
    connected = now;
  }

  follow(user, signal, { onChange, onConnected }).catch((error) => {
    seen = [];
    cancelAnimationFrame(frame);
    fill(state);
    fill(
      list,
      failure(error, () => reload()),
    );
  });
  return card(t("Since this page was opened"), list, state);
}

/** What has been forgotten, erased or unlinked leaves the screen too. */
function outliving(seen, { type, event_id }) {
  if (type === "memory.erased" || type === "memory.unlinked") return [];
  return type === "memory.forgotten" ? seen.filter((earlier) => earlier.event_id !== event_id) : seen;
}
