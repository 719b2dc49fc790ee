// Values as text. Times are in the tenant's zone, and amounts stay the strings that the API sent.

import { language, t } from "./language.js";

let clock;

export function useZone(timeZone) {
  const two = "2-digit";
  const fields = { year: "numeric", month: two, day: two, hour: two, minute: two, second: two, hourCycle: "h23" };
  clock = new Intl.DateTimeFormat("en", { ...fields, timeZone });
}

export function second(moment) {
  const part = Object.fromEntries(clock.formatToParts(new Date(moment)).map(({ type, value }) => [type, value]));
  return `${part.year}-${part.month}-${part.day} ${part.hour}:${part.minute}:${part.second}`;
}

export const minute = (moment) => second(moment).slice(0, -3);
export const day = (moment) => second(moment).slice(0, -9);

/** Calendar arithmetic on `YYYY-MM-DD`, which no time zone affects. */
export function shift(date, { days = 0, months = 0 }) {
  const moved = new Date(date);
  moved.setUTCMonth(moved.getUTCMonth() + months, moved.getUTCDate() + days);
  return moved.toISOString().slice(0, 10);
}

/** The API's `until` is exclusive, while a form's last day is included. */
export const period = ({ first, last }) => ({ since: first, until: last && shift(last, { days: 1 }) });

// 2024 began on a Monday.
export const weekday = (number) =>
  new Date(Date.UTC(2024, 0, number)).toLocaleDateString(language(), { weekday: "long", timeZone: "UTC" });

export function duration(seconds) {
  const [unit, size] = [
    ["day", 86_400],
    ["hour", 3600],
    ["minute", 60],
  ].find(([, least]) => seconds >= least) ?? ["second", 1];
  return (seconds / size).toLocaleString(language(), {
    style: "unit",
    unit,
    unitDisplay: "long",
    maximumFractionDigits: 1,
  });
}

export const count = (number) => (number === null ? t("Unknown") : number.toLocaleString(language()));
export const money = (amount, currency) => (amount === null ? null : [amount, currency].filter(Boolean).join(" "));
export const asText = (value) => (typeof value === "string" ? value : JSON.stringify(value));
export const asNumber = (value) => Number(value?.rawJSON ?? value);

/** For lists: one event may hold a megabyte. */
export const brief = (text, most = 240) =>
  text?.length > most ? `${text.slice(0, most).replace(/[\ud800-\udbff]$/, "")}…` : text;
