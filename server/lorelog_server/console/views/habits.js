import { day, duration, weekday } from "../format.js";
import { t } from "../language.js";
import { sources } from "../parts/knowledge.js";
import { paged } from "../parts/loading.js";
import { badge, card, empty, meter, table, text } from "../parts/widgets.js";

export function habits(context) {
  const columns = [
    [t("Type"), (habit) => badge(habit.action_type, "info")],
    [t("When"), (habit) => text(when(habit)), ".wide"],
    [t("Kept"), (habit) => t("{support} of {occasions} days", habit), ".time"],
    [t("Confidence"), (habit) => meter(habit.confidence)],
    [t("Last seen"), (habit) => day(habit.last_seen), ".time"],
    ["", (habit) => sources(context, habit), ".tools"],
  ];
  const nothing = () => empty(t("No habits yet"), t("A weekly habit shows after five to eight regular weeks."));
  return card(
    null,
    paged(
      () => context.api.get("v1/habits"),
      (items) => table(columns, items),
      nothing,
    ),
  );
}

function when(habit) {
  if (habit.kind === "follow_up")
    return t("Within {time} after {action}", { time: duration(habit.within_seconds), action: habit.after_action });
  const days = habit.kind === "weekly" ? t("Every {weekday}", { weekday: weekday(habit.weekday) }) : t("Every day");
  const hours = [habit.from_hour, habit.before_hour].map((hour) => `${String(hour).padStart(2, "0")}:00`);
  return habit.from_hour === null ? days : `${days} ${hours.join("–")}`;
}
