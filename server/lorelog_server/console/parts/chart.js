// Events per day, week or month, up to the person's latest.

import { el, h, styled } from "../dom.js";
import { count, day, shift } from "../format.js";
import { t } from "../language.js";
import { loaded } from "./loading.js";
import { card, empty } from "./widgets.js";

const SPANS = { day: [30, { days: 1 }], week: [26, { days: 7 }], month: [12, { months: 1 }] };

export function activity({ api, kept, go }) {
  kept.unit ??= "day";
  const chart = loaded(async () => {
    const { unit } = kept;
    const [latest] = (await api.get("v1/actions", { limit: 1 })).items;
    if (!latest) return empty(t("No activity yet"), t("Events appear here as soon as they are stored."));
    const periods = periodsUpTo(day(latest.timestamp), unit);
    const { items } = await api.ask("v1/aggregate", { group_by: unit, since: periods[0].first });
    // There is one item for each currency.
    for (const period of periods)
      period.events = items.reduce((sum, item) => sum + (day(item.since) === period.first ? item.count : 0), 0);
    return bars(periods, unit, ({ first, last }) => go("timeline", { first, last }));
  });
  const choice = ([unit, label]) => {
    const change = () => {
      kept.unit = unit;
      chart.refresh();
    };
    return el(
      "label",
      h("input", { type: "radio", name: "unit", checked: unit === kept.unit, change }),
      el("span", label),
    );
  };
  const units = [
    ["day", t("Days")],
    ["week", t("Weeks")],
    ["month", t("Months")],
  ];
  return card(
    t("Activity"),
    chart,
    h("div.segments", { role: "radiogroup", "aria-label": t("Activity") }, units.map(choice)),
  );
}

function periodsUpTo(date, unit) {
  const [length, { days = 0, months = 0 }] = SPANS[unit];
  const monday = shift(date, { days: -((new Date(date).getUTCDay() + 6) % 7) });
  const newest = { day: date, week: monday, month: `${date.slice(0, 8)}01` }[unit];
  const start = (steps) => shift(newest, { days: days * steps, months: months * steps });
  return Array.from({ length }, (_, index) => ({
    first: start(index + 1 - length),
    last: shift(start(index + 2 - length), { days: -1 }),
  }));
}

function bars(periods, unit, open) {
  const most = Math.max(2, ...periods.map(({ events }) => events));
  const step = most > 20 ? 10 ** Math.floor(Math.log10(most)) : 2;
  const top = Math.ceil(most / step) * step;
  const name = ({ first, last }) => ({ day: first, week: `${first} – ${last}`, month: first.slice(0, 7) })[unit];
  const bar = (period, index) => {
    const label = t("{period}, events: {count}", { period: name(period), count: count(period.events) });
    const attributes = {
      type: "button",
      "aria-label": label,
      tabindex: index === periods.length - 1 ? 0 : -1,
      click: () => open(period),
    };
    return styled(h("button", attributes, el("i")), { share: `${(period.events / top) * 100}%` });
  };
  const ends = [periods[0].first, periods.at(-1).last];
  return el(
    "div.chart",
    el(
      "div.scale",
      [top, top / 2, 0].map((mark) => el("span", count(mark))),
    ),
    h("div.bars", { role: "toolbar", "aria-label": t("Activity"), keydown: stepWithArrows }, periods.map(bar)),
    el(
      "div.spread.dates",
      ends.map((date) => el("span", date)),
    ),
  );
}

function stepWithArrows({ key, target }) {
  ({ ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling })[key]?.focus();
}
